// What the state machine makes of a stop: its answer, or the lack of one.
#include "pmp/sample/after_stop.h"
#include "tests/pmp/sample/knowledge.h"
#include "tests/support/unit.h"

static struct cpu_state cpu_at(uint64_t pc, const char *call, enum call_outcome outcome)
{
    struct cpu_state cpu = {.call.number = syscall_number(call), .outcome = outcome};
    registers_set(&cpu.registers, REGISTER_PC, pc);
    registers_set(&cpu.registers, REGISTER_SP, SP);
    return cpu;
}

TEST(a_prompt_stop_is_all_pmps_doing_and_proves_nothing)
{
    struct knowledge known = knowledge_of(PHASE_ASKED, STATE_RUNNING);
    // Even if it has come straight back to where it last waited, the look stands.
    struct cpu_state cpu = cpu_at(PC, "futex", CALL_FAILED);
    struct stop_evidence seen = {&cpu, .asked_ns = now_ns, .now_ns = now_ns + 20 * NS_PER_US};
    assert_true(stop_wants_schedstat(&known, &seen));
    seen.has_schedstat = true;
    seen.schedstat.times_scheduled = 10;
    struct stop_decision got = thread_after_stop(&known, &seen);
    assert_true(got.has_stack && !got.is_corrected && !got.keeps_schedstat);
    assert_int_equal(got.next.phase, PHASE_UNPROVEN);
    assert_int_equal(got.next.state, STATE_RUNNING);
    assert_int_equal(got.held_since_ns, now_ns);
    assert_int_equal(got.next.held.pc, PC);
    assert_int_equal(got.next.held.times_scheduled, 10);
    assert_int_equal(got.next.schedstat.times_scheduled, earlier.times_scheduled);

    cpu = cpu_at(PC, "futex", CALL_RESUMES);
    assert_false(stop_wants_schedstat(&known, &seen));
}

TEST(a_late_stop_holds_only_from_when_the_thread_got_a_cpu)
{
    struct knowledge known = knowledge_of(PHASE_ASKED, STATE_RUNNING);
    struct cpu_state cpu = cpu_at(PC, "", CALL_NONE);
    struct stop_evidence seen = {&cpu, .asked_ns = now_ns, .now_ns = now_ns + 4 * NS_PER_MS,
                                 .uncounted_ns = NS_PER_MS};
    assert_true(stop_wants_schedstat(&known, &seen));
    seen.has_schedstat = true;
    seen.schedstat = (struct proc_schedstat){6000, earlier.wait_ns + 3 * NS_PER_MS, 8};
    struct stop_decision got = thread_after_stop(&known, &seen);
    assert_int_equal(got.next.phase, PHASE_QUEUED);
    assert_int_equal(got.held_since_ns, now_ns + 3 * NS_PER_MS);

    cpu = cpu_at(PC, "execve", CALL_SUCCEEDED);
    got = thread_after_stop(&known, &seen);
    assert_false(got.has_stack);
    assert_int_equal(got.next.phase, PHASE_UNPROVEN);
}

TEST(after_a_breakpoint_the_last_sample_stands_until_the_thread_has_run)
{
    struct knowledge known = knowledge_of(PHASE_ASKED, STATE_RUNNING);
    struct cpu_state cpu = cpu_at(PC, "", CALL_NONE);
    struct stop_evidence seen = {&cpu, .asked_ns = now_ns, .now_ns = now_ns + 20 * NS_PER_US,
                                 .has_schedstat = true};
    assert_int_equal(thread_after_stop(&known, &seen).next.phase, PHASE_UNPROVEN);
    seen.is_at_breakpoint = true;
    assert_int_equal(thread_after_stop(&known, &seen).next.phase, PHASE_QUEUED);
}

TEST(a_long_call_is_no_hold_but_run_time_that_was_only_counted_late_is)
{
    struct knowledge known = knowledge_of(PHASE_ASKED, STATE_RUNNING);
    struct cpu_state cpu = cpu_at(PC, "mmap", CALL_SUCCEEDED);
    struct stop_evidence seen = {&cpu,
                                 .asked_ns = now_ns,
                                 .now_ns = now_ns + 31 * NS_PER_MS,
                                 .uncounted_ns = 3 * NS_PER_MS,
                                 .has_schedstat = true,
                                 .schedstat = earlier};
    seen.schedstat.run_ns += 2 * NS_PER_MS;
    assert_int_equal(thread_after_stop(&known, &seen).held_since_ns, now_ns);
    seen.schedstat.run_ns += 28 * NS_PER_MS;
    assert_int_equal(thread_after_stop(&known, &seen).held_since_ns, now_ns + 30 * NS_PER_MS);
}

TEST(a_stack_beyond_a_snapshot_is_fetched_only_by_a_stop_in_user_mode)
{
    struct knowledge known = knowledge_of(PHASE_UNPROVEN, STATE_RUNNING);
    assert_int_equal(thread_after_short_snapshot(&known, STOPS_NEVER).action, ACTION_REPEAT);
    struct decision asked = thread_after_short_snapshot(&known, STOPS_AUTO);
    assert_int_equal(asked.action, ACTION_TAKE_RUNNING);
    assert_int_equal(thread_after_short_snapshot(&asked.next, STOPS_AUTO).action, ACTION_REPEAT);
    known.is_disturbed = true;
    assert_int_equal(thread_after_short_snapshot(&known, STOPS_AUTO).action, ACTION_REPEAT);

    // However late it stops, it was not held until then.
    struct cpu_state cpu = cpu_at(PC, "read", CALL_NONE);
    struct stop_decision got = thread_after_stop(
        &asked.next,
        &(struct stop_evidence){.cpu = &cpu, .asked_ns = now_ns, .now_ns = 2 * now_ns});
    assert_int_equal(got.held_since_ns, 2 * now_ns);
    assert_false(got.next.awaits_user_mode);
}

TEST(stop_all_samples_the_instant_of_the_stop)
{
    // NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads
    static const struct {
        enum thread_state at_look;
        uint64_t pc;
        enum call_outcome outcome;
        bool is_group_stop, is_corrected;
        enum thread_state state;
    } cases[] = {
        {STATE_SLEEPING, PC, CALL_RESUMES, false, false, STATE_SLEEPING},
        {STATE_SLEEPING, PC + 100, CALL_NONE, false, true, STATE_RUNNING},
        {STATE_RUNNING, PC + 100, CALL_GIVES_EINTR, false, true, STATE_SLEEPING},
        {STATE_RUNNING, PC - SYSCALL_INSTRUCTION_SIZE, CALL_NONE, false, true, STATE_SLEEPING},
        {STATE_RUNNING, PC + 100, CALL_NONE, true, true, STATE_STOPPED},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct knowledge known = knowledge_of(PHASE_ASKED, cases[i].at_look);
        struct cpu_state cpu = cpu_at(cases[i].pc, "futex", cases[i].outcome);
        struct stop_evidence seen = {&cpu, .is_together = true,
                                     .is_group_stop = cases[i].is_group_stop};
        struct stop_decision got = thread_after_stop(&known, &seen);
        assert_int_equal(got.is_corrected, cases[i].is_corrected);
        assert_int_equal(got.next.state, cases[i].state);
    }
}

TEST(without_an_answer)
{
    static const struct {
        enum thread_phase phase;
        enum thread_state state;
        bool is_refused;
        enum action action;
        enum thread_phase next_phase;
    } cases[] = {
        {PHASE_ASKED, STATE_RUNNING, true, ACTION_REPEAT, PHASE_UNPROVEN},
        {PHASE_ASKED, STATE_SLEEPING, true, ACTION_READ_BLOCKED, PHASE_UNPROVEN},
        {PHASE_ASKED, STATE_SLEEPING, false, ACTION_REPEAT, PHASE_UNPROVEN},
        {PHASE_ASKED_BLOCKED, STATE_SLEEPING, true, ACTION_REPEAT, PHASE_BLOCKED},
        {PHASE_ASKED_BLOCKED, STATE_DISK, false, ACTION_REPEAT, PHASE_UNPROVEN},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct knowledge known = knowledge_of(cases[i].phase, cases[i].state);
        struct decision got = thread_after_no_answer(&known, cases[i].is_refused);
        assert_int_equal(got.action, cases[i].action);
        assert_int_equal(got.next.phase, cases[i].next_phase);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prompt_stop_is_all_pmps_doing_and_proves_nothing),
        cmocka_unit_test(a_late_stop_holds_only_from_when_the_thread_got_a_cpu),
        cmocka_unit_test(after_a_breakpoint_the_last_sample_stands_until_the_thread_has_run),
        cmocka_unit_test(a_long_call_is_no_hold_but_run_time_that_was_only_counted_late_is),
        cmocka_unit_test(a_stack_beyond_a_snapshot_is_fetched_only_by_a_stop_in_user_mode),
        cmocka_unit_test(stop_all_samples_the_instant_of_the_stop),
        cmocka_unit_test(without_an_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
