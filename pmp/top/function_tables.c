#include "collapse/analysis/plumbing.h"
#include "collapse/analysis/totals.h"
#include "pmp/top/tables.h"

#include <string.h>

static const char *const activity_names[] = {"running", "waiting"};

// The samples of one activity.
struct charges {
    const struct profile *profile;
    weight_t *weights; // by stack
    weight_t total;
    struct text *remarks; // by a function's name
};

static bool append_syscall(const struct profile *profile, const struct run *run, struct text *out)
{
    for (stack_id at = run->wait; at; at = profile_parent(profile, at)) {
        if (profile_leaf(profile, at)->kind != FRAME_SYSCALL)
            continue;
        const char *label = profile_text(profile, profile_leaf(profile, at)->name);
        label += *label == '[';
        text_append(out, label, strcspn(label, "]"));
        return true;
    }
    return false;
}

void remark_on_wait(const struct profile *profile, const struct run *run, struct text *remark)
{
    CLEANUP(text_deinit) struct text call = {0};
    if (!append_syscall(profile, run, &call))
        return;
    for (const char *at = text_str(remark); (at = strchr(at, ' ')); at++)
        if (text_starts_with(at + 1, call.data) && strchr(",", at[1 + call.len]))
            return;
    text_printf(remark, "%s %s", remark->len ? "," : "in", call.data);
}

static void charge_waits(struct charges *charges)
{
    const struct profile *profile = charges->profile;
    CLEANUP(free_ptr) stack_id *outside = stacks_outside_plumbing(profile);
    charges->weights = mem_zeroed(profile->stacks.len, sizeof(weight_t));
    vec_each(thread, &profile->threads) {
        vec_each(run, &thread->runs) {
            if (run->state == STATE_RUNNING)
                continue;
            stack_id stack = outside[run->stack];
            charges->weights[stack] += run->weight;
            remark_on_wait(profile, run, &charges->remarks[profile_leaf(profile, stack)->name]);
        }
    }
}

static void charge_work(struct charges *charges)
{
    const struct profile *profile = charges->profile;
    charges->weights = stack_weights(profile, STATES_RUNNING);
    vec_each(frame, &profile->frames)
        if (frame->kind == FRAME_CODE && !charges->remarks[frame->name].len)
            text_printf(&charges->remarks[frame->name], "%s",
                        profile_text(profile, profile->modules.data[frame->module].name));
}

static struct charges charges_of(const struct profile *profile, enum activity activity)
{
    struct charges charges = {
        .profile = profile,
        .remarks = mem_zeroed(strings_count(&profile->strings), sizeof(struct text)),
    };
    (activity == ACTIVITY_RUNNING ? charge_work : charge_waits)(&charges);
    for (stack_id id = 0; id < profile->stacks.len; id++)
        charges.total += charges.weights[id];
    return charges;
}

static void charges_deinit(struct charges *charges)
{
    for (size_t i = 0; i < strings_count(&charges->profile->strings); i++)
        text_deinit(&charges->remarks[i]);
    free(charges->remarks);
    free(charges->weights);
}

static weight_t average_threads(const struct profile *profile, weight_t samples)
{
    return profile->info.ticks ? samples / profile->info.ticks : 0;
}

// Takes over `totals`.
static void fill(struct section *section, const struct charges *charges, struct totals totals,
                 enum function_order order)
{
    section->heading = order == BY_SELF ? " SELF*   TOTAL  THREADS  FUNCTION"
                                        : "  SELF  TOTAL*  THREADS  FUNCTION";
    (order == BY_SELF ? totals_sort_by_self : totals_sort_by_total)(&totals);
    vec_each(function, &totals.functions) {
        weight_t sorted_by = order == BY_SELF ? function->self : function->total;
        struct row row = {
            .cells =
                mem_printf("%5.1Lf%%  %5.1Lf%%  %7.2Lf  ", 100 * function->self / charges->total,
                           100 * function->total / charges->total,
                           average_threads(charges->profile, sorted_by)),
            .name = mem_strdup(function->name),
        };
        text_printf(&row.remark, "%s", text_str(&charges->remarks[function->name_id]));
        vec_push(&section->rows, row);
    }
    totals_deinit(&totals);
}

struct sheet table_of_functions(const struct profile *profile, enum function_order order)
{
    static const char *const titles[] = {"Running", "Waiting"};
    struct sheet sheet = {0};
    for (enum activity activity = ACTIVITY_RUNNING; activity <= ACTIVITY_WAITING; activity++) {
        CLEANUP(charges_deinit) struct charges charges = charges_of(profile, activity);
        struct section *section = &sheet.sections[activity];
        text_printf(&section->title, "%s: %.0Lf sample%s, %.2Lf threads on average",
                    titles[activity], charges.total, plural((uint64_t)charges.total),
                    average_threads(profile, charges.total));
        fill(section, &charges, totals_compute(profile, charges.weights), order);
    }
    return sheet;
}

struct sheet table_of_calls(const struct profile *profile, enum activity activity,
                            const char *function, enum function_order order)
{
    CLEANUP(charges_deinit) struct charges charges = charges_of(profile, activity);
    CLEANUP(free_ptr) bool *chosen = mem_zeroed(strings_count(&profile->strings), sizeof(bool));
    for (string_id id = 1; id < strings_count(&profile->strings); id++)
        chosen[id] = strcmp(profile_text(profile, id), function) == 0;

    struct sheet sheet = {0};
    struct section *callers = &sheet.sections[0], *callees = &sheet.sections[1];
    text_printf(&callers->title, "Callers, while %s, of %s", activity_names[activity], function);
    fill(callers, &charges, totals_of_callers(profile, charges.weights, chosen), order);
    text_printf(&callees->title, "Callees");
    fill(callees, &charges, totals_of_callees(profile, charges.weights, chosen), order);
    return sheet;
}
