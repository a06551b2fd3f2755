#include "pmp/sample/hold.h"

#include "collapse/base/clock.h"
#include "pmp/sample/punctuality.h"

#include <errno.h>

static struct holds *holds_of(struct running_reader *reader)
{
    return (struct holds *)reader;
}

static struct running_request *request_of(const struct holds *holds, pid_t tid)
{
    return (struct running_request *)int_map_get(&holds->request_by_tid, tid);
}

static void forget(struct holds *holds, struct running_request *request)
{
    pid_t last = holds->tids.data[--holds->tids.len];
    holds->tids.data[request->index] = last;
    request_of(holds, last)->index = request->index;
    int_map_remove(&holds->request_by_tid, request->tid);
    request->is_open = false;
    stop_signal_close(&request->stop_signal);
    holds->reader.attentive_ns = holds->tids.len ? clock_now_ns() : 0;
}

void holds_withdraw(struct running_reader *reader, struct running_request *request,
                    enum no_answer why)
{
    // If it has made an exec, this has it stop under its new id, so that it can be let go.
    if (why == NO_ANSWER_ENDED && tracer_interrupt_if_attached(request->tid, request->pid))
        tracer_note_dying(request->tid);
    forget(holds_of(reader), request);
    holds_of(reader)->client.failed(request, why);
}

void holds_check(struct running_reader *reader, struct running_request *request)
{
    if (!tracer_interrupt_if_attached(request->tid, request->pid))
        holds_withdraw(reader, request, NO_ANSWER_ENDED);
}

static bool aim_signal(struct running_request *request)
{
    struct user_mode_stop how = request->user_mode;
    return how.signal && stop_signal_aim(&request->stop_signal, how.break_addr, how.passes);
}

static void move_breakpoint(struct running_request *request)
{
    aim_signal(request);
}

// Returns 0 or an errno.
static int attach_and_stop(struct holds *holds, struct running_request *request)
{
    pid_t tid = request->tid;
    struct user_mode_stop how = request->user_mode;
    if (how.signal && !stop_signal_open(&request->stop_signal, tid, how.signal, how.delay_ns,
                                        RUNNING_WAKE_SIGNAL))
        return ESRCH;
    int code = tracer_attach(tid, &holds->tids);
    if (!code && !aim_signal(request) && !tracer_interrupt_if_attached(tid, request->pid))
        code = ESRCH;
    if (code)
        stop_signal_close(&request->stop_signal);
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

bool holds_take(struct holds *holds, struct running_request *request, struct trace_event event,
                struct held_thread *held)
{
    if (event.kind == EVENT_GONE) {
        holds_withdraw(&holds->reader, request, NO_ANSWER_ENDED);
        return false;
    }
    *held = (struct held_thread){request, event,
                                 .answer.is_group_stop = event.kind == EVENT_GROUP_STOP};
    struct stop_signal *sent = &request->stop_signal;
    bool is_same = event.signal && event.signal == request->user_mode.signal;
    held->answer.has_left_watched_call = stop_signal_saw_call(sent);
    bool is_own = is_same && (request->user_mode.is_expected ||
                              stop_signal_has_fd(sent, tracer_signal_fd(&event)));
    held->answer.has_missed_signal = !is_own && stop_signal_is_sent(sent);
    // It may have been given a handler since it was asked.
    if (is_own && !request->user_mode.is_expected)
        held->event.signal = 0;
    // It may have stopped for another signal, and must not get the timer's once it is free.
    stop_signal_close(sent);
    return tracer_take_registers(request->pid, &held->event, &request->last_wait,
                                 &held->answer.stopped);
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
    tracer_take_registers(event->tid, event, NULL, &unused);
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
    vec_each(tid, &holds->tids) {
        struct running_request *request = request_of(holds, *tid);
        if (stop_signal_give_up_breakpoint(&request->stop_signal))
            request->user_mode.break_addr = 0;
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
    punctuality_note_sleep(holds_of(reader)->punctuality);
    sigtimedwait(&wakers, NULL, &timeout);
    punctuality_note_waking(holds_of(reader)->punctuality);
}

static void begin(struct running_reader *reader, struct punctuality *punctuality)
{
    holds_of(reader)->punctuality = punctuality;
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
