#include "pmp/sample/stop_all.h"

#include "collapse/base/clock.h"
#include "pmp/sample/hold.h"

// The others are not kept waiting for a thread that takes longer; it answers alone when it stops.
static const int64_t patience_ns = 20 * NS_PER_MS;

typedef VEC(struct running_request *) request_list;
typedef VEC(struct held_thread) held_list;

struct stop_all {
    struct holds holds;
    request_list queued; // open, and not interrupted yet; NULL where withdrawn
};

static struct stop_all *stop_all_of(struct running_reader *reader)
{
    return (struct stop_all *)reader;
}

static bool is_queued(struct running_reader *reader, const struct running_request *request)
{
    const request_list *queued = &stop_all_of(reader)->queued;
    return request->index < queued->len && queued->data[request->index] == request;
}

static void ask(struct running_reader *reader, struct running_request *request)
{
    request->is_open = true;
    request->asked_ns = 0;
    request->index = stop_all_of(reader)->queued.len;
    vec_push(&stop_all_of(reader)->queued, request);
}

static void await_briefly(struct running_reader *reader, struct running_request *request)
{
    (void)reader, (void)request;
}

static void check(struct running_reader *reader, struct running_request *request)
{
    if (!is_queued(reader, request))
        holds_check(reader, request);
}

static void withdraw(struct running_reader *reader, struct running_request *request,
                     enum no_answer why)
{
    if (!is_queued(reader, request)) {
        holds_withdraw(reader, request, why);
        return;
    }
    stop_all_of(reader)->queued.data[request->index] = NULL;
    request->is_open = false;
    stop_all_of(reader)->holds.client.failed(request, why);
}

// Moves those that have stopped or died out of `waiting`.
static void take_stopped(struct holds *holds, request_list *waiting, held_list *stopped)
{
    size_t kept = 0;
    vec_each(request, waiting) {
        struct trace_event event;
        struct held_thread held;
        if (tracer_poll_thread((*request)->tid, &event) &&
            holds_take(holds, *request, event, &held))
            vec_push(stopped, held);
        else if ((*request)->is_open)
            waiting->data[kept++] = *request;
    }
    waiting->len = kept;
}

static void finish_process(struct running_reader *reader)
{
    struct stop_all *way = stop_all_of(reader);
    CLEANUP(vec_deinit) request_list waiting = {0};
    CLEANUP(vec_deinit) held_list stopped = {0};
    vec_each(request, &way->queued) {
        if (*request)
            holds_interrupt(&way->holds, *request);
        if (*request && (*request)->is_open)
            vec_push(&waiting, *request);
    }
    way->queued.len = 0;

    int64_t deadline_ns = clock_now_ns() + patience_ns;
    take_stopped(&way->holds, &waiting, &stopped);
    while (waiting.len && clock_now_ns() < deadline_ns) {
        reader->sleep(reader, NS_PER_MS);
        take_stopped(&way->holds, &waiting, &stopped);
    }
    vec_each(held, &stopped) {
        held->answer.is_together = true;
        holds_answer(&way->holds, held);
    }
    vec_each(held, &stopped)
        holds_release(&way->holds, held);
}

static void destroy(struct running_reader *reader)
{
    vec_deinit(&stop_all_of(reader)->queued);
    holds_destroy(reader);
}

struct running_reader *stop_all_reader_create(struct running_client client)
{
    struct stop_all *way = mem_zeroed(1, sizeof(*way));
    holds_init(&way->holds, client);
    struct running_reader *reader = &way->holds.reader;
    reader->ask = ask;
    reader->await_briefly = await_briefly;
    reader->finish_process = finish_process;
    reader->check = check;
    reader->withdraw = withdraw;
    reader->destroy = destroy;
    return reader;
}
