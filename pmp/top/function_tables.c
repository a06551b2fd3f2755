#include "collapse/analysis/plumbing.h"
#include "collapse/analysis/totals.h"
#include "pmp/top/tables.h"

#include <string.h>

static const char *const activity_names[] = {"running", "waiting"};

// The samples of one activity.
struct charges {
    const struct profile *profile;
    weight_t *weights;           // by stack
    weight_t *parts[PART_COUNT]; // the same for cpu and queued; NULL if there are no parts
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
    for (enum running_part part = PART_CPU; profile->info.has_parts && part < PART_COUNT; part++)
        charges->parts[part] = stack_weights_of_part(profile, part);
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
    for (enum running_part part = 0; part < PART_COUNT; part++)
        free(charges->parts[part]);
}

static weight_t average_threads(const struct profile *profile, weight_t samples)
{
    return profile->info.ticks ? samples / profile->info.ticks : 0;
}

// Which functions a section lists: all, or the callers or callees of the chosen ones.
struct listing {
    struct totals (*list)(const struct profile *profile, const weight_t *weights,
                          const bool *chosen);
    const bool *chosen;
};

static struct totals list_all(const struct profile *profile, const weight_t *weights,
                              const bool *chosen)
{
    (void)chosen;
    return totals_compute(profile, weights);
}

static weight_t sorted_weight(const struct function_total *function, struct function_order order)
{
    return order.by_total ? function->total : function->self;
}

// Each function's sorted weight in one part, by name id. The caller frees the array.
static weight_t *weigh_part(const struct charges *charges, struct listing listing,
                            struct function_order order, enum running_part part)
{
    weight_t *by_name = mem_zeroed(strings_count(&charges->profile->strings), sizeof(*by_name));
    if (!charges->parts[part])
        return by_name;
    CLEANUP(totals_deinit)
    struct totals totals = listing.list(charges->profile, charges->parts[part], listing.chosen);
    vec_each(function, &totals.functions)
        by_name[function->name_id] = sorted_weight(function, order);
    return by_name;
}

struct ranked {
    weight_t weight;
    const struct function_total *function; // equal weights keep the order of these
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return COMPARE(b->weight, a->weight) ?: COMPARE(a->function, b->function);
}

static void fill(struct section *section, const struct charges *charges, struct listing listing,
                 struct function_order order)
{
    const struct profile *profile = charges->profile;
    static const char *const headings[][2] = {
        {" SELF*   TOTAL  THREADS  ", "  SELF  TOTAL*  THREADS  "},
        {" SELF*   TOTAL    TASKS  ", "  SELF  TOTAL*    TASKS  "}};
    section->heading = headings[profile_has_tasks(profile)][order.by_total];
    if (charges->parts[PART_CPU])
        section->parts_heading = order.by_queued ? "   CPU  QUEUED*  " : "  CPU*   QUEUED  ";
    section->name_heading = "FUNCTION";

    CLEANUP(totals_deinit)
    struct totals totals = listing.list(profile, charges->weights, listing.chosen);
    (order.by_total ? totals_sort_by_total : totals_sort_by_self)(&totals);
    CLEANUP(free_ptr) weight_t *cpu = weigh_part(charges, listing, order, PART_CPU);
    CLEANUP(free_ptr) weight_t *queued = weigh_part(charges, listing, order, PART_QUEUED);
    CLEANUP(vec_deinit) VEC(struct ranked) ranking = {0};
    vec_each(function, &totals.functions)
        vec_push(&ranking,
                 (struct ranked){(order.by_queued ? queued : cpu)[function->name_id], function});
    vec_sort(&ranking, compare_ranked);

    vec_each(ranked, &ranking) {
        const struct function_total *function = ranked->function;
        weight_t average = average_threads(profile, sorted_weight(function, order));
        struct row row = {
            .cells =
                mem_printf("%5.1Lf%%  %5.1Lf%%  %7.*Lf  ", 100 * function->self / charges->total,
                           100 * function->total / charges->total, average < 9999 ? 2 : 0, average),
            .name = mem_strdup(function->name),
            .cpu = (double)average_threads(profile, cpu[function->name_id]),
            .queued = (double)average_threads(profile, queued[function->name_id]),
        };
        text_printf(&row.remark, "%s", text_str(&charges->remarks[function->name_id]));
        vec_push(&section->rows, row);
    }
}

struct sheet table_of_functions(const struct profile *profile, struct function_order order)
{
    static const char *const titles[] = {"Running", "Waiting"};
    struct sheet sheet = {0};
    for (enum activity activity = ACTIVITY_RUNNING; activity <= ACTIVITY_WAITING; activity++) {
        CLEANUP(charges_deinit) struct charges charges = charges_of(profile, activity);
        struct section *section = &sheet.sections[activity];
        text_printf(&section->title, "%s: %.0Lf sample%s, %.2Lf %ss on average", titles[activity],
                    charges.total, plural((uint64_t)charges.total),
                    average_threads(profile, charges.total), profile_thread_noun(profile));
        if (charges.parts[PART_QUEUED]) {
            weight_t queued = profile_weigh_part(profile, STATE_RUNNING, PART_QUEUED);
            text_printf(&section->title, ", %.2Lf queued", average_threads(profile, queued));
        }
        fill(section, &charges, (struct listing){list_all, NULL}, order);
    }
    return sheet;
}

struct sheet table_of_calls(const struct profile *profile, enum activity activity,
                            const char *function, struct function_order order)
{
    CLEANUP(charges_deinit) struct charges charges = charges_of(profile, activity);
    CLEANUP(free_ptr) bool *chosen = mem_zeroed(strings_count(&profile->strings), sizeof(bool));
    for (string_id id = 1; id < strings_count(&profile->strings); id++)
        chosen[id] = strcmp(profile_text(profile, id), function) == 0;

    struct sheet sheet = {0};
    struct section *callers = &sheet.sections[0], *callees = &sheet.sections[1];
    text_printf(&callers->title, "Callers, while %s, of %s", activity_names[activity], function);
    fill(callers, &charges, (struct listing){totals_of_callers, chosen}, order);
    text_printf(&callees->title, "Callees");
    fill(callees, &charges, (struct listing){totals_of_callees, chosen}, order);
    return sheet;
}
