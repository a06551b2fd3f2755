#include "pmp/sample/sampler.h"

#include "collapse/base/clock.h"
#include "pmp/proc/file_limit.h"
#include "pmp/sample/answer.h"
#include "pmp/sample/children.h"
#include "pmp/sample/file_sweep.h"
#include "pmp/sample/lag.h"
#include "pmp/sample/lockout.h"
#include "pmp/sample/look.h"
#include "pmp/sample/made_up_ticks.h"
#include "pmp/sample/process.h"
#include "pmp/sample/share_warnings.h"
#include "pmp/sample/snapshot_answer.h"
#include "pmp/sample/stop.h"
#include "pmp/sample/stop_all.h"
#include "pmp/sample/task_tick.h"
#include "pmp/sample/user_stop.h"
#include "pmp/trace/perf_rights.h"
#include "pmp/trace/refusal.h"

#include <fcntl.h>

// A released thread often wakes on pmp's own CPU, so unwinding waits until it has had its turn.
static const int64_t unwind_delay_ns = 500 * NS_PER_US;
// At a low rate, the targets' exit is looked for between ticks.
static const int64_t long_wait_ns = 200 * NS_PER_MS;
static const int64_t last_answers_ns = 200 * NS_PER_MS;

struct sampler {
    struct sampler_config config;
    struct observer observer;
    struct sampling sampling;
    struct file_budget budget;
    struct object_store *store;
    struct unwinder *unwinder;
    struct punctuality punctuality;
    struct children children;
    struct file_sweep sweep;
    VEC(struct sampled_process *) processes;
    struct int_map process_by_pid;
    int64_t own_rest_until_ns;
    bool targets_are_gone;
};

// Returns how many descriptors pmp may open.
static long claim_descriptors(void)
{
    enum { PREALLOCATED = 1 << 15 };
    long count = file_limit_raise();
    // Once pmp has two threads, each growth of its descriptor table takes tens of milliseconds.
    int high = fcntl(0, F_DUPFD_CLOEXEC, (count < PREALLOCATED ? count : PREALLOCATED) - 1);
    close_fd(&high);
    return count;
}

// A thread's files can be opened for each read, and a module's file cannot.
static void share_descriptors(struct sampler *sampler, struct notes *notes)
{
    enum { RESERVED = 64, FEWEST_FOR_MODULES = 2048 };
    long descriptors = claim_descriptors();
    long for_modules = descriptors > 2 * FEWEST_FOR_MODULES ? descriptors / 16 + FEWEST_FOR_MODULES
                                                            : descriptors / 2;
    sampler->budget = (struct file_budget){descriptors - for_modules - RESERVED, notes};
    sampler->store = object_store_create(for_modules, notes);
}

static void add_process(void *context, pid_t pid)
{
    struct sampler *sampler = context;
    bool is_new = sampler->sampling.ticks || sampler->config.inherited_children;
    struct process_surroundings surroundings = {&sampler->sampling, &sampler->budget,
                                                sampler->store, &sampler->punctuality};
    struct sampled_process *process =
        process_create(surroundings, pid, is_new ? clock_now_ns() : 0);
    if (!process)
        return;
    vec_push(&sampler->processes, process);
    int_map_set(&sampler->process_by_pid, pid, (uintptr_t)process);
}

bool sampler_prepare(enum stops stops)
{
    return (stops == STOPS_AUTO || stops == STOPS_NEVER) && !perf_rights_refusal();
}

struct sampler *sampler_create(struct sampler_config config, const pid_list *pids,
                               struct observer observer, struct notes *notes)
{
    struct sampler *sampler = mem_zeroed(1, sizeof(*sampler));
    sampler->config = config;
    sampler->observer = observer;
    share_descriptors(sampler, notes);
    struct debug_search search = {.debug_dirs = config.debug_dirs,
                                  .debug_dir_count = config.debug_dir_count};
    sampler->unwinder = unwinder_create(search, config.max_depth);
    bool reads_holders = config.waits == WAITS_WITH_HOLDERS && !config.records_tasks;
    bool stops_all = config.stops == STOPS_ALL;
    sampler->sampling = (struct sampling){
        .selection = config.selection,
        .interval_ns = config.interval_ns,
        .stops = config.stops,
        .wants_kernel_frames = config.wants_kernel_frames,
        .has_schedstat_files = thread_files_are_complete(),
        .is_privileged = refusal_is_privileged(),
        .records_tasks = config.records_tasks,
        .task_tools = {sampler->unwinder, .max_depth = config.max_depth},
        .reads_commands = config.reads_commands,
        .wait_tools = {config.waits && !config.records_tasks, reads_holders,
                       .search = reads_holders && config.find_outside_holders
                                     ? holder_search_create(config.find_outside_holders)
                                     : NULL},
        .notes = notes,
        .observer = &sampler->observer,
        .walker = stack_walker_create((struct stack_walker_config){
            sampler->unwinder, &sampler->observer, config.walks_live || stops_all,
            !config.is_native, notes,
            config.records_tasks || config.census.begin ? task_tick_follow : NULL}),
        .reader = (stops_all ? stop_all_reader_create : stop_reader_create)(answer_client),
    };
    sampler->sweep =
        (struct file_sweep){sampler->store, sampler->unwinder, .walker = sampler->sampling.walker};
    if (sampler_prepare(config.stops))
        sampler->sampling.snapshots = snapshots_create(
            (struct snapshots_config){config.interval_ns, config.wants_kernel_frames,
                                      RUNNING_WAKE_SIGNAL, snapshot_answer, &sampler->budget});
    if (!sampler->sampling.has_schedstat_files && config.stops != STOPS_NEVER)
        notes_add(notes, "this kernel or sandbox lacks /proc/PID/schedstat or /proc/PID/syscall, "
                         "so sleeping threads are stopped too");
    children_init(&sampler->children, config.inherited_children);
    vec_each(pid, pids)
        add_process(sampler, *pid);
    CLEANUP(int_map_deinit) struct int_map parents = {0};
    if (config.stops != STOPS_NEVER && !config.inherited_children)
        newborns_find_parents(pids, &parents);
    vec_each(process, &sampler->processes)
        if (int_map_get(&parents, (*process)->group.pid))
            (*process)->group.parent_ns = clock_now_ns();
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    vec_each(process, &sampler->processes)
        process_destroy(*process);
    vec_deinit(&sampler->processes);
    int_map_deinit(&sampler->process_by_pid);
    holder_search_destroy(sampler->sampling.wait_tools.search);
    peek_deinit(&sampler->sampling.wait_tools.memory);
    children_deinit(&sampler->children);
    sampler->sampling.reader->destroy(sampler->sampling.reader);
    snapshots_destroy(sampler->sampling.snapshots);
    stack_walker_destroy(sampler->sampling.walker);
    int_map_deinit(&sampler->sampling.tick_by_cpu);
    text_deinit(&sampler->sampling.kernel_frames);
    peek_deinit(&sampler->sampling.task_tools.memory);
    int_map_deinit(&sampler->sampling.task_tools.running_threads);
    unwinder_destroy(sampler->unwinder);
    object_store_destroy(sampler->store);
    free(sampler);
}

void sampler_block_signals(void)
{
    sigset_t wakers;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGCHLD);
    sigaddset(&wakers, RUNNING_WAKE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &wakers, NULL);
    // If SIGCHLD were ignored, as it may be by inheritance, stops would not be announced.
    signal(SIGCHLD, SIG_DFL);
}

void sampler_begin(struct sampler *sampler)
{
    punctuality_init(&sampler->punctuality);
    own_turn_init(&sampler->sampling.own_turn);
    sampler->sampling.reader->begin(sampler->sampling.reader, &sampler->punctuality);
}

// A thread in a wait that the stop does not end has been read where it is.
static bool will_answer(struct sampled_thread *thread)
{
    const struct knowledge *known = &thread->known;
    if (thread->snapshot.is_open)
        look_for_snapshot_in_wait(thread);
    return (thread->snapshot.is_open && !thread->files.is_gone) ||
           (thread->request.is_open && known->state != STATE_DISK &&
            (!known->awaits_user_mode || known->state == STATE_RUNNING));
}

static bool awaits_an_answer(const struct sampler *sampler)
{
    bool awaits = false;
    vec_each(process, &sampler->processes)
        vec_each(member, &(*process)->threads)
            awaits |= will_answer(&(*member)->thread);
    return awaits;
}

static void take_census(struct sampler *sampler, bool is_last)
{
    const struct task_census *census = &sampler->config.census;
    if (!census->begin || !(is_last || census->wants_first))
        return;
    vec_each(process, &sampler->processes) {
        census->begin(census->consumer.context, (*process)->group.pid, is_last);
        task_tick_list(*process, census->consumer);
    }
}

// Threads that have still not stopped are let go when this thread exits, but with any EINTR in
// place.
void sampler_end(struct sampler *sampler)
{
    struct running_reader *reader = sampler->sampling.reader;
    int64_t deadline_ns = clock_now_ns() + last_answers_ns;
    for (sampling_collect(&sampler->sampling);
         awaits_an_answer(sampler) && clock_now_ns() < deadline_ns;
         sampling_collect(&sampler->sampling))
        reader->sleep(reader, NS_PER_MS);
    stack_walker_finish_copies(sampler->sampling.walker);
    take_census(sampler, true);
    vec_each(process, &sampler->processes) {
        vec_each(member, &(*process)->threads) {
            struct sampled_thread *thread = &(*member)->thread;
            share_warnings_tell(thread);
            if (sampler->sampling.snapshots)
                snapshots_forget(sampler->sampling.snapshots, &thread->snapshot);
            user_stop_give_up(thread);
            if (thread->request.is_open)
                reader->withdraw(reader, &thread->request, NO_ANSWER_GIVEN_UP);
        }
    }
    reader->end(reader);
    own_turn_deinit(&sampler->sampling.own_turn);
    punctuality_deinit(&sampler->punctuality);
}

// Gives this tick to each process that has yet to have it, unless its lag has not passed. Returns
// when the first of those is due, or INT64_MAX.
static int64_t tick_processes(struct sampler *sampler)
{
    const struct sampling *sampling = &sampler->sampling;
    int64_t next_ns = INT64_MAX;
    size_t kept = 0;
    vec_each(each, &sampler->processes) {
        struct sampled_process *process = *each;
        bool is_owed = process->next_tick <= sampling->ticks;
        int64_t lag_ns = lag_of(&process->group), due_ns = sampling->now_ns + lag_ns;
        if (is_owed && lag_ns && due_ns > clock_now_ns()) {
            next_ns = due_ns < next_ns ? due_ns : next_ns;
        } else if (is_owed && !process_tick(process)) {
            int_map_remove(&sampler->process_by_pid, process->group.pid);
            process_destroy(process);
            continue;
        }
        sampler->processes.data[kept++] = process;
    }
    sampler->processes.len = kept;
    return next_ns;
}

static void prepare_lagging(struct sampler *sampler)
{
    vec_each(process, &sampler->processes) {
        if ((*process)->next_tick > sampler->sampling.ticks)
            continue;
        // A thread that has stopped must not wait for them all.
        sampling_collect(&sampler->sampling);
        lag_prepare_look(&(*process)->group);
    }
}

// It may return early.
static void wait_within_tick(struct sampling *sampling, int64_t until_ns)
{
    struct running_reader *reader = sampling->reader;
    sampling_collect(sampling);
    if (!reader->attentive_ns)
        stack_walker_finish_copies(sampling->walker);
    int64_t now_ns = clock_now_ns();
    if (now_ns < until_ns)
        reader->sleep(reader, until_ns - now_ns);
}

static void sweep_files(struct sampler *sampler, bool is_busy)
{
    file_sweep_run(&sampler->sweep, sampler->processes.data, sampler->processes.len, is_busy);
}

void sampler_tick(struct sampler *sampler)
{
    struct sampling *sampling = &sampler->sampling;
    sampling_release_stopped(sampling);
    vec_each(process, &sampler->processes)
        made_up_ticks_end(*process);
    int64_t cpu_before_ns =
        sampler->punctuality.outranks ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    sampling->now_ns = clock_now_ns();
    sampling->kernel_tick_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
    own_turn_note_tick(&sampling->own_turn);
    int64_t due_ns = tick_processes(sampler);
    if (sampler->config.children) {
        children_find(&sampler->children, &sampler->process_by_pid, add_process, sampler);
        due_ns = tick_processes(sampler);
    }
    prepare_lagging(sampler);
    for (; due_ns != INT64_MAX; due_ns = tick_processes(sampler))
        wait_within_tick(sampling, due_ns);
    if (sampling->records_tasks)
        vec_each(process, &sampler->processes)
            task_tick_record(*process);
    if (!sampling->ticks)
        take_census(sampler, false);
    if (sampling->snapshots)
        snapshots_finish_tick(sampling->snapshots, sampling->ticks);
    sweep_files(sampler, true);
    sampling->ticks++;
    sampler->targets_are_gone = !sampler->processes.len;
    // At real-time priority, pmp takes no more than half of a CPU.
    if (sampler->punctuality.outranks)
        sampler->own_rest_until_ns =
            sampling->now_ns + 2 * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
    punctuality_review(&sampler->punctuality);
}

bool sampler_makes_up_tick(struct sampler *sampler, int64_t due_ns)
{
    // Nothing is known of tasks without their memory.
    if (sampler->sampling.records_tasks)
        return false;
    bool is_explained = false;
    vec_each(process, &sampler->processes) {
        if (due_ns >= lockout_end_ns(&(*process)->group))
            continue;
        sampling_collect(&sampler->sampling);
        is_explained |= made_up_ticks_have_cause(*process);
    }
    if (is_explained)
        vec_each(process, &sampler->processes)
            made_up_ticks_take(*process);
    return is_explained;
}

int64_t sampler_rest_until_ns(const struct sampler *sampler)
{
    int64_t for_target_ns = sampler->sampling.pace.rest_until_ns;
    return for_target_ns > sampler->own_rest_until_ns ? for_target_ns : sampler->own_rest_until_ns;
}

int64_t sampler_own_rest_until_ns(const struct sampler *sampler)
{
    return sampler->own_rest_until_ns;
}

static bool any_target_lives(const struct sampler *sampler)
{
    struct proc_stat stat;
    vec_each(process, &sampler->processes)
        if (proc_read_stat((*process)->group.pid, &stat) && !proc_stat_has_exited(&stat))
            return true;
    return false;
}

// A young process's stacks cannot wait: by then its maps may be gone. And a thread that waits for a
// CPU anyway is not worth another wake-up.
static int64_t unwind_time_ns(const struct sampler *sampler)
{
    int64_t released_ns = sampler->sampling.pace.last_released_ns;
    if (sampler->sampling.pace.last_was_late)
        return released_ns;
    vec_each(process, &sampler->processes)
        if ((*process)->group.found_ns && program_is_young(&(*process)->group.program, released_ns))
            return released_ns;
    return released_ns + unwind_delay_ns;
}

void sampler_wait(struct sampler *sampler, int64_t until_ns)
{
    struct running_reader *reader = sampler->sampling.reader;
    sampling_collect(&sampler->sampling);
    if (!reader->attentive_ns)
        unwinder_catch_up(sampler->unwinder);
    sweep_files(sampler, reader->attentive_ns || stack_walker_has_copies(sampler->sampling.walker));
    if (sampler->sweep.has_retired)
        return;
    int64_t now_ns = clock_now_ns();
    if (stack_walker_has_copies(sampler->sampling.walker)) {
        int64_t unwind_ns = unwind_time_ns(sampler);
        if (now_ns >= unwind_ns) {
            stack_walker_finish_copies(sampler->sampling.walker);
            return;
        }
        until_ns = unwind_ns < until_ns ? unwind_ns : until_ns;
    }
    int64_t sweep_ns = file_sweep_deadline_ns(&sampler->sweep);
    if (until_ns - now_ns <= long_wait_ns || any_target_lives(sampler))
        reader->sleep(reader, (sweep_ns < until_ns ? sweep_ns : until_ns) - now_ns);
    else
        sampler->targets_are_gone = true;
}

bool sampler_targets_are_gone(const struct sampler *sampler)
{
    return sampler->targets_are_gone;
}

bool sampler_has_retired(struct sampler *sampler)
{
    bool has_retired = sampler->sweep.has_retired;
    sampler->sweep.has_retired = false;
    return has_retired;
}

void sampler_sweep(struct sampler *sampler)
{
    sweep_files(sampler, false);
}

void sampler_retire_all(struct sampler *sampler)
{
    file_sweep_all(&sampler->sweep, sampler->processes.data, sampler->processes.len);
}

void sampler_wake(pthread_t thread)
{
    pthread_kill(thread, RUNNING_WAKE_SIGNAL);
}

int64_t sampler_attentive_ns(const struct sampler *sampler)
{
    return sampler->sampling.reader->attentive_ns;
}

void sampler_toggle_helpers(struct sampler *sampler)
{
    children_toggle_helpers(&sampler->children);
}

struct object_store *sampler_objects(const struct sampler *sampler)
{
    return sampler->store;
}

static struct thread_view view_of(const struct sampled_thread *thread)
{
    struct proc_schedstat now = thread->known.schedstat, first = thread->first_schedstat;
    struct proc_syscall wait = thread->known.stopped_wait;
    const struct proc_syscall *shown = &thread->known.call;
    bool is_hidden = thread->known.state == STATE_STOPPED
                         ? MACHINE_FORGETS_CALL && shown->call.number < 0 && shown->sp == wait.sp
                         : thread->known.state == STATE_SLEEPING && shown->is_running;
    bool is_from_stop = is_hidden && !thread->request.is_open && wait.pc && !wait.is_running;
    if (is_from_stop)
        wait.call.number = blocked_real_call(&thread->stack.live.target, &wait);
    return (struct thread_view){
        .pid = thread->group->pid,
        .tid = thread->files.tid,
        .given_name = thread->given_name,
        .state = thread->known.state,
        .blocked = is_from_stop ? wait : thread->known.call,
        .is_from_stop = is_from_stop,
        .times_scheduled = now.times_scheduled - first.times_scheduled,
        .stops = thread->stops,
        .cpu_ns = (int64_t)(now.run_ns - first.run_ns),
        .task = thread->task,
    };
}

void sampler_threads(const struct sampler *sampler, thread_view_list *threads)
{
    vec_each(process, &sampler->processes)
        vec_each(member, &(*process)->threads)
            if ((*member)->thread.known.phase != PHASE_UNSEEN)
                vec_push(threads, view_of(&(*member)->thread));
}

const struct languages *sampler_languages(const struct sampler *sampler, pid_t pid)
{
    const struct sampled_process *process = (void *)int_map_get(&sampler->process_by_pid, pid);
    return process ? &process->group.program.languages : NULL;
}

const struct object *sampler_locate(struct sampler *sampler, pid_t pid, uint64_t addr,
                                    uint64_t *offset)
{
    struct sampled_process *process = (void *)int_map_get(&sampler->process_by_pid, pid);
    return process ? address_space_locate(&process->group.program.space, addr, offset) : NULL;
}
