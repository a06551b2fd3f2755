// The per-thread state machine, as a table: what is known and how the thread really is, against
// what is read, in which order, and what is then done.
#include "tests/pmp/sample/knowledge.h"
#include "tests/support/unit.h"

#include <string.h>

enum { ALL_STATES = (1 << STATE_COUNT) - 1 };

// Members that are left out give an ordinary thread in a small, settled process.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads
struct row {
    const char *name;

    // What is known.
    enum thread_phase phase;
    enum thread_state state;
    bool was_filtered;
    unsigned times_restarted;
    bool is_disturbed, was_in_transfer, awaits_user_mode;
    uint64_t held_pc, turns_since_held;

    // The circumstances.
    unsigned unwanted_states;
    enum stops stops;
    bool has_snapshots, is_risky, has_finished_transfer;
    bool stops_all, lacks_files, hides_calls, is_young, has_new_name, is_32_bit, is_in_quiet_pool,
        is_newly_forked;

    // How the thread is. `stats` has the state letter of each read of its stat, in turn.
    bool has_run, is_running, is_outside_call, stop_is_harmless, is_exiting, is_io_worker;
    const char *stats;
    unsigned failing; // a bit for each reading
    bool call_is_forbidden;
    enum refusal_cause refusal;
    uint64_t switches;
    struct stack_print stack_print; // each part was 1 at its last stop

    // What must come of it.
    const char *readings;
    enum action action;
    enum skip skip;
    enum thread_phase next_phase;
    enum thread_state next_state;
};

#define KNOWN(its_phase, its_state) .phase = PHASE_##its_phase, .state = STATE_##its_state
#define THEN(its_phase, its_state) .next_phase = PHASE_##its_phase, .next_state = STATE_##its_state
#define DOES(its_readings, its_action) .readings = its_readings, .action = ACTION_##its_action
#define STOPS(its_readings) DOES(its_readings " risks", TAKE_RUNNING)
#define IN_SANDBOX(below, in_use)                                                      \
    KNOWN(UNPROVEN, SLEEPING), .lacks_files = true, .hides_calls = true, .stats = "S", \
                               .times_restarted = 1, .stack_print = {below, in_use}
#define SKIPS(its_readings, why) DOES(its_readings, SKIP), .skip = SKIP_##why

// clang-format off
static const struct row rows[] = {
    {"a new running thread is surveyed before the look", KNOWN(UNSEEN, UNKNOWN), .stats = "R",
     .is_running = true, STOPS("schedstat survey call"), THEN(ASKED, RUNNING)},
    {"a new sleeper is not stopped", KNOWN(UNSEEN, UNKNOWN), .stats = "S",
     DOES("schedstat survey call wait", READ_BLOCKED), THEN(UNPROVEN, SLEEPING)},
    {"one that blocks during the survey has its stat read again", KNOWN(UNSEEN, UNKNOWN),
     .stats = "RD", DOES("schedstat survey call stat wait", READ_BLOCKED), THEN(UNPROVEN, DISK)},
    {"a young process is surveyed on every tick", KNOWN(UNPROVEN, RUNNING), .is_young = true,
     .has_run = true, .stats = "R", .is_running = true,
     STOPS("schedstat survey call"), THEN(ASKED, RUNNING)},
    {"and so, once, is a thread that has been renamed", KNOWN(UNPROVEN, RUNNING),
     .has_new_name = true, .has_run = true, .stats = "R", .is_running = true,
     STOPS("schedstat survey call"), THEN(ASKED, RUNNING)},

    {"a busy thread is looked at first, and stopped at once", KNOWN(UNPROVEN, RUNNING),
     .has_run = true, .is_running = true, STOPS("call schedstat"), THEN(ASKED, RUNNING)},
    {"schedstat lags, so it proves nothing of a running thread", KNOWN(UNPROVEN, RUNNING),
     .is_running = true, STOPS("call schedstat"), THEN(ASKED, RUNNING)},
    {"a thread that has gone to sleep is read there", KNOWN(UNPROVEN, RUNNING), .has_run = true,
     .stats = "S", DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, SLEEPING)},
    {"the first look stands if it wakes straight after", KNOWN(UNPROVEN, RUNNING), .has_run = true,
     .stats = "R", DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, SLEEPING)},
    {"and a wait outside any call was a page fault", KNOWN(UNPROVEN, RUNNING), .has_run = true,
     .stats = "R", .is_outside_call = true,
     DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, DISK)},
    {"unless it is still waking from pmp's stop", KNOWN(UNPROVEN, RUNNING), .has_run = true,
     .stats = "R", .is_outside_call = true, .held_pc = PC,
     DOES("call schedstat stat", REPEAT), THEN(UNPROVEN, RUNNING)},
    {"which it is not in another place", KNOWN(UNPROVEN, RUNNING), .has_run = true,
     .stats = "R", .is_outside_call = true, .held_pc = PC + 1,
     DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, DISK)},
    {"nor after further turns, as in a loop that faults in one place", KNOWN(UNPROVEN, RUNNING),
     .has_run = true, .stats = "R", .is_outside_call = true, .held_pc = PC, .turns_since_held = 1,
     DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, DISK)},
    {"nor if its stat bears the fault out", KNOWN(UNPROVEN, RUNNING), .has_run = true,
     .stats = "D", .is_outside_call = true, .held_pc = PC,
     DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, DISK)},
    {"one that was held at the end of a call wakes there", KNOWN(UNPROVEN, RUNNING), .stats = "R",
     .held_pc = PC, DOES("call schedstat stat", REPEAT), THEN(UNPROVEN, RUNNING)},
    {"but after another turn it may have blocked there", KNOWN(UNPROVEN, RUNNING), .has_run = true,
     .stats = "R", .held_pc = PC,
     DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, SLEEPING)},
    {"job control shows as stopped", KNOWN(UNPROVEN, RUNNING), .has_run = true, .stats = "T",
     DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, STOPPED)},

    {"a sleeper in a quiet pool costs one read", KNOWN(BLOCKED, SLEEPING), .is_in_quiet_pool = true,
     DOES("schedstat", REPEAT), THEN(BLOCKED, SLEEPING)},
    {"elsewhere it is checked for having been woken", KNOWN(BLOCKED, SLEEPING),
     DOES("call schedstat", REPEAT), THEN(BLOCKED, SLEEPING)},
    {"woken but without a CPU, it runs with the same stack", KNOWN(BLOCKED, SLEEPING),
     .is_running = true, DOES("call schedstat", REPEAT), THEN(BLOCKED, RUNNING)},
    {"unless that stack was filtered and never read", KNOWN(BLOCKED, SLEEPING), .was_filtered = true,
     .unwanted_states = 1 << STATE_SLEEPING, .is_running = true,
     STOPS("call schedstat"), THEN(ASKED, RUNNING)},
    {"a sleeper that has run is read again", KNOWN(BLOCKED, SLEEPING), .is_in_quiet_pool = true,
     .has_run = true, .stats = "S",
     DOES("schedstat call stat wait", READ_BLOCKED), THEN(UNPROVEN, SLEEPING)},
    {"a thread that still waits for a CPU is not stopped again", KNOWN(QUEUED, RUNNING),
     .is_running = true, DOES("schedstat", REPEAT), THEN(QUEUED, RUNNING)},
    {"but is once it has had one", KNOWN(QUEUED, RUNNING), .has_run = true, .is_running = true,
     STOPS("schedstat call"), THEN(ASKED, RUNNING)},

    {"a thread that has yet to answer is not asked twice", KNOWN(ASKED, RUNNING),
     DOES("schedstat", REPEAT), THEN(ASKED, RUNNING)},
    {"pmp's own stop is not the thread's state", KNOWN(ASKED, RUNNING), .has_run = true,
     .stats = "t", DOES("schedstat survey", REPEAT), THEN(ASKED, RUNNING)},
    {"one that enters D state instead of answering is read there", KNOWN(ASKED, RUNNING),
     .has_run = true, .stats = "D", DOES("schedstat survey call wait", READ_BLOCKED), THEN(ASKED, DISK)},
    {"and then repeated", KNOWN(ASKED_BLOCKED, DISK),
     DOES("call schedstat", REPEAT), THEN(ASKED_BLOCKED, DISK)},

    {"a running thread that is filtered is not stopped", KNOWN(UNPROVEN, RUNNING), .has_run = true,
     .is_running = true, .unwanted_states = ALL_STATES,
     SKIPS("call schedstat", FILTERED), THEN(UNPROVEN, RUNNING)},
    {"a sleeper that is filtered is not read, and stays so", KNOWN(UNPROVEN, RUNNING),
     .has_run = true, .stats = "S", .unwanted_states = 1 << STATE_SLEEPING,
     SKIPS("call schedstat stat wait", FILTERED), THEN(BLOCKED, SLEEPING)},
    {"unless it may have run between the two readings", KNOWN(UNPROVEN, RUNNING), .has_run = true,
     .stats = "R", .unwanted_states = 1 << STATE_SLEEPING,
     SKIPS("call schedstat stat wait", FILTERED), THEN(UNPROVEN, SLEEPING)},
    {"io_uring's worker has no stack", KNOWN(UNPROVEN, RUNNING), .is_running = true,
     .is_io_worker = true, SKIPS("call schedstat", KERNEL_WORKER), THEN(UNPROVEN, RUNNING)},
    {"nor has a thread that is exiting", KNOWN(UNPROVEN, RUNNING), .is_running = true,
     .is_exiting = true, SKIPS("call schedstat", MISSED), THEN(UNPROVEN, RUNNING)},
    {"a 32-bit program is lost", KNOWN(UNPROVEN, RUNNING), .is_running = true, .is_32_bit = true,
     SKIPS("call schedstat", 32_BIT), THEN(UNPROVEN, RUNNING)},
    {"a dead leader counts no more", KNOWN(UNPROVEN, RUNNING), .has_run = true, .stats = "Z",
     SKIPS("call schedstat stat", EXITED), THEN(UNSEEN, UNKNOWN)},
    {"an unreadable thread is lost, in its last state", KNOWN(BLOCKED, DISK),
     .failing = 1 << READ_CALL | 1 << READ_SCHEDSTAT,
     SKIPS("call schedstat", UNREADABLE), THEN(UNPROVEN, DISK)},

    {"a new fork may be about to execute a setuid program", KNOWN(UNSEEN, UNKNOWN), .stats = "R",
     .is_running = true, .is_newly_forked = true,
     SKIPS("schedstat survey call", MISSED), THEN(UNPROVEN, RUNNING)},
    {"being caught in one wait twice is chance", KNOWN(UNPROVEN, RUNNING), .is_running = true,
     .times_restarted = 2, STOPS("call schedstat"), THEN(ASKED, RUNNING)},
    {"three times, and its timeout is given time to fire", KNOWN(UNPROVEN, RUNNING),
     .is_running = true, .times_restarted = 3, SKIPS("call schedstat", SPARED), THEN(UNPROVEN, RUNNING)},

#define BUSY KNOWN(UNPROVEN, RUNNING), .has_run = true, .is_running = true
    {"with snapshots, a busy thread is not attached to", BUSY, .has_snapshots = true,
     DOES("call schedstat snapshot", TAKE_SNAPSHOT), THEN(UNPROVEN, RUNNING)},
    {"whatever a stop would risk", BUSY, .has_snapshots = true, .is_newly_forked = true,
     .is_disturbed = true, .times_restarted = 3, .stops = STOPS_NEVER,
     DOES("call schedstat snapshot", TAKE_SNAPSHOT), THEN(UNPROVEN, RUNNING)},
    {"if one is refused, it is stopped on the same tick", BUSY, .has_snapshots = true,
     .failing = 1 << READ_SNAPSHOT, STOPS("call schedstat snapshot"), THEN(ASKED, RUNNING)},
    {"unless no stop is allowed", BUSY, .has_snapshots = true, .failing = 1 << READ_SNAPSHOT,
     .stops = STOPS_NEVER, SKIPS("call schedstat snapshot", SPARED), THEN(UNPROVEN, RUNNING)},
    {"a thread that a stop has disturbed is spared", BUSY, .is_disturbed = true,
     SKIPS("call schedstat", SPARED), THEN(UNPROVEN, RUNNING)},
    {"but not by --stops running", BUSY, .is_disturbed = true, .stops = STOPS_RUNNING,
     STOPS("call schedstat"), THEN(ASKED, RUNNING)},
    {"a thread with a new child is spared by any", BUSY, .is_risky = true, .stops = STOPS_RUNNING,
     SKIPS("call schedstat risks", SPARED), THEN(UNPROVEN, RUNNING)},
    {"inside the transfer in which it was seen, its stack is known", BUSY, .was_in_transfer = true,
     DOES("call schedstat io", REPEAT), THEN(UNPROVEN, RUNNING)},
    {"and after it, no longer", BUSY, .was_in_transfer = true, .has_finished_transfer = true,
     STOPS("call schedstat io"), THEN(ASKED, RUNNING)},
    {"one that blocks before it can stop in user mode is read there", KNOWN(ASKED, RUNNING),
     .awaits_user_mode = true, .has_run = true, .stats = "S",
     DOES("schedstat survey call wait", READ_BLOCKED), THEN(ASKED, SLEEPING)},
    {"and is not interrupted while it is still in the kernel", KNOWN(ASKED, RUNNING), .stats = "R",
     .awaits_user_mode = true, .has_run = true, .is_running = true, .has_snapshots = true,
     DOES("schedstat survey call snapshot", TAKE_SNAPSHOT), THEN(ASKED, RUNNING)},

    {"--stop-all reads a sleeper with a new child where it is", KNOWN(UNPROVEN, SLEEPING),
     .stops_all = true, .stats = "S", .stop_is_harmless = true, .is_risky = true,
     DOES("call schedstat stat wait risks", READ_BLOCKED), THEN(UNPROVEN, SLEEPING)},
    {"--stop-all stops a sleeper if that is harmless", KNOWN(UNPROVEN, SLEEPING), .stops_all = true,
     .stats = "S", .stop_is_harmless = true,
     STOPS("call schedstat stat wait"), THEN(ASKED, SLEEPING)},
    {"and not otherwise", KNOWN(UNPROVEN, SLEEPING), .stops_all = true, .stats = "S",
     DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, SLEEPING)},
    {"nor in D state, where it cannot answer", KNOWN(UNPROVEN, SLEEPING), .stops_all = true,
     .stats = "D", .stop_is_harmless = true,
     DOES("call schedstat stat wait", READ_BLOCKED), THEN(UNPROVEN, DISK)},

#define FORBIDDEN(cause) KNOWN(UNPROVEN, SLEEPING), .failing = 1 << READ_CALL, .stats = "S", \
                         .call_is_forbidden = true, .refusal = REFUSED_##cause
    {"a thread that has given up its memory", FORBIDDEN(WHILE_EXITING),
     SKIPS("call schedstat survey call refusal", MISSED), THEN(UNPROVEN, RUNNING)},
    {"a process that pmp may no longer read", FORBIDDEN(MEMORY_TOO),
     SKIPS("call schedstat survey call refusal", UNREADABLE), THEN(UNPROVEN, SLEEPING)},
    {"one that was changing its credentials", FORBIDDEN(BRIEFLY),
     SKIPS("call schedstat survey call refusal", MISSED), THEN(UNPROVEN, SLEEPING)},
    {"where only the call is forbidden, a sleeper is stopped", FORBIDDEN(CALLS_ONLY), .switches = 9,
     STOPS("call schedstat survey call refusal switches"), THEN(ASKED, SLEEPING)},
    {"but only once in a wait whose timeout that restarted", KNOWN(UNPROVEN, SLEEPING),
     .hides_calls = true, .stats = "S", .times_restarted = 1, .switches = 52,
     DOES("schedstat survey switches", REPEAT), THEN(UNPROVEN, SLEEPING)},
    {"and again in the next", KNOWN(UNPROVEN, SLEEPING), .hides_calls = true, .stats = "S",
     .times_restarted = 1, .switches = 53,
     STOPS("schedstat survey switches"), THEN(ASKED, SLEEPING)},
    {"in a sandbox that counts no switches, an unchanged stack stands", IN_SANDBOX(1, 1),
     DOES("survey switches print", REPEAT), THEN(UNPROVEN, SLEEPING)},
    {"but not if its sample was filtered", IN_SANDBOX(1, 1), .was_filtered = true,
     SKIPS("survey switches print", UNREADABLE), THEN(UNPROVEN, SLEEPING)},
    {"a change that another thread may have made spares it for a time", IN_SANDBOX(1, 3),
     SKIPS("survey switches print", UNREADABLE), THEN(UNPROVEN, SLEEPING)},
    {"one that only it can have made shows a new wait", IN_SANDBOX(3, 1),
     STOPS("survey switches print"), THEN(ASKED, SLEEPING)},
    {"and a running thread is stopped as anywhere", KNOWN(UNPROVEN, SLEEPING), .lacks_files = true,
     .hides_calls = true, .stats = "R", STOPS("survey"), THEN(ASKED, RUNNING)},
};
// clang-format on

// Plays the part of look.c. `readings` gets the name of each that the machine asks for.
static struct decision play(const struct row *row, struct text *readings)
{
    static const char *const names[READING_COUNT] = {"call", "schedstat", "stat",    "survey",
                                                     "wait", "switches",  "refusal", "snapshot",
                                                     "io",   "risks",     "print"};
    struct knowledge known = knowledge_of(row->phase, row->state);
    known.has_stack &= !row->was_filtered;
    known.restarted = (struct restarted_wait){row->times_restarted, 1, now_ns, NS_PER_MS};
    known.switches = 50;
    known.stack_print = (struct stack_print){1, 1};
    known.held =
        (struct held_place){SP, row->held_pc, earlier.times_scheduled - row->turns_since_held};
    known.is_disturbed = row->is_disturbed;
    known.io_count = row->was_in_transfer ? 20 : 0;
    known.awaits_user_mode = row->awaits_user_mode;
    struct proc_stat stat = {.state = '?',
                             .is_exiting = row->is_exiting,
                             .is_io_worker = row->is_io_worker,
                             .has_not_execed = true};
    struct evidence seen = {
        .now_ns = now_ns,
        .wanted_states = ALL_STATES & ~row->unwanted_states,
        .stops = row->stops_all ? STOPS_ALL : row->stops,
        .has_snapshots = row->has_snapshots,
        .has_schedstat_files = !row->lacks_files,
        .hides_calls = row->hides_calls,
        .is_young = row->is_young,
        .has_new_name = row->has_new_name,
        .is_32_bit = row->is_32_bit,
        .may_be_queued = !row->is_in_quiet_pool,
        .stop_risks_setuid = row->is_newly_forked,
        .stat = &stat,
        .stack_print = row->stack_print,
    };
    const char *stats = row->stats ?: "";
    for (int steps = 0; steps < 20; steps++) {
        struct decision decision = thread_decide(&known, &seen);
        enum reading reading = decision.reading;
        if (decision.action != ACTION_READ)
            return decision;
        text_printf(readings, "%s%s", steps ? " " : "", names[reading]);
        evidence_note_reading(&seen, reading, !(row->failing >> reading & 1));
        if (reading == READ_CALL) {
            seen.call = row->is_running ? running : wait_at(PC);
            seen.call.call.number = row->is_outside_call ? -1 : seen.call.call.number;
            seen.call_is_forbidden = row->call_is_forbidden;
        } else if (reading == READ_SCHEDSTAT) {
            seen.schedstat = row->has_run ? later : earlier;
        } else if (reading == READ_STAT || reading == READ_SURVEY) {
            stat.state = *stats ? *stats++ : '?';
        } else if (reading == READ_WAIT) {
            seen.real_call = seen.call.call.number;
            seen.stop_is_harmless = row->stop_is_harmless;
        } else if (reading == READ_SWITCHES) {
            seen.switches = row->switches;
        } else if (reading == READ_IO_COUNT) {
            seen.io_count = 20 + row->has_finished_transfer;
        } else if (reading == READ_RISKS) {
            seen.is_risky = row->is_risky;
        } else if (reading == READ_REFUSAL) {
            seen.refusal = row->refusal;
            seen.hides_calls = row->refusal == REFUSED_CALLS_ONLY;
        }
    }
    return (struct decision){.action = ACTION_READ};
}

TEST(each_row_of_the_table)
{
    for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++) {
        CLEANUP(text_deinit) struct text readings = {0};
        struct decision got = play(row, &readings);
        if (strcmp(text_str(&readings), row->readings) != 0 || got.action != row->action ||
            got.skip != row->skip || got.next.phase != row->next_phase ||
            got.next.state != row->next_state)
            fail_msg("%s: read \"%s\"; action %d, skip %d, phase %d, state %d", row->name,
                     text_str(&readings), got.action, got.skip, got.next.phase, got.next.state);
    }
}

static bool is_asked(enum thread_phase phase)
{
    return phase == PHASE_ASKED || phase == PHASE_ASKED_BLOCKED;
}

static struct row row_of_number(unsigned number)
{
#define DIGIT(base) (digit = number % (base), number /= (base), digit)
    static const char *const stats[] = {"SS", "RR", "RS", "DD", "tt", "TT", "RZ"};
    unsigned digit;
    struct row row = {.refusal = REFUSED_MEMORY_TOO, .call_is_forbidden = true};
    row.phase = DIGIT(PHASE_ASKED_BLOCKED + 1);
    row.state = row.phase == PHASE_UNSEEN ? STATE_UNKNOWN : STATE_RUNNING + DIGIT(3);
    row.stats = stats[DIGIT(ARRAY_LEN(stats))];
    row.unwanted_states = DIGIT(4) << STATE_RUNNING;
    row.failing = DIGIT(1 << (READ_SURVEY + 1));
    bool *flags[] = {&row.was_filtered, &row.stops_all,        &row.hides_calls,
                     &row.is_young,     &row.is_in_quiet_pool, &row.has_run,
                     &row.is_running,   &row.stop_is_harmless, &row.has_snapshots};
    for (size_t i = 0; i < ARRAY_LEN(flags); i++)
        *flags[i] = DIGIT(2);
    row.stops = DIGIT(2) ? STOPS_NEVER : STOPS_AUTO;
    return row;
}

// The promises that no combination of circumstances may break.
TEST(whatever_the_circumstances)
{
    enum { COMBINATIONS = 6 * 3 * 7 * 4 * 16 << 10, STRIDE = 5 };
    CLEANUP(text_deinit) struct text readings = {0};
    for (unsigned number = 0; number < COMBINATIONS; number += STRIDE) {
        struct row row = row_of_number(number);
        text_clear(&readings);
        struct decision got = play(&row, &readings);
        assert_int_not_equal(got.action, ACTION_READ);
        bool takes_stack = got.action == ACTION_TAKE_RUNNING || got.action == ACTION_READ_BLOCKED ||
                           got.action == ACTION_TAKE_SNAPSHOT;
        assert_false(got.action == ACTION_TAKE_RUNNING && row.stops == STOPS_NEVER &&
                     !row.stops_all);
        // What a filter leaves out is never touched.
        assert_false(takes_stack && row.unwanted_states >> got.next.state & 1);
        // A sleeper whose call can be seen is stopped only by --stop-all, and only harmlessly.
        if (got.action == ACTION_TAKE_RUNNING && !row.hides_calls && !row.is_running)
            assert_true(row.stops_all && row.stop_is_harmless && got.next.state != STATE_DISK);
        // A stack is repeated only if the thread has not run, or its answer is still to come.
        if (got.action == ACTION_REPEAT)
            assert_true(is_asked(row.phase) || (!row.has_run && (row.phase == PHASE_BLOCKED ||
                                                                 row.phase == PHASE_QUEUED)));
        // An open request is never forgotten, nor one made up.
        if (got.next.phase != PHASE_UNSEEN)
            assert_int_equal(is_asked(got.next.phase),
                             is_asked(row.phase) || got.action == ACTION_TAKE_RUNNING);
    }
}

TEST(after_a_blocked_read)
{
    static const struct {
        enum thread_phase phase;
        enum thread_state state;
        bool is_confirmed, stop_would_help;
        enum action action;
        enum thread_phase next_phase;
    } cases[] = {
        {PHASE_UNPROVEN, STATE_SLEEPING, true, false, ACTION_REPEAT, PHASE_BLOCKED},
        {PHASE_UNPROVEN, STATE_SLEEPING, false, false, ACTION_REPEAT, PHASE_UNPROVEN},
        {PHASE_UNPROVEN, STATE_SLEEPING, true, true, ACTION_TAKE_RUNNING, PHASE_ASKED_BLOCKED},
        {PHASE_UNPROVEN, STATE_DISK, true, true, ACTION_REPEAT, PHASE_BLOCKED},
        {PHASE_ASKED, STATE_SLEEPING, true, true, ACTION_REPEAT, PHASE_ASKED_BLOCKED},
        {PHASE_ASKED, STATE_DISK, false, false, ACTION_REPEAT, PHASE_ASKED},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct knowledge known = knowledge_of(cases[i].phase, cases[i].state);
        struct decision got = thread_after_blocked_read(
            &known,
            (struct blocked_evidence){cases[i].is_confirmed, cases[i].stop_would_help, later, 0});
        assert_int_equal(got.action, cases[i].action);
        assert_int_equal(got.next.phase, cases[i].next_phase);
        assert_int_equal(got.next.state, cases[i].state);
        assert_true(proc_schedstat_equal(got.next.schedstat, later));
    }
}

TEST(a_sleeper_that_is_frozen_or_newly_wanted_loses_its_proof)
{
    struct knowledge known = knowledge_of(PHASE_BLOCKED, STATE_SLEEPING);
    const struct proc_stat asleep = {.state = 'S'}, frozen = {.state = 'D'}, woken = {.state = 'R'};
    assert_int_equal(thread_after_stat(&known, &asleep, ALL_STATES).phase, PHASE_BLOCKED);
    assert_int_equal(thread_after_stat(&known, &woken, ALL_STATES).phase, PHASE_BLOCKED);
    assert_int_equal(thread_after_stat(&known, &frozen, ALL_STATES).phase, PHASE_UNPROVEN);
    known.has_stack = false;
    assert_int_equal(thread_after_stat(&known, &asleep, 0).phase, PHASE_BLOCKED);
    assert_int_equal(thread_after_stat(&known, &asleep, ALL_STATES).phase, PHASE_UNPROVEN);
}

// The thread is caught in the same wait whenever it is stopped, which restarts its timeout.
TEST(any_timeout_outlasts_the_stops)
{
    for (int64_t timeout_ns = 5 * NS_PER_MS; timeout_ns < 1000 * NS_PER_S; timeout_ns *= 7) {
        struct restarted_wait wait = {0};
        int64_t time_ns = 0, restarted_ns = 0;
        for (; time_ns - restarted_ns < timeout_ns; time_ns += NS_PER_MS) {
            assert_true(time_ns < 3 * timeout_ns + 10 * NS_PER_MS);
            if (!restarted_wait_spares(&wait, 3, time_ns))
                restarted_wait_note_stop(&wait, (struct restart){.place = 1},
                                         restarted_ns = time_ns);
        }
        assert_true(restarted_wait_spares(&wait, 3, restarted_ns));
        restarted_wait_note_run(&wait, earlier, (struct proc_schedstat){NS_PER_MS, 100, 8});
        assert_false(restarted_wait_spares(&wait, 3, restarted_ns));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_of_the_table),
        cmocka_unit_test(whatever_the_circumstances),
        cmocka_unit_test(after_a_blocked_read),
        cmocka_unit_test(a_sleeper_that_is_frozen_or_newly_wanted_loses_its_proof),
        cmocka_unit_test(any_timeout_outlasts_the_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
