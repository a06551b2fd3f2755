#include "pmp/sample/filter_risk.h"

#include "collapse/base/clock.h"
#include "pmp/proc/seccomp.h"

// A thread can install a filter at any time, but to ask takes about as long as a stop.
static const int64_t check_interval_ns = 100 * NS_PER_MS;

void filter_risk_note_wait(struct filter_risk *risk, const struct syscall *call)
{
    risk->makes_such_waits |= syscall_continues_in_restart(call);
}

bool filter_risk_bars_stops(struct filter_risk *risk, pid_t pid, pid_t tid, int64_t now_ns)
{
    if (risk->makes_such_waits && !risk->has_own_filter && now_ns >= risk->next_check_ns) {
        risk->has_own_filter = seccomp_has_own_filter(pid, tid);
        risk->next_check_ns = now_ns + check_interval_ns;
    }
    return risk->has_own_filter;
}
