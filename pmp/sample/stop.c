#include "pmp/sample/stop.h"

#include "collapse/base/clock.h"
#include "pmp/sample/hold.h"

#include <sched.h>

static void ask(struct running_reader *reader, struct running_request *request)
{
    holds_interrupt((struct holds *)reader, request);
}

// Waking from sleep would take pmp longer than the rest of the hold, so it spins; but on the
// thread's own CPU that would only keep the thread from stopping. While others are slow to stop the
// machine is crowded, and waiting is of no use.
static void await_briefly(struct running_reader *reader, struct running_request *request)
{
    const struct holds *holds = (struct holds *)reader;
    bool shares_cpu = request->cpu == sched_getcpu();
    int64_t until_ns =
        request->asked_ns + (shares_cpu || request->user_mode.signal ? 200 : 60) * NS_PER_US;
    for (int64_t now_ns;
         request->is_open && holds->tids.len == 1 && (now_ns = clock_now_ns()) < until_ns;) {
        if (shares_cpu)
            reader->sleep(reader, until_ns - now_ns);
        reader->collect(reader);
    }
}

static void finish_process(struct running_reader *reader)
{
    (void)reader;
}

struct running_reader *stop_reader_create(struct running_client client)
{
    struct holds *holds = mem_zeroed(1, sizeof(*holds));
    holds_init(holds, client);
    holds->reader.ask = ask;
    holds->reader.await_briefly = await_briefly;
    holds->reader.finish_process = finish_process;
    return &holds->reader;
}
