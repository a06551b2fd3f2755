#include "pmp/sample/recorder.h"

#include "collapse/base/clock.h"
#include "pmp/runtime/plumbing.h"
#include "pmp/sample/loop.h"
#include "pmp/trace/reaper.h"
#include "pmp/trace/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

// A read of /proc, of memory or of a mapped file can block for as long as the target does.
static const int64_t stuck_after_ns = 600 * NS_PER_MS, longest_neglect_ns = 2 * NS_PER_S;

struct recorder {
    struct loop loop;
    int64_t start_unix_ns;
    pthread_t thread;
    atomic_int thread_id;
    bool has_thread;
    int64_t attentive_ns;
    unsigned calls_in_neglect;
};

// Returns how many descriptors pmp may open.
static long claim_descriptors(void)
{
    enum { MOST = 1 << 20, PREALLOCATED = 1 << 15 };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < MOST ? limit.rlim_max : MOST;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        getrlimit(RLIMIT_NOFILE, &limit);
    long count = (long)limit.rlim_cur;
    // Once pmp has two threads, each growth of its descriptor table takes tens of milliseconds.
    int high = fcntl(0, F_DUPFD_CLOEXEC, (count < PREALLOCATED ? count : PREALLOCATED) - 1);
    close_fd(&high);
    return count;
}

// Some kernels and sandboxes lack these files, or fill them with zeros.
static bool proc_shows_waits(void)
{
    char text[256];
    struct proc_schedstat schedstat;
    struct proc_syscall syscall;
    return proc_read(text, sizeof(text), "/proc/self/task/%d/schedstat", gettid()) &&
           proc_parse_schedstat(text, &schedstat) && schedstat.times_scheduled &&
           proc_read(text, sizeof(text), "/proc/self/task/%d/syscall", gettid()) &&
           proc_parse_syscall(text, &syscall);
}

struct recorder *recorder_create(struct recorder_config config, const pid_list *pids,
                                 struct notes *notes)
{
    struct recorder *recorder = mem_zeroed(1, sizeof(*recorder));
    struct loop *loop = &recorder->loop;
    struct sampler *sampler = &loop->sampler;
    sampler->config = config;
    sampler->notes = notes;
    // A thread's files can be opened for each read, and a module's file cannot.
    enum { RESERVED = 64, FEWEST_FOR_MODULES = 2048 };
    long descriptors = claim_descriptors();
    long for_modules = descriptors > 2 * FEWEST_FOR_MODULES ? descriptors / 16 + FEWEST_FOR_MODULES
                                                            : descriptors / 2;
    sampler->spare_fds = descriptors - for_modules - RESERVED;
    sampler->ledger = ledger_create(config.ledger);
    sampler->store = object_store_create(for_modules, notes);
    struct debug_search search = {.debug_dirs = config.debug_dirs,
                                  .debug_dir_count = config.debug_dir_count};
    sampler->unwinder = unwinder_create(search, config.max_depth);
    sampler->scratch = mem_zeroed(MAX_STACK_COPY, 1);
    sampler->is_privileged = refusal_is_privileged();
    sampler->proc_shows_waits = proc_shows_waits();
    if (!sampler->proc_shows_waits)
        notes_add(notes, "this kernel or sandbox lacks /proc/PID/schedstat or /proc/PID/syscall, "
                         "so sleeping threads are stopped too");
    newcomers_init(&sampler->newcomers);
    vec_each(pid, pids)
        process_add(sampler, *pid);

    loop->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    loop->period_end_ns = config.period_ns;
    ticker_init(&loop->ticker, config.ledger.interval_ns, config.first_tick_at_once);
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    // A stuck sampler may yet wake and use all of this; it ends with the process.
    if (!recorder || recorder->has_thread)
        return;
    struct sampler *sampler = &recorder->loop.sampler;
    vec_each(process, &sampler->processes)
        process_destroy(sampler, *process);
    vec_each(capture, &sampler->spare_captures)
        free(*capture);
    vec_deinit(&sampler->processes);
    vec_deinit(&sampler->spare_captures);
    vec_deinit(&sampler->captures);
    vec_deinit(&sampler->attached);
    vec_deinit(&sampler->ids);
    vec_deinit(&sampler->undecided);
    int_map_deinit(&sampler->process_by_pid);
    int_map_deinit(&sampler->task_by_tid);
    newcomers_deinit(&sampler->newcomers);
    text_deinit(&sampler->kernel_stack);
    free(sampler->scratch);
    unwinder_destroy(sampler->unwinder);
    object_store_destroy(sampler->store);
    ledger_destroy(sampler->ledger);
    close_fd(&recorder->loop.event_fd);
    free(recorder);
}

static void *run_thread(void *context)
{
    struct recorder *recorder = context;
    recorder->thread_id = gettid();
    pthread_setname_np(pthread_self(), "pmp-sampler");
    loop_run(&recorder->loop);
    return NULL;
}

struct error *recorder_resume(struct recorder *recorder)
{
    // If SIGCHLD were ignored, as it may be by inheritance, stops would not be announced.
    sigset_t wakers;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGCHLD);
    sigaddset(&wakers, SAMPLER_WAKE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &wakers, NULL);
    signal(SIGCHLD, SIG_DFL);

    struct loop *loop = &recorder->loop;
    if (loop->is_over)
        return NULL;
    if (!loop->start_ns) {
        loop->start_ns = clock_now_ns();
        recorder->start_unix_ns = clock_read_ns(CLOCK_REALTIME);
    }
    loop->must_stop = false;
    errno = pthread_create(&recorder->thread, NULL, run_thread, recorder);
    recorder->has_thread = !errno;
    return errno ? error_errno("cannot start the sampler") : NULL;
}

bool recorder_pause(struct recorder *recorder)
{
    if (!recorder->has_thread)
        return true;
    recorder->loop.must_stop = true;
    pthread_kill(recorder->thread, SAMPLER_WAKE_SIGNAL);
    int64_t deadline_ns = clock_now_ns() + stuck_after_ns;
    struct timespec deadline = timespec_from_ns(deadline_ns);
    recorder->has_thread = pthread_clockjoin_np(recorder->thread, NULL, CLOCK_MONOTONIC, &deadline);
    // The join returns a moment before the kernel detaches that thread's tracees.
    while (!recorder->has_thread && tgkill(getpid(), recorder->thread_id, 0) == 0 &&
           clock_now_ns() < deadline_ns)
        usleep(50);
    return !recorder->has_thread;
}

void recorder_finish(struct recorder *recorder)
{
    struct loop *loop = &recorder->loop;
    const struct recorder_config *config = &loop->sampler.config;
    int64_t end_ns = recorder_elapsed_ns(recorder);
    if (recorder_pause(recorder))
        end_ns = loop->over_at_ns;
    else
        notes_add(loop->sampler.notes,
                  "the sampler is stuck in the kernel, on the target's memory or on a file that it "
                  "maps; the profile ends where that began");
    if (config->duration_ns > 0 && end_ns > config->duration_ns)
        end_ns = config->duration_ns;
    if (!config->max_ticks)
        ledger_miss_until(loop->sampler.ledger, end_ns / config->ledger.interval_ns);
    ledger_cut(loop->sampler.ledger, CUT_LAST, end_ns);
}

int recorder_event_fd(const struct recorder *recorder)
{
    return recorder->loop.event_fd;
}

// Only pmp's exit frees a thread that a stuck sampler holds. The time is counted in calls, since
// all of pmp may have been stopped meanwhile.
static bool holds_while_stuck(struct recorder *recorder)
{
    enum { PATIENT_CALLS = 20 };
    int64_t attentive_ns = recorder->loop.sampler.attentive_ns;
    bool is_same = attentive_ns && attentive_ns == recorder->attentive_ns;
    recorder->attentive_ns = attentive_ns;
    recorder->calls_in_neglect = is_same ? recorder->calls_in_neglect + 1 : 0;
    if (recorder->calls_in_neglect < PATIENT_CALLS ||
        clock_now_ns() - attentive_ns < longest_neglect_ns)
        return false;
    notes_add(recorder->loop.sampler.notes,
              "the recording ends early, to free a thread that pmp holds");
    return true;
}

bool recorder_is_over(struct recorder *recorder)
{
    const int64_t grace_ns = 100 * NS_PER_MS;
    const struct recorder_config *config = &recorder->loop.sampler.config;
    eventfd_t events;
    eventfd_read(recorder->loop.event_fd, &events);
    reaper_collect();
    int status;
    if (config->command_pid && reaper_command_status(&status))
        recorder->loop.targets_are_gone = true;
    if (holds_while_stuck(recorder))
        return true;
    return recorder->loop.is_over || recorder->loop.targets_are_gone ||
           (config->duration_ns >= 0 &&
            recorder_elapsed_ns(recorder) > config->duration_ns + grace_ns);
}

bool recorder_may_hold_threads(const struct recorder *recorder)
{
    return recorder->has_thread && recorder->loop.sampler.attentive_ns;
}

bool recorder_targets_are_gone(const struct recorder *recorder)
{
    return recorder->loop.targets_are_gone;
}

int64_t recorder_elapsed_ns(const struct recorder *recorder)
{
    return clock_now_ns() - recorder->loop.start_ns;
}

int64_t recorder_start_unix_ns(const struct recorder *recorder)
{
    return recorder->start_unix_ns;
}

struct progress recorder_progress(struct recorder *recorder)
{
    return ledger_progress(recorder->loop.sampler.ledger);
}

void recorder_cut(struct recorder *recorder)
{
    ledger_cut(recorder->loop.sampler.ledger, CUT_SO_FAR, recorder_elapsed_ns(recorder));
}

struct harvest *recorder_take(struct recorder *recorder)
{
    struct harvest *harvest = ledger_take(recorder->loop.sampler.ledger);
    // A tick that waited for its stack was booked after later ones.
    if (harvest)
        profile_sort_runs(harvest->profile);
    return harvest;
}

static struct symbol_source source_of(void *store, uint32_t handle)
{
    struct object_files files = object_store_files(store, handle);
    return (struct symbol_source){.fd = files.fd, .root_fd = files.root_fd, .is_jit = files.is_jit};
}

struct symbolizer_config recorder_symbolizer_config(struct recorder *recorder)
{
    const struct sampler *sampler = &recorder->loop.sampler;
    return (struct symbolizer_config){
        .debug_dirs = sampler->config.debug_dirs,
        .debug_dir_count = sampler->config.debug_dir_count,
        .source_of = source_of,
        .context = sampler->store,
    };
}

struct profile *recorder_name(struct recorder *recorder, struct symbolizer *symbolizer,
                              const struct profile *profile)
{
    recorder->loop.sampler.naming_epoch++;
    struct profile *named = symbolizer_name(symbolizer, profile);
    recorder->loop.sampler.naming_epoch++;
    plumbing_mark(named);
    return named;
}

static struct thread_view view_of(const struct task *task)
{
    return (struct thread_view){
        .pid = task->process->pid,
        .tid = task->tid,
        .state = task->state,
        .blocked = task->blocked,
        .times_scheduled = task->schedstat.times_scheduled - task->first_schedstat.times_scheduled,
        .stops = task->stops,
        .cpu_ns = (int64_t)(task->schedstat.run_ns - task->first_schedstat.run_ns),
    };
}

void recorder_threads(const struct recorder *recorder, thread_view_list *threads)
{
    threads->len = 0;
    if (recorder->has_thread)
        return;
    vec_each(process, &recorder->loop.sampler.processes)
        vec_each(task, &(*process)->tasks)
            if ((*task)->state != STATE_UNKNOWN)
                vec_push(threads, view_of(*task));
}

bool recorder_locate(struct recorder *recorder, pid_t pid, uint64_t addr, struct module_ref *module,
                     uint64_t *offset)
{
    if (recorder->has_thread)
        return false;
    struct process *process =
        (struct process *)int_map_get(&recorder->loop.sampler.process_by_pid, pid);
    const struct object *object =
        process ? address_space_locate(&process->space, addr, offset) : NULL;
    if (object)
        *module = (struct module_ref){path_basename(object->path), object->path,
                                      object->elf->build_id, object->handle};
    return object;
}
