#include "pmp/sample/snapshots.h"

#include "collapse/base/clock.h"
#include "collapse/base/hash.h"
#include "pmp/sample/short_turns.h"

#include <errno.h>

// Each has 68 KiB of locked memory, and a steady one 260 KiB more.
enum { MOST_IDLE_TIMERS = 128 };
enum { SPARE_STACK_SIZE = 8 << 10 };
static const int64_t longest_idle_ns = 10 * NS_PER_S, refusal_ns = NS_PER_S;

enum snapshot_promise {
    SNAPSHOT_REFUSED,
    SNAPSHOT_COMES,  // the request is open
    SNAPSHOT_STANDS, // the last one is still the latest, and is recent
};

typedef VEC(struct snapshot_request *) request_list;

struct snapshots {
    struct snapshots_config config;
    request_list open, with_timers;
    struct kernel_snapshot latest;
};

struct snapshots *snapshots_create(struct snapshots_config config)
{
    struct snapshots *snapshots = mem_zeroed(1, sizeof(*snapshots));
    snapshots->config = config;
    return snapshots;
}

void snapshots_destroy(struct snapshots *snapshots)
{
    if (!snapshots)
        return;
    vec_deinit(&snapshots->open);
    vec_deinit(&snapshots->with_timers);
    free(snapshots);
}

static void remove_from(request_list *list, const struct snapshot_request *request)
{
    for (size_t i = list->len; i-- > 0;) {
        if (list->data[i] == request) {
            list->data[i] = list->data[--list->len];
            return;
        }
    }
}

static void open_request(struct snapshots *snapshots, struct snapshot_request *request)
{
    request->is_open = true;
    vec_push(&snapshots->open, request);
}

// For a snapshot that has been read into `latest`.
static void take_in_hand(struct snapshots *snapshots, struct snapshot_request *request)
{
    request->is_latest = true;
    open_request(snapshots, request);
}

static void close_request(struct snapshots *snapshots, struct snapshot_request *request)
{
    request->is_open = false;
    remove_from(&snapshots->open, request);
}

static void close_timer(struct snapshots *snapshots, struct perf_timer *timer)
{
    snapshots->config.budget->spare += timer->is_open;
    perf_timer_close(timer);
}

static bool hand_over(struct snapshots *snapshots, struct snapshot_request *request)
{
    bool is_in_hand = request->is_latest;
    if (!is_in_hand && !perf_timer_take(&request->single, &snapshots->latest))
        return false;
    request->is_latest = false;
    request->taken_ns = clock_now_ns();
    request->failures = 0;
    close_request(snapshots, request);
    snapshots->config.client(request, &snapshots->latest);
    return true;
}

void snapshots_collect(struct snapshots *snapshots)
{
    // One that is in hand has been opened last, so it goes before any other takes its place.
    for (size_t i = snapshots->open.len; i-- > 0;)
        hand_over(snapshots, snapshots->open.data[i]);
}

void snapshots_cancel(struct snapshots *snapshots, struct snapshot_request *request)
{
    perf_timer_disarm(&request->single);
    request->is_latest = false;
    close_request(snapshots, request);
}

static void end_streak(struct snapshots *snapshots, struct snapshot_request *request)
{
    close_timer(snapshots, &request->steady);
    request->streak.ticks = 0;
}

void snapshots_forget(struct snapshots *snapshots, struct snapshot_request *request)
{
    // Handing one over can open the request again.
    if (request->is_open)
        hand_over(snapshots, request);
    if (request->is_open) {
        close_request(snapshots, request);
        snapshots->config.client(request, NULL);
    }
    if (request->single.is_open)
        remove_from(&snapshots->with_timers, request);
    end_streak(snapshots, request);
    close_timer(snapshots, &request->single);
    close_timer(snapshots, &request->switches);
}

// Returns false if every timer is in use.
static bool close_longest_idle(struct snapshots *snapshots)
{
    struct snapshot_request *oldest = NULL;
    vec_each(each, &snapshots->with_timers)
        if (!(*each)->is_open && !(*each)->steady.is_open &&
            (!oldest || (*each)->asked_ns < oldest->asked_ns))
            oldest = *each;
    if (oldest)
        snapshots_forget(snapshots, oldest);
    return oldest;
}

static int try_single(struct snapshots *snapshots, struct snapshot_request *request)
{
    const struct snapshots_config *config = &snapshots->config;
    // The threads' own files can be opened for each read, so a timer may overdraw what is left.
    enum { OVERDRAFT = 32 };
    if (config->budget->spare <= -OVERDRAFT)
        return EMFILE;
    return perf_timer_open_single(&request->single, request->tid, config->wants_kernel_frames,
                                  config->wake_signal);
}

static void note_refusal(const struct snapshots *snapshots, const char *why)
{
    notes_add(snapshots->config.budget->notes, "some threads cannot be read by snapshot: %s", why);
}

static bool open_single(struct snapshots *snapshots, struct snapshot_request *request)
{
    int code = try_single(snapshots, request);
    // The limit on locked memory gives EPERM.
    bool lacks_room = code == EMFILE || code == ENFILE || code == ENOMEM || code == EPERM;
    if (lacks_room && close_longest_idle(snapshots))
        code = try_single(snapshots, request);
    if (!code) {
        snapshots->config.budget->spare--;
        vec_push(&snapshots->with_timers, request);
    } else if (lacks_room) {
        note_refusal(snapshots, code == EPERM || code == ENOMEM
                                    ? "there is too little locked memory; raise ulimit -l"
                                    : "there are too many open files; raise ulimit -Hn");
    } else if (code != ESRCH) {
        note_refusal(snapshots, "perf events are refused for them");
    }
    return !code;
}

static bool arm(struct snapshots *snapshots, struct snapshot_request *request)
{
    if (!request->single.is_open) {
        if (!open_single(snapshots, request))
            return false;
        request->asked_ns = clock_now_ns();
    }
    perf_timer_set_period(&request->single, SHORTEST_PERIOD_NS + request->delay_ns);
    return perf_timer_arm(&request->single);
}

// Whether a request that is still open from an earlier tick is to be given up.
static bool has_failed(const struct snapshot_request *request, uint64_t run_ns)
{
    // Run time is brought up to date late, by up to one of the kernel's own ticks.
    const uint64_t longest_run_ns = 20 * NS_PER_MS;
    uint64_t ran_ns = run_ns - request->run_ns_when_armed;
    return ran_ns > longest_run_ns || (ran_ns && perf_timer_is_dead(&request->single));
}

static int64_t steady_period_ns(const struct snapshots *snapshots)
{
    return busy_streak_period_ns(snapshots->config.interval_ns, hash_u64(clock_now_ns()));
}

// It first serves on the next tick. If there is no room for it, the single timer serves on.
static void start_steady(struct snapshots *snapshots, struct snapshot_request *request)
{
    // At lower rates the saving is nothing, and a snapshot would be long before its tick.
    const int64_t longest_interval_ns = 20 * NS_PER_MS;
    const struct snapshots_config *config = &snapshots->config;
    if (config->interval_ns <= longest_interval_ns && config->budget->spare > 0 &&
        !perf_timer_open_steady(&request->steady, request->tid, config->wants_kernel_frames,
                                steady_period_ns(snapshots),
                                2 * request->deepest + SPARE_STACK_SIZE))
        config->budget->spare--;
}

// SNAPSHOT_REFUSED if the steady timer has nothing recent: the thread has lost its CPU, the kernel
// has throttled the timer, or ticks were missed.
static enum snapshot_promise ask_steady(struct snapshots *snapshots,
                                        struct snapshot_request *request, int64_t last_asked_ns)
{
    const int64_t oldest_ns = 5 * snapshots->config.interval_ns / 2;
    if (request->asked_ns - last_asked_ns > oldest_ns)
        return SNAPSHOT_REFUSED;
    if (!perf_timer_take(&request->steady, &snapshots->latest))
        return request->asked_ns - request->taken_ns < oldest_ns ? SNAPSHOT_STANDS
                                                                 : SNAPSHOT_REFUSED;
    take_in_hand(snapshots, request);
    return SNAPSHOT_COMES;
}

static enum snapshot_promise ask_single(struct snapshots *snapshots,
                                        struct snapshot_request *request, uint64_t run_ns)
{
    enum { MOST_FAILURES = 2 };
    if (request->is_open && !has_failed(request, run_ns)) {
        request->presence =
            perf_timer_has_started(&request->single) ? PRESENCE_UNKNOWN : PRESENCE_OFF_CPU;
        return SNAPSHOT_COMES;
    }
    if (request->is_open) {
        request->failures++;
        request->run_ns_when_armed = run_ns;
        snapshots_forget(snapshots, request);
    }
    if (request->failures >= MOST_FAILURES)
        note_refusal(snapshots, "the kernel's timer does not fire");
    if (request->failures >= MOST_FAILURES || !arm(snapshots, request)) {
        request->failures = 0;
        request->refused_until_ns = request->asked_ns + refusal_ns;
        snapshots_forget(snapshots, request);
        return SNAPSHOT_REFUSED;
    }
    request->presence =
        perf_timer_has_started(&request->single) ? PRESENCE_ON_CPU : PRESENCE_OFF_CPU;
    open_request(snapshots, request);
    return SNAPSHOT_COMES;
}

// Each switch then costs it a fraction of a microsecond, which is too much if it makes very many.
static void review_switches(struct snapshots *snapshots, struct snapshot_request *request,
                            struct proc_schedstat now, int64_t last_asked_ns)
{
    const int64_t shortest_turn_ns = 50 * NS_PER_US, run_per_wait = 20;
    struct proc_schedstat then = request->schedstat;
    request->schedstat = now;
    int64_t turns = (int64_t)(now.times_scheduled - then.times_scheduled);
    if (turns > 2 + (request->asked_ns - last_asked_ns) / shortest_turn_ns)
        close_timer(snapshots, &request->switches);
    else if (!request->switches.is_open && request->single.is_open &&
             snapshots->config.budget->spare > 0 &&
             (now.wait_ns - then.wait_ns) * run_per_wait > now.run_ns - then.run_ns &&
             !perf_timer_open_switches(&request->switches, request->tid))
        snapshots->config.budget->spare--;
}

// SNAPSHOT_REFUSED unless it is known to wait for a CPU.
static enum snapshot_promise ask_off_cpu(struct snapshots *snapshots,
                                         struct snapshot_request *request, uint64_t last_mark)
{
    // An earlier tick's snapshot that has been put off must not become that of a wait.
    if (!request->switches.is_open || (request->is_open && request->delay_ns))
        return SNAPSHOT_REFUSED;
    uint64_t mark = perf_timer_switch_mark(&request->switches);
    if (!perf_timer_take_off_cpu(&request->switches, mark, &snapshots->latest))
        return SNAPSHOT_REFUSED;
    request->switch_mark = mark;
    request->presence = PRESENCE_OFF_CPU;
    if (mark == last_mark && !request->is_open)
        return SNAPSHOT_STANDS;
    if (request->is_open)
        snapshots_cancel(snapshots, request);
    end_streak(snapshots, request);
    take_in_hand(snapshots, request);
    return SNAPSHOT_COMES;
}

static enum snapshot_promise ask_timers(struct snapshots *snapshots,
                                        struct snapshot_request *request,
                                        struct snapshot_question question, int64_t last_asked_ns)
{
    bool is_busy = busy_streak_grows(&request->streak, question.tick, request->asked_ns,
                                     question.schedstat.run_ns);
    if (request->steady.is_open && !request->is_open) {
        enum snapshot_promise promise = ask_steady(snapshots, request, last_asked_ns);
        // Each streak that ends, some 16 ticks, is followed by another at a new period.
        bool has_ended = !request->streak.ticks;
        if (promise == SNAPSHOT_REFUSED || (has_ended && !is_busy))
            end_streak(snapshots, request);
        else if (has_ended)
            perf_timer_set_period(&request->steady, steady_period_ns(snapshots));
        // If it waited for a CPU much, it would have a ring of switches to show that.
        request->presence = PRESENCE_ON_CPU;
        if (promise != SNAPSHOT_REFUSED)
            return promise;
    }
    close_timer(snapshots, &request->steady);
    enum snapshot_promise promise = ask_single(snapshots, request, question.schedstat.run_ns);
    if (promise == SNAPSHOT_COMES && is_busy)
        start_steady(snapshots, request);
    return promise;
}

bool snapshots_ask(struct snapshots *snapshots, struct snapshot_request *request,
                   struct snapshot_question question)
{
    // An exec can take the timer off the thread, or give the thread's id to another.
    if (question.program_seen_ns != request->program_seen_ns) {
        snapshots_forget(snapshots, request);
        request->refused_until_ns = 0;
    }
    // A steady timer's snapshot is from before its tick, when the maps must have been the same.
    if (question.maps_read_ns != request->maps_read_ns || question.must_be_fresh)
        end_streak(snapshots, request);
    int64_t last_asked_ns = request->asked_ns;
    uint64_t last_mark = request->asked_tick + 1 == question.tick ? request->switch_mark : 0;
    request->switch_mark = 0;
    request->asked_ns = clock_now_ns();
    request->program_seen_ns = question.program_seen_ns;
    request->maps_read_ns = question.maps_read_ns;
    request->asked_tick = question.tick;
    if (request->asked_ns < request->refused_until_ns)
        return false;

    if (!request->is_open) {
        request->run_ns_when_armed = question.schedstat.run_ns;
        request->retries = 0;
        request->delay_ns = snapshot_delay_ns(
            request->schedstat, question.schedstat, request->asked_ns - last_asked_ns,
            snapshots->config.interval_ns, hash_u64(request->asked_ns));
    }
    enum snapshot_promise promise = ask_off_cpu(snapshots, request, last_mark);
    if (promise == SNAPSHOT_REFUSED)
        promise = ask_timers(snapshots, request, question, last_asked_ns);
    review_switches(snapshots, request, question.schedstat, last_asked_ns);
    return promise != SNAPSHOT_REFUSED;
}

const struct kernel_snapshot *snapshots_peek(struct snapshots *snapshots,
                                             struct snapshot_request *request)
{
    struct perf_timer *timer = request->single.is_loaded && request->is_open && !request->is_latest
                                   ? &request->single
                                   : &request->steady;
    if (perf_timer_take(timer, &snapshots->latest)) {
        close_request(snapshots, request);
        take_in_hand(snapshots, request);
    }
    return request->is_latest ? &snapshots->latest : NULL;
}

void snapshots_await_resuming(struct snapshots *snapshots, struct snapshot_request *request)
{
    if (!request->is_latest || !arm(snapshots, request))
        return;
    request->is_latest = false;
    request->switch_mark = 0;
}

const struct registers *snapshots_off_cpu(const struct snapshots *snapshots,
                                          const struct snapshot_request *request)
{
    return request->is_latest && request->switch_mark ? &snapshots->latest.registers : NULL;
}

void snapshots_note_part(struct snapshots *snapshots, struct snapshot_request *request,
                         enum running_part part)
{
    if (!request->is_open || !request->delay_ns || request->presence != PRESENCE_OFF_CPU)
        return;
    if (part == PART_QUEUED) {
        // Its stack is where it will resume.
        request->delay_ns = 0;
        if (!request->is_latest)
            perf_timer_set_period(&request->single, SHORTEST_PERIOD_NS);
    } else {
        // pmp gets its CPU most easily where it is about to sleep, so that is no fair place.
        snapshots_await_resuming(snapshots, request);
    }
}

bool snapshots_is_put_off(const struct snapshots *snapshots, const struct snapshot_request *request)
{
    return request->delay_ns &&
           clock_now_ns() - request->asked_ns < 2 * snapshots->config.interval_ns;
}

bool snapshots_confirm(const struct snapshot_request *request)
{
    return request->switches.is_open &&
           perf_timer_switch_mark(&request->switches) == request->switch_mark;
}

bool snapshots_ask_for_more(struct snapshots *snapshots, struct snapshot_request *request,
                            bool is_in_reach)
{
    enum { MOST_RETRIES = 4 };
    end_streak(snapshots, request);
    if (!request->switch_mark)
        request->deepest = SNAPSHOT_STACK_SIZE;
    request->switch_mark = 0;
    request->asked_ns = clock_now_ns();
    if (!is_in_reach || request->retries++ >= MOST_RETRIES || !arm(snapshots, request))
        return false;
    open_request(snapshots, request);
    return true;
}

void snapshots_finish_tick(struct snapshots *snapshots, uint64_t tick)
{
    int64_t now_ns = clock_now_ns();
    size_t idle = 0;
    for (size_t i = snapshots->with_timers.len; i-- > 0;) {
        struct snapshot_request *request = snapshots->with_timers.data[i];
        if (request->asked_tick == tick || request->is_open)
            continue;
        end_streak(snapshots, request);
        if (now_ns - request->asked_ns > longest_idle_ns)
            snapshots_forget(snapshots, request);
        else
            idle++;
    }
    for (; idle > MOST_IDLE_TIMERS; idle--)
        close_longest_idle(snapshots);
}
