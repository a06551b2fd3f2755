#include "pmp/sample/filter_risk.h"

#include "collapse/base/clock.h"
#include "pmp/proc/seccomp.h"

// A thread can install a filter at any time, but to ask takes about as long as a stop.
static const int64_t check_interval_ns = 100 * NS_PER_MS;

enum { ENOUGH_WAITS = 8, ENOUGH_RUN_NS = 5 * NS_PER_MS };

void filter_risk_note_wait(struct filter_risk *risk, const struct syscall *call, int64_t now_ns)
{
    risk->makes_such_waits |= syscall_continues_in_restart(call);
    risk->other_waits += !risk->makes_such_waits && risk->other_waits < ENOUGH_WAITS;
    risk->last_wait_ns = now_ns;
}

static bool has_run_without_waits(struct filter_risk *risk, struct thread_files *files)
{
    struct proc_schedstat times = {0};
    thread_files_read_schedstat(files, &times);
    uint64_t switches = thread_files_read_switches(files) + 1;
    if (switches == risk->switches)
        return !times.run_ns || times.run_ns - risk->run_ns >= ENOUGH_RUN_NS;
    risk->switches = switches;
    risk->run_ns = times.run_ns;
    return false;
}

bool filter_risk_bars_stop(struct filter_risk *risk, pid_t pid, struct thread_files *files,
                           int64_t now_ns)
{
    bool is_first = !risk->next_check_ns;
    if (!risk->has_own_filter &&
        (is_first || (risk->makes_such_waits && now_ns >= risk->next_check_ns))) {
        risk->has_own_filter = seccomp_has_own_filter(pid, files->tid);
        risk->next_check_ns = now_ns + check_interval_ns;
    }
    if (!risk->has_own_filter || risk->makes_such_waits)
        return risk->has_own_filter;
    if (risk->last_wait_ns == now_ns || risk->other_waits == ENOUGH_WAITS)
        return false;
    risk->runs_without_waits = risk->runs_without_waits || has_run_without_waits(risk, files);
    return !risk->runs_without_waits;
}
