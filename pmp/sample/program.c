#include "pmp/sample/program.h"

#include "collapse/base/clock.h"

#include <sys/resource.h>

// Less than it takes to unload one library and load another.
static const int64_t trusted_ns = 100 * NS_PER_US;

void program_deinit(struct program *program)
{
    text_deinit(&program->command);
    languages_deinit(&program->languages);
    address_space_deinit(&program->space);
}

bool program_is_new(const struct program *program, int64_t now_ns)
{
    const int64_t youth_ns = 100 * NS_PER_MS;
    return now_ns - program->space.program_seen_ns < youth_ns;
}

bool program_is_young(const struct program *program, int64_t now_ns)
{
    return !program->checked_ns || program_is_new(program, now_ns);
}

static long own_sleeps(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

enum space_change program_check(struct program *program, const struct target *target,
                                int64_t as_of_ns)
{
    if (as_of_ns - program->checked_ns < trusted_ns)
        return SPACE_SAME;
    long sleeps_before = own_sleeps();
    program->checked_ns = clock_now_ns();
    enum space_change change = address_space_check(&program->space, target);
    int64_t done_ns = clock_now_ns();
    if (done_ns - program->checked_ns >= trusted_ns)
        program->slow_check =
            (struct slow_check){program->checked_ns, done_ns, own_sleeps() - sleeps_before};
    return change;
}

bool program_check_covers(const struct program *program, int64_t since_ns)
{
    return program->checked_ns - since_ns < trusted_ns && program->slow_check.until_ns < since_ns;
}

void program_update(struct program *program, const struct target *target, enum space_change change)
{
    address_space_update(&program->space, target, change);
    if (change == SPACE_OTHER_PROGRAM)
        program->hides_calls = false;
    if (!program->space.start.random_addr)
        program_doubt(program);
}

void program_doubt(struct program *program)
{
    program->checked_ns = 0;
}

void program_read_tables(struct program *program, struct unwinder *unwinder)
{
    if (program->tables_read_for_ns != program->space.read_ns)
        unwinder_prepare(unwinder, &program->space);
    program->tables_read_for_ns = program->space.read_ns;
}
