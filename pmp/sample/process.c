#include "pmp/sample/process.h"

#include "collapse/base/clock.h"
#include "pmp/sample/lockout.h"
#include "pmp/sample/look.h"
#include "pmp/sample/share_warnings.h"
#include "pmp/sample/waits.h"

#include <sys/stat.h>

static void attend_to_answers(struct sampled_process *process)
{
    struct sampling *sampling = process->group.sampling;
    if (sampling->snapshots)
        snapshots_collect(sampling->snapshots);
    // A thread that has stopped must not wait for the rest of the tick.
    if (sampling->reader->attentive_ns)
        sampling->reader->collect(sampling->reader);
    else
        punctuality_yield_if_long(process->punctuality, sampling->now_ns);
}

static struct look_result look(void *owner, bool may_be_queued)
{
    struct process_thread *member = owner;
    attend_to_answers(member->process);
    return look_at(&member->thread, may_be_queued);
}

static bool is_unmoved(void *owner)
{
    struct process_thread *member = owner;
    attend_to_answers(member->process);
    return look_is_needless(&member->thread);
}

static bool read_run_ns(void *owner, uint64_t *run_ns)
{
    struct process_thread *member = owner;
    struct proc_schedstat schedstat = {0};
    bool is_read = thread_files_read_schedstat(&member->thread.files, &schedstat);
    *run_ns = schedstat.run_ns;
    return is_read;
}

static void put_away(void *owner)
{
    struct process_thread *member = owner;
    thread_files_keep_all(&member->thread.files, false);
}

static int64_t read_cpu_clock_ns(void *context)
{
    const struct sampled_process *process = context;
    return process->has_cpu_clock ? clock_read_ns(process->cpu_clock) : -1;
}

struct sampled_process *process_create(struct process_surroundings surroundings, pid_t pid,
                                       int64_t found_ns)
{
    struct sampling *sampling = surroundings.sampling;
    struct proc_stat stat;
    int folder_fd = proc_open("/proc/%d/task", pid);
    if (folder_fd < 0 || !proc_read_stat(pid, &stat)) {
        if (!proc_errno_is_gone())
            notes_add(sampling->notes, "some processes are left out: cannot open their files: %m");
        close_fd(&folder_fd);
        return NULL;
    }
    surroundings.budget->spare--;

    struct sampled_process *process = mem_zeroed(1, sizeof(*process));
    process->group = (struct thread_group){
        .sampling = sampling,
        .pid = pid,
        .found_ns = found_ns,
        .folder = {.fd = folder_fd, .budget = surroundings.budget},
    };
    memcpy(process->group.name, stat.name, PROC_NAME_SIZE);
    process->group.program.parent = stat.parent;
    TAILQ_INIT(&process->group.waits.followed);
    address_space_init(&process->group.program.space, surroundings.store,
                       live_target(pid, pid).target.page_size);
    process->punctuality = surroundings.punctuality;
    process->has_cpu_clock = clock_getcpuclockid(pid, &process->cpu_clock) == 0;
    struct idle_readers readers = {look,     is_unmoved,        read_run_ns,
                                   put_away, read_cpu_clock_ns, process};
    idle_threads_init(&process->idle, readers, sampling->interval_ns);
    return process;
}

static void drop_thread(struct sampled_process *process, struct process_thread *member)
{
    share_warnings_tell(&member->thread);
    idle_threads_forget(&process->idle, &member->idle);
    int_map_remove(&process->thread_by_tid, member->thread.files.tid);
    thread_deinit(&member->thread);
    free(member);
}

void process_destroy(struct sampled_process *process)
{
    vec_each(member, &process->threads)
        drop_thread(process, *member);
    vec_deinit(&process->threads);
    int_map_deinit(&process->thread_by_tid);
    idle_threads_deinit(&process->idle);
    task_accounts_deinit(&process->group.tasks, process->group.sampling->observer);
    process_waits_deinit(&process->group.waits);
    program_deinit(&process->group.program);
    given_names_deinit(&process->group.given_names);
    close_fd(&process->group.folder.fd);
    process->group.folder.budget->spare++;
    free(process);
}

static void drop_gone_threads(struct sampled_process *process)
{
    if (!process->group.folder.has_lost_thread)
        return;
    process->group.folder.has_lost_thread = false;
    size_t kept = 0;
    vec_each(member, &process->threads) {
        if ((*member)->thread.files.is_gone)
            drop_thread(process, *member);
        else
            process->threads.data[kept++] = *member;
    }
    process->threads.len = kept;
}

// The folder has a link for each thread. If one thread has replaced another, the look at the old
// one has shown that.
static void add_new_threads(struct sampled_process *process)
{
    const struct sampling *sampling = process->group.sampling;
    struct stat folder;
    if (fstat(process->group.folder.fd, &folder) == 0 &&
        folder.st_nlink == process->threads.len + 2)
        return;
    CLEANUP(vec_deinit) pid_list tids = {0};
    proc_list_ids(process->group.folder.fd, &tids);
    // In the middle of an exec, the list can be empty.
    if (!tids.len)
        vec_push(&tids, process->group.pid);
    vec_each(tid, &tids) {
        if (int_map_get(&process->thread_by_tid, *tid))
            continue;
        struct process_thread *member = mem_zeroed(1, sizeof(*member));
        member->process = process;
        thread_init(&member->thread, &process->group, *tid);
        vec_push(&process->threads, member);
        int_map_set(&process->thread_by_tid, *tid, (uintptr_t)member);
        idle_threads_add(&process->idle, &member->idle, member,
                         sampling->ticks ? sampling->now_ns : 0);
        idle_threads_look_at(&process->idle, &member->idle, sampling->now_ns);
    }
}

// One thread a tick, in turn. Only a blocked one can be out of date.
static void reread_one_thread(struct sampled_process *process)
{
    if (!process->threads.len)
        return;
    struct process_thread *member =
        process->threads.data[process->next_to_reread++ % process->threads.len];
    if (look_is_outdated(&member->thread))
        idle_threads_look_at(&process->idle, &member->idle, process->group.sampling->now_ns);
}

// The name may have come with an exec that nothing else has shown yet. The old program's threads
// are then gone, and their last samples keep its name.
static void spread_new_name(struct sampled_process *process)
{
    struct thread_group *group = &process->group;
    bool is_due = group->is_renamed && process->threads.len > 1;
    group->is_renamed = false;
    if (!is_due || (group->leader && !thread_has_program(group->leader, group->named_program_ns)))
        return;
    vec_each(member, &process->threads)
        thread_book_name(&(*member)->thread);
}

// During an exec from another thread, the leader is dead for a moment and then lives again.
static bool has_exited(struct sampled_process *process)
{
    if (process->threads.len != 1)
        return !process->threads.len;
    struct sampled_thread *leader = &process->threads.data[0]->thread;
    return leader->known.phase == PHASE_UNSEEN && thread_read_stat(leader) &&
           proc_stat_has_exited(&leader->stat);
}

// The first look that reads memory blocks, so the thread that holds the lock must have that look.
// It is the one that did last time, if that runs; and otherwise any that does.
static void look_at_likely_locker(struct sampled_process *process)
{
    struct thread_group *group = &process->group;
    struct process_thread *chosen = NULL;
    group->runners_before = (struct runners){0};
    vec_each(member, &process->threads) {
        struct thread_files *files = &(*member)->thread.files;
        struct proc_syscall call;
        if ((*member)->idle.is_idle || !thread_files_read_call(files, &call) || !call.is_running)
            continue;
        lockout_note_runner(&group->runners_before, files->tid);
        bool is_drawn =
            hash_u64(group->sampling->now_ns + files->tid) % group->runners_before.count == 0;
        if (!chosen || files->tid == group->locker_tid ||
            (is_drawn && chosen->thread.files.tid != group->locker_tid))
            chosen = *member;
    }
    if (chosen)
        idle_threads_look_at(&process->idle, &chosen->idle, group->sampling->now_ns);
}

// Only a thread that runs can change it. It is empty during an exec and an exit.
static void follow_command(struct sampled_process *process)
{
    struct thread_group *group = &process->group;
    struct text *known = &group->program.command;
    CLEANUP(text_deinit) struct text command = {0};
    int64_t now_ns = group->sampling->now_ns;
    process->has_fresh_command &= !group->waits.has_run;
    // The read would wait for a long fork too.
    if (!group->sampling->reads_commands || process->has_fresh_command ||
        (lockout_is_likely(group) && now_ns - process->command_read_ns < NS_PER_S))
        return;
    process->has_fresh_command = true;
    process->command_read_ns = now_ns;
    if (!proc_read_command(group->pid, &command) || strcmp(command.data, text_str(known)) == 0)
        return;
    text_clear(known);
    text_append(known, command.data, command.len);
    group->program.command_changes++;
    vec_each(member, &process->threads)
        thread_book_command(&(*member)->thread);
}

static void follow_waits(struct sampled_process *process)
{
    waits_end_tick(&process->group);
    if (!waits_follow_freezer(&process->group))
        return;
    vec_each(member, &process->threads) {
        (*member)->thread.wait.is_told = false;
        waits_tell(&(*member)->thread);
    }
}

bool process_tick(struct sampled_process *process)
{
    const struct sampling *sampling = process->group.sampling;
    process->next_tick = sampling->ticks + 1;
    process->group.runners_before = process->group.runners;
    process->group.runners = (struct runners){0};
    waits_begin_tick(&process->group);
    if (process->threads.len > 1 && lockout_is_likely(&process->group))
        look_at_likely_locker(process);
    idle_threads_tick(&process->idle, sampling->now_ns);
    drop_gone_threads(process);
    reread_one_thread(process);
    add_new_threads(process);
    sampling->reader->finish_process(sampling->reader);
    drop_gone_threads(process);
    spread_new_name(process);
    follow_waits(process);
    follow_command(process);
    return !has_exited(process);
}
