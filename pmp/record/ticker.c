#include "pmp/record/ticker.h"

#include "collapse/base/clock.h"
#include "collapse/base/hash.h"

static void set_due(struct ticker *ticker)
{
    uint64_t random = hash_u64(hash_u64(ticker->seed + ticker->index));
    ticker->due_ns = (int64_t)(ticker->index * ticker->interval_ns + random % ticker->interval_ns);
}

void ticker_init(struct ticker *ticker, int64_t interval_ns, bool first_at_once)
{
    *ticker = (struct ticker){.interval_ns = interval_ns, .seed = hash_u64(clock_now_ns())};
    if (!first_at_once)
        set_due(ticker);
}

void ticker_advance(struct ticker *ticker)
{
    ticker->index++;
    set_due(ticker);
}
