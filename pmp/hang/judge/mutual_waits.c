#include "pmp/hang/judge/mutual_waits.h"

bool mutual_waits_include_holders(const struct snapshot *snapshot, const bool *set,
                                  const struct wait *wait)
{
    vec_each(holder, &wait->holders) {
        const struct snapshot_thread *thread = snapshot_thread(snapshot, holder->tid);
        if (!thread || !set[thread - snapshot->threads.data])
            return false;
    }
    return true;
}

size_t mutual_waits_narrow(const struct snapshot *snapshot, bool *set)
{
    size_t before, after;
    do {
        before = after = 0;
        for (size_t row = 0; row < snapshot->threads.len; row++) {
            before += set[row];
            set[row] = set[row] && mutual_waits_include_holders(snapshot, set,
                                                                &snapshot->threads.data[row].wait);
            after += set[row];
        }
    } while (after < before);
    return after;
}

bool *mutual_waits_suspect(const struct snapshot *snapshot)
{
    bool *set = mem_zeroed(snapshot->threads.len, sizeof(*set));
    for (size_t row = 0; row < snapshot->threads.len; row++)
        set[row] = snapshot->threads.data[row].wait.is_certain;
    mutual_waits_narrow(snapshot, set);
    return set;
}
