// Writes a snapshot in a few lines, and checks what pmp dump says of it.
//
// Each SCENE_TEST starts with `scene` holding one target, APP, which has no threads yet.
#pragma once

#include "pmp/hang/judge/judge.h"
#include "pmp/hang/report/verdict.h"
#include "pmp/runtime/plumbing.h"
#include "tests/support/unit.h"

#include <linux/futex.h>
#include <string.h>

// Where the kernel has no such call, libc polls nothing.
#define PAUSE_CALL (syscall_number("pause") < 0 ? "ppoll" : "pause")

enum { APP = 10, MOST_ROWS = 64, EXITED = -1 };

static struct snapshot *scene;

// A process that only a chain leads to.
static inline struct snapshot_process *add_process(pid_t pid, const char *name, const char *command)
{
    assert_true(scene->processes.len < MOST_ROWS);
    struct snapshot_process *process = snapshot_add_process(scene, pid, name);
    process->command = snapshot_string(scene, command);
    return process;
}

static inline struct snapshot_process *app(void)
{
    return snapshot_process(scene, APP);
}

static inline int begin_scene(__attribute__((unused)) void **state)
{
    scene = snapshot_create();
    scene->profile->info.has_times = true;
    // With room made now, rows do not move.
    vec_reserve(&scene->processes, MOST_ROWS);
    vec_reserve(&scene->threads, MOST_ROWS);
    add_process(APP, "app", "./app --serve")->is_target = true;
    return 0;
}

static inline int end_scene(__attribute__((unused)) void **state)
{
    snapshot_destroy(scene);
    return 0;
}

#define SCENE_TEST(name) cmocka_unit_test_setup_teardown(name, begin_scene, end_scene)

// From "main;serve;libc.so.6`read", root first. Each frame lies at `address`. One named like
// "app+0x10" has no name.
static inline stack_id stack_at(const char *folded, uint64_t address)
{
    struct profile *profile = scene->profile;
    CLEANUP(free_ptr) char *copy = mem_strdup(folded);
    stack_id stack = 0;
    for (char *rest = *copy ? copy : NULL, *name; (name = strsep(&rest, ";"));) {
        const char *module = strchr(name, '`') ? strsep(&name, "`") : "app";
        struct frame frame = {
            .name = profile_string(profile, name),
            .module =
                profile_module(profile, (struct module){.name = profile_string(profile, module)}),
            .kind = !strcmp(name, FRAME_NAME_TRUNCATED) ? FRAME_LABEL
                    : strstr(name, "+0x")               ? FRAME_UNNAMED
                                                        : FRAME_CODE,
            .address = rest ? 0 : address,
            .has_address = true,
        };
        stack = profile_stack(profile, stack, profile_frame(profile, frame));
    }
    plumbing_mark(profile);
    return stack;
}

// It runs until it is given a wait.
static inline struct snapshot_thread *add_thread(pid_t pid, pid_t tid, const char *name,
                                                 const char *stack)
{
    assert_true(scene->threads.len < MOST_ROWS);
    struct snapshot_process *process = snapshot_process(scene, pid);
    struct snapshot_thread *thread = snapshot_add_thread(scene, pid, tid, name);
    process->thread_count++;
    thread->is_shown = process->is_target;
    thread->is_followed = true;
    thread->state = STATE_RUNNING;
    thread->stack = stack_at(stack, 0);
    return thread;
}

static inline struct snapshot_thread *app_thread(pid_t tid, const char *name, const char *stack)
{
    return add_thread(APP, tid, name, stack);
}

// The only thread of another process.
static inline struct snapshot_thread *outsider(pid_t pid, const char *name, const char *command)
{
    add_process(pid, name, command);
    return add_thread(pid, pid, name, "");
}

static inline struct wait *waits(struct snapshot_thread *thread, const char *call,
                                 enum wait_kind kind, enum wait_object object)
{
    thread->state = STATE_SLEEPING;
    thread->blocked = (struct proc_syscall){.call.number = syscall_number(call)};
    thread->wait = (struct wait){.kind = kind, .object = object, .timeout_s = -1};
    return &thread->wait;
}

static inline struct wait *sleeps(struct snapshot_thread *thread)
{
    struct wait *wait = waits(thread, "clock_nanosleep", WAITS_SLEEP, ON_EVENT);
    wait->is_timed = true;
    wait->timeout_s = 5;
    return wait;
}

// On a private futex in a global variable.
static inline struct wait *waits_on_futex(struct snapshot_thread *thread, enum wait_kind kind,
                                          const char *variable)
{
    struct wait *wait = waits(thread, "futex", kind, ON_FUTEX);
    wait->futex.variable = snapshot_string(scene, variable);
    wait->futex.address = 0x1000 * (wait->futex.variable + 1);
    thread->blocked.call.arguments[0] = wait->futex.address;
    thread->blocked.call.arguments[1] = FUTEX_WAIT_PRIVATE;
    return wait;
}

static inline struct wait *waits_on_file(struct snapshot_thread *thread, const char *call,
                                         enum wait_kind kind, enum wait_file_type type,
                                         const char *name)
{
    struct wait *wait = waits(thread, call, kind, ON_DESCRIPTORS);
    enum syscall_kind use = syscall_kind(thread->blocked.call.number);
    wait->direction = use == SYSCALL_READS    ? TO_READ
                      : use == SYSCALL_WRITES ? TO_WRITE
                                              : TO_NEITHER;
    wait->files[wait->file_count++] =
        (struct wait_file){type, 3, .name = snapshot_string(scene, name)};
    return wait;
}

static inline struct wait *held_by(struct wait *wait, pid_t pid, pid_t tid)
{
    vec_push(&wait->holders, (struct holder){pid, tid});
    return wait;
}

// Nobody but its holders can end the thread's wait, and a second look bore that out.
static inline void confirm(struct snapshot_thread *thread)
{
    thread->wait.is_certain = true;
    thread->second_look = LOOK_STOOD_STILL;
}

// A thread of APP that is confirmed to wait in `take` for another's mutex, or for that of EXITED.
static inline struct snapshot_thread *locker(pid_t tid, const char *name, const char *mutex,
                                             pid_t owner)
{
    struct snapshot_thread *thread = app_thread(tid, name, "run;take;pthread_mutex_lock");
    struct wait *wait = waits_on_futex(thread, WAITS_MUTEX, mutex);
    wait->owner_is_gone = owner == EXITED;
    if (owner != EXITED)
        held_by(wait, APP, owner);
    confirm(thread);
    return thread;
}

// Appends samples to the thread's, in a watch of one second.
static inline void add_samples(struct snapshot_thread *thread, unsigned count,
                               enum thread_state state, stack_id stack)
{
    scene->watched_ns = 1000000000;
    thread_id row =
        profile_thread(scene->profile, (struct thread_key){.tid = thread->tid, .pid = thread->pid});
    int64_t start_ns = (int64_t)scene->profile->threads.data[row].runs.len * 1000;
    profile_add_run(
        scene->profile, row,
        (struct run){count, start_ns, start_ns + count, .stack = stack, .state = state});
    thread->watch.has_samples = true;
    thread->watch.samples = row;
}

// The lines of the verdict, and how many deadlocks are proven.
#define assert_verdict(count, expected)                                                      \
    do {                                                                                     \
        CLEANUP(judgement_destroy_at_exit) struct judgement *judged = judge_snapshot(scene); \
        CLEANUP(text_deinit) struct text verdict = {0};                                      \
        verdict_describe(&verdict, judged);                                                  \
        assert_string_equal(text_str(&verdict), expected);                                   \
        assert_int_equal(judged->deadlocks.len, count);                                      \
    } while (0)
