#include "pmp/record/ticker.h"

#include "collapse/base/clock.h"
#include "collapse/base/hash.h"

// The offset moves on by a random step, round the interval, so every offset stays equally likely.
// The time between the two ticks is that step, or an interval more.
static void set_due(struct ticker *ticker)
{
    uint64_t random = hash_u64(hash_u64(ticker->seed + ticker->index));
    int64_t step_ns = ticker->gap_ns + (int64_t)(random % (ticker->interval_ns - ticker->gap_ns));
    int64_t offset_ns = (ticker->due_ns + step_ns) % ticker->interval_ns;
    ticker->due_ns = (int64_t)ticker->index * ticker->interval_ns + offset_ns;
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

// A mean, so that a tick's time does not depend on what the one before it saw. With a longer gap
// than half an interval, the ticks would themselves be nearly periodic.
void ticker_note_busy(struct ticker *ticker, int64_t busy_ns)
{
    enum { TICKS_REMEMBERED = 16 };
    int64_t longest_ns = ticker->interval_ns / 2;
    int64_t wanted_ns = busy_ns < longest_ns ? busy_ns : longest_ns;
    ticker->gap_ns += (wanted_ns - ticker->gap_ns) / TICKS_REMEMBERED;
}
