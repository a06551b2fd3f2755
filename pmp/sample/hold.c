#include "pmp/sample/hold.h"

#include "collapse/base/clock.h"

#include <errno.h>

static struct holds *holds_of(struct running_reader *reader)
{
    return (struct holds *)reader;
}

static struct running_request *request_of(const struct holds *holds, pid_t tid)
{
    return (struct running_request *)int_map_get(&holds->request_by_tid, tid);
}

static void close_timers(struct running_request *request)
{
    perf_timer_close(&request->timer);
    perf_timer_close(&request->breakpoint);
    perf_timer_close(&request->probe);
}

static void forget(struct holds *holds, struct running_request *request)
{
    pid_t last = holds->tids.data[--holds->tids.len];
    holds->tids.data[request->index] = last;
    request_of(holds, last)->index = request->index;
    int_map_remove(&holds->request_by_tid, request->tid);
    request->is_open = false;
    close_timers(request);
    holds->reader.attentive_ns = holds->tids.len ? clock_now_ns() : 0;
}

void holds_withdraw(struct running_reader *reader, struct running_request *request,
                    enum no_answer why)
{
    // If it has made an exec, this has it stop under its new id, so that it can be let go.
    if (why == NO_ANSWER_ENDED)
        tracer_interrupt_if_attached(request->tid, request->pid);
    forget(holds_of(reader), request);
    holds_of(reader)->client.failed(request, why);
}

void holds_check(struct running_reader *reader, struct running_request *request)
{
    if (!tracer_interrupt_if_attached(request->tid, request->pid))
        holds_withdraw(reader, request, NO_ANSWER_ENDED);
}

// Where the machine has no breakpoints, the timer stops it all the same.
static void move_breakpoint(struct running_request *request)
{
    struct user_mode_stop how = request->user_mode;
    perf_timer_close(&request->breakpoint);
    perf_timer_close(&request->probe);
    if (!how.break_addr || perf_timer_open_breakpoint(&request->breakpoint, request->tid,
                                                      how.signal, how.break_addr, how.passes))
        return;
    if (perf_timer_arm(&request->breakpoint) && !how.passes &&
        !perf_timer_open_probe(&request->probe, request->tid))
        perf_timer_arm(&request->probe);
}

static bool was_in_watched_call(struct running_request *request)
{
    struct kernel_snapshot seen;
    return perf_timer_take(&request->probe, &seen) && seen.content == SNAPSHOT_WHOLE &&
           seen.registers.value[REGISTER_PC] == request->user_mode.break_addr &&
           registers_await_result(&seen.registers);
}

// Returns 0 or an errno.
static int attach_and_stop(struct holds *holds, struct running_request *request)
{
    pid_t tid = request->tid;
    int signal = request->user_mode.signal;
    if (signal &&
        perf_timer_open_signalling(&request->timer, tid, signal, request->user_mode.delay_ns))
        return ESRCH;
    int code = tracer_attach(tid, &holds->tids);
    if (!code && !(signal && perf_timer_arm(&request->timer)) &&
        !tracer_interrupt_if_attached(tid, request->pid))
        code = ESRCH;
    if (code)
        perf_timer_close(&request->timer);
    else
        move_breakpoint(request);
    return code;
}

void holds_interrupt(struct holds *holds, struct running_request *request)
{
    // An exec can free an id without a word to the tracer, and another thread may get it.
    struct running_request *earlier = request_of(holds, request->tid);
    if (earlier)
        holds_withdraw(&holds->reader, earlier, NO_ANSWER_ENDED);
    int code = attach_and_stop(holds, request);
    request->is_open = !code;
    if (code) {
        holds->client.failed(request, code == ESRCH ? NO_ANSWER_ENDED : NO_ANSWER_REFUSED);
        return;
    }
    holds->reader.attentive_ns = request->asked_ns = clock_now_ns();
    request->index = holds->tids.len;
    vec_push(&holds->tids, request->tid);
    int_map_set(&holds->request_by_tid, request->tid, (uintptr_t)request);
}

static bool is_own_signal(const struct running_request *request, const struct trace_event *event)
{
    if (!event->signal || event->signal != request->user_mode.signal ||
        request->user_mode.is_expected)
        return false;
    int fd = tracer_signal_fd(event);
    return perf_timer_has_fd(&request->timer, fd) || perf_timer_has_fd(&request->breakpoint, fd);
}

bool holds_take(struct holds *holds, struct running_request *request, struct trace_event event,
                struct held_thread *held)
{
    if (event.kind == EVENT_GONE) {
        holds_withdraw(&holds->reader, request, NO_ANSWER_ENDED);
        return false;
    }
    *held = (struct held_thread){request, event,
                                 .answer.is_group_stop = event.kind == EVENT_GROUP_STOP};
    held->answer.has_left_watched_call = was_in_watched_call(request);
    // It may have been given a handler since it was asked.
    if (is_own_signal(request, &event))
        held->event.signal = 0;
    // It may have stopped for another signal, and must not get the timer's once it is free.
    close_timers(request);
    return tracer_take_registers(request->pid, &event, &held->answer.stopped);
}

void holds_answer(struct holds *holds, struct held_thread *held)
{
    held->since_ns = holds->client.answered(held->request, &held->answer);
}

void holds_release(struct holds *holds, const struct held_thread *held)
{
    // The thread may take pmp's CPU as soon as it is free.
    int64_t released_ns = clock_now_ns();
    tracer_release(&held->event);
    forget(holds, held->request);
    holds->client.released(held->request, held->since_ns, released_ns);
}

// It has taken the leader's id in an exec.
static void release_stranger(const struct trace_event *event)
{
    struct stopped_thread unused;
    tracer_take_registers(event->tid, event, &unused);
    tracer_release(event);
}

static void collect(struct running_reader *reader)
{
    struct holds *holds = holds_of(reader);
    for (struct trace_event event; tracer_poll(&event);) {
        struct running_request *request = request_of(holds, event.tid);
        struct held_thread held;
        if (request && holds_take(holds, request, event, &held)) {
            holds_answer(holds, &held);
            holds_release(holds, &held);
        } else if (!request && event.kind != EVENT_GONE) {
            release_stranger(&event);
        }
    }
    if (holds->tids.len)
        reader->attentive_ns = clock_now_ns();
}

static void sleep_until_stop(struct running_reader *reader, int64_t duration_ns)
{
    sigset_t wakers;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGCHLD);
    sigaddset(&wakers, RUNNING_WAKE_SIGNAL);
    struct timespec timeout = timespec_from_ns(duration_ns);
    reader->run_ns_at_sleep = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    sigtimedwait(&wakers, NULL, &timeout);
}

static void begin(struct running_reader *reader)
{
    reader->run_ns_at_sleep = 0;
    tracer_start();
}

static void end(struct running_reader *reader)
{
    (void)reader;
    tracer_end();
}

void holds_destroy(struct running_reader *reader)
{
    vec_deinit(&holds_of(reader)->tids);
    int_map_deinit(&holds_of(reader)->request_by_tid);
    free(reader);
}

void holds_init(struct holds *holds, struct running_client client)
{
    *holds = (struct holds){
        .reader = {.begin = begin,
                   .end = end,
                   .destroy = holds_destroy,
                   .collect = collect,
                   .sleep = sleep_until_stop,
                   .check = holds_check,
                   .withdraw = holds_withdraw,
                   .move_breakpoint = move_breakpoint},
        .client = client,
    };
}
