#include "pmp/sample/thread.h"

#include "collapse/base/clock.h"
#include "pmp/trace/refusal.h"

#include <unistd.h>

// Locks name their owners by the ids of their own pid namespace, which is mostly pmp's.
static pid_t inner_id_of(struct sampled_thread *thread)
{
    struct process_waits *waits = &thread->group->waits;
    char status[PROC_STATUS_SIZE];
    if (waits->ids == IDS_UNKNOWN &&
        proc_read(status, sizeof(status), "/proc/%d/status", thread->group->pid))
        waits->ids = proc_status_is_nested(status) ? IDS_ARE_NESTED : IDS_ARE_PMPS;
    if (waits->ids == IDS_ARE_PMPS)
        thread->stack.inner_tid = thread->files.tid;
    return thread_stack_inner_tid(&thread->stack);
}

void thread_init(struct sampled_thread *thread, struct thread_group *group, pid_t tid)
{
    *thread = (struct sampled_thread){
        .group = group,
        .found_ns = clock_now_ns(),
        .stack = {.live = live_target(group->pid, tid),
                  .program = &group->program,
                  .account = OBSERVER_CALL(group->sampling->observer, open)},
        .request = {.owner = thread, .pid = group->pid, .tid = tid},
        .snapshot = {.owner = thread, .tid = tid},
    };
    if (tid == group->pid)
        group->leader = thread;
    thread_files_init(&thread->files, &group->folder, tid);
    // Of those that were there at the start, most may never run.
    thread_files_keep_all(&thread->files, group->sampling->ticks > 0);
    thread_book_name(thread);
    if (group->sampling->reads_commands)
        thread_book_command(thread);
    if (group->sampling->wait_tools.reads_holders)
        int_map_set(&group->waits.tid_by_inner, inner_id_of(thread), tid);
}

void thread_deinit(struct sampled_thread *thread)
{
    struct sampling *sampling = thread->group->sampling;
    // A snapshot that is handed over now must not lead to a stop.
    thread->known.phase = PHASE_UNSEEN;
    if (sampling->snapshots)
        snapshots_forget(sampling->snapshots, &thread->snapshot);
    if (thread->stack.has_waiting_copy)
        stack_walker_finish_copies(sampling->walker);
    if (thread->request.is_open)
        sampling->reader->withdraw(sampling->reader, &thread->request, NO_ANSWER_ENDED);
    if (thread->wait.thread)
        TAILQ_REMOVE(&thread->group->waits.followed, &thread->wait, link);
    thread_wait_deinit(&thread->wait);
    int_map_remove(&thread->group->waits.tid_by_inner, thread->stack.inner_tid);
    siblings_forget(&thread->group->siblings, &thread->sibling);
    if (thread->group->leader == thread)
        thread->group->leader = NULL;
    thread_files_deinit(&thread->files);
    awaited_calls_deinit(&thread->stack.awaited);
    free(thread->given_name);
    OBSERVER_CALL(sampling->observer, close, thread->stack.account);
}

void thread_book_name(struct sampled_thread *thread)
{
    const struct thread_group *group = thread->group;
    const struct sampling *sampling = group->sampling;
    bool is_kept =
        OBSERVER_CALL(sampling->observer, name, thread->stack.account,
                      (struct account_name){group->pid, thread->files.tid, THREAD_OF_KERNEL,
                                            group->name, thread->given_name ?: thread->stat.name});
    thread->wanted_states = 0;
    for (enum thread_state state = 0; is_kept && state < STATE_COUNT; state++)
        thread->wanted_states |=
            (unsigned)(sampling->records_tasks || selection_keeps_state(sampling->selection, state))
            << state;
}

void thread_book_command(struct sampled_thread *thread)
{
    const struct program *program = &thread->group->program;
    OBSERVER_CALL(thread->group->sampling->observer, set_command, thread->stack.account,
                  program->command.data, program->parent);
}

static bool can_read_program(struct sampled_thread *thread)
{
    struct program *program = &thread->group->program;
    program_doubt(program);
    stack_walker_refresh_maps(thread->group->sampling->walker, &thread->stack, clock_now_ns());
    return program->space.start.random_addr;
}

bool thread_has_program(struct sampled_thread *thread, int64_t program_seen_ns)
{
    const struct address_space *space = &thread->group->program.space;
    return space->program_seen_ns == program_seen_ns && can_read_program(thread) &&
           space->program_seen_ns == program_seen_ns;
}

// No stack of the old program may come under the new name, nor one of the new under the old.
static void leave_program(struct sampled_thread *thread)
{
    struct sampling *sampling = thread->group->sampling;
    if (thread->snapshot.is_open)
        snapshots_cancel(sampling->snapshots, &thread->snapshot);
    if (sampling->snapshots)
        snapshots_forget(sampling->snapshots, &thread->snapshot);
    stack_walker_end_claims(sampling->walker, &thread->stack);
    thread->known = thread_after_exec(&thread->known);
    enum thread_state state = thread->known.state;
    thread_observe(
        thread, (struct observation){state, MISSED_STACK, -1, NULL,
                                     thread->request.is_open ? CLAIM_ON_ANSWER : 0,
                                     .part = state == STATE_RUNNING ? thread->part : PART_UNKNOWN});
}

bool thread_read_stat(struct sampled_thread *thread)
{
    struct proc_stat stat;
    if (!thread_files_read_stat(&thread->files, &stat))
        return false;
    struct thread_group *group = thread->group;
    bool is_renamed = strcmp(thread->stat.name, stat.name) != 0;
    // An exec changes the name a little before the new program can be read.
    if (is_renamed && thread == group->leader && *thread->stat.name &&
        !thread_has_program(thread, thread->named_program_ns))
        leave_program(thread);
    thread->stat = stat;
    thread->has_new_name = false;
    if (thread->files.tid == group->pid && strcmp(group->name, stat.name) != 0) {
        memcpy(group->name, stat.name, PROC_NAME_SIZE);
        group->is_renamed = true;
    }
    if (is_renamed)
        thread_book_name(thread);
    return true;
}

// An exec ends the other threads before it changes the name. So if this one can be read after
// the leader's name has been, the name is that of its program.
static bool read_process_name(struct sampled_thread *thread)
{
    struct proc_stat leader;
    if (!proc_read_stat(thread->group->pid, &leader) || !can_read_program(thread))
        return false;
    memcpy(thread->group->name, leader.name, PROC_NAME_SIZE);
    return true;
}

void thread_follow_exec(struct sampled_thread *thread)
{
    struct thread_group *group = thread->group;
    const struct address_space *space = &group->program.space;
    if (thread->named_program_ns == space->program_seen_ns)
        return;
    thread->user_stop.needs_its_signals = false;
    if (group->named_program_ns != space->program_seen_ns) {
        if (thread != group->leader && !read_process_name(thread))
            return;
        group->named_program_ns = space->program_seen_ns;
        group->is_renamed = false;
    }
    thread->named_program_ns = space->program_seen_ns;
    // It may have been found before the new name was.
    if (thread != group->leader)
        thread_book_name(thread);
}

void thread_read_new_names(struct sampled_thread *thread)
{
    if (thread_read_stat(thread) && thread != thread->group->leader)
        thread_follow_exec(thread);
}

// A thread keeps its name to its end, though its language may forget it a little earlier.
void thread_follow_given_name(struct sampled_thread *thread)
{
    const int64_t oldest_ns = NS_PER_S;
    struct thread_group *group = thread->group;
    const struct languages *languages = &group->program.languages;
    const char *name = NULL;
    if (languages_name_threads(languages)) {
        int64_t now_ns = group->sampling->now_ns;
        bool is_awaited = !thread->given_name && (now_ns - thread->found_ns < oldest_ns ||
                                                  program_is_new(&group->program, now_ns));
        given_names_refresh(&group->given_names, languages, &thread->stack.live.target,
                            is_awaited ? now_ns : now_ns - oldest_ns);
        name = given_names_get(&group->given_names, thread_stack_inner_tid(&thread->stack))
                   ?: thread->given_name;
    }
    if (name == thread->given_name ||
        (name && thread->given_name && strcmp(name, thread->given_name) == 0))
        return;
    free(thread->given_name);
    thread->given_name = name ? mem_strdup(name) : NULL;
    thread_book_name(thread);
}

void thread_read_stat_for_next_look(struct sampled_thread *thread)
{
    struct proc_stat stat;
    if (!thread_files_read_stat(&thread->files, &stat))
        return;
    thread->has_new_name = strcmp(thread->stat.name, stat.name) != 0;
    if (!thread->has_new_name)
        thread->stat = stat;
}

void thread_book_cpu(struct sampled_thread *thread)
{
    uint64_t cpu_ns = thread->known.schedstat.run_ns - thread->first_schedstat.run_ns;
    // After an exec, the leader's id can pass to a thread that has run for less.
    if ((int64_t)(cpu_ns - thread->booked_cpu_ns) > 0)
        OBSERVER_CALL(thread->group->sampling->observer, add_cpu, thread->stack.account,
                      (int64_t)(cpu_ns - thread->booked_cpu_ns));
    thread->booked_cpu_ns = cpu_ns;
}

void thread_observe(struct sampled_thread *thread, struct observation seen)
{
    thread->task = 0;
    OBSERVER_CALL(thread->group->sampling->observer, observe, thread->stack.account, seen);
}

void thread_settle_answer(struct sampled_thread *thread, const struct stack *stack)
{
    OBSERVER_CALL(thread->group->sampling->observer, settle, thread->stack.account, CLAIM_ON_ANSWER,
                  stack);
}

// That happens only without CAP_SYS_PTRACE. A process that has just been forked is the likeliest to
// exec.
bool thread_may_lose_setuid(const struct sampled_thread *thread)
{
    const int64_t newly_forked_ns = 20 * NS_PER_MS;
    const struct thread_group *group = thread->group;
    return !group->sampling->is_privileged && group->found_ns &&
           group->sampling->now_ns - group->found_ns < newly_forked_ns &&
           thread->stat.has_not_execed && !thread->stat.is_thread;
}

bool thread_explain_refusal(struct sampled_thread *thread)
{
    struct thread_group *group = thread->group;
    pid_t tracer_id = (pid_t)thread_files_read_status(&thread->files, "TracerPid");
    if (!thread_read_stat(thread) || thread->stat.is_exiting)
        return false;
    // A thread that was attached has made an exec and taken this id. It is let go when it stops.
    if (tracer_id == gettid())
        return false;
    if (group->is_refused)
        return true;
    struct proc_stat tracer;
    CLEANUP(error_destroy_at_exit)
    struct error *err = refusal_check(group->pid, group->sampling->stops != STOPS_NEVER);
    if (tracer_id && proc_read_stat(tracer_id, &tracer))
        notes_add(group->sampling->notes,
                  "process %d is already traced by %s (pid %d): its blocked threads are read, and "
                  "its running ones count as lost",
                  group->pid, tracer.name, tracer_id);
    else if (err)
        notes_add(group->sampling->notes, "%s", err->message);
    group->is_refused = tracer_id || err;
    return true;
}
