#include "pmp/cli/summary.h"

#include "collapse/analysis/label.h"
#include "collapse/base/json_writer.h"
#include "pmp/arch/machine.h"
#include "pmp/cli/print.h"
#include "pmp/trace/perf_rights.h"

#include <inttypes.h>
#include <math.h>

static void count_samples(struct summary *summary, const struct profile *profile)
{
    CLEANUP(free_ptr) bool *is_truncated = mem_zeroed(profile->stacks.len, sizeof(bool));
    for (stack_id id = 1; id < profile->stacks.len; id++) {
        const struct frame *frame = profile_leaf(profile, id);
        is_truncated[id] = is_truncated[profile_parent(profile, id)] ||
                           (frame->kind == FRAME_LABEL &&
                            strcmp(profile_text(profile, frame->name), FRAME_NAME_TRUNCATED) == 0);
    }
    summary->threads_share_a_name = true;
    vec_each(thread, &profile->threads) {
        summary->threads_share_a_name &= thread->key.name == profile->threads.data[0].key.name;
        vec_each(run, &thread->runs) {
            summary->samples += (uint64_t)run->weight;
            summary->by_state[run->state] += (uint64_t)run->weight;
            summary->by_part[run->part] += run->state == STATE_RUNNING ? (uint64_t)run->weight : 0;
            summary->truncated += is_truncated[run->stack] ? (uint64_t)run->weight : 0;
        }
    }
}

void summary_add(struct summary *summary, const struct chunk *period)
{
    counts_add(&summary->counts, &period->counts);
    summary->duration_ns += period->end_ns - period->start_ns;
    summary->filtered += (uint64_t)period->profile->info.filtered;
    count_samples(summary, period->profile);
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static double achieved_rate(const struct summary *summary)
{
    return summary->duration_ns ? (double)summary->counts.ticks * 1e9 / (double)summary->duration_ns
                                : 0;
}

static void describe_ways(struct text *line, const struct counts *counts, enum stops stops)
{
    const char *refusal = stops == STOPS_AUTO && counts->hold.count ? perf_rights_refusal() : NULL;
    if (counts->events[SAMPLING_SNAPSHOT])
        text_printf(line, "; read by snapshots");
    if (counts->hold.count)
        text_printf(line, "; threads were held %.0f us per stop (p99 %.0f us)",
                    histogram_percentile_us(&counts->hold, 0.5),
                    histogram_percentile_us(&counts->hold, 0.99));
    else
        text_printf(line, "; no thread was stopped");
    if (refusal)
        text_printf(line, ", as %s", refusal);
    uint64_t disturbed = counts->events[SAMPLING_DISTURBANCE];
    if (disturbed)
        text_printf(line, "; stops cut short %s%" PRIu64 " call%s",
                    MACHINE_FORGETS_CALL ? "up to " : "", disturbed, plural(disturbed));
}

// A share that is neither none nor all never reads as 0% or 100%.
static void append_share(struct text *line, const char *before, uint64_t count, uint64_t whole,
                         const char *name)
{
    double share = percent(count, whole);
    text_printf(line, "%s%.*f%% %s", before, share < 0.95 || (share > 99.05 && share < 100), share,
                name);
}

static void describe_parts(struct text *line, const struct summary *summary)
{
    static const char *const names[PART_COUNT] = {"unknown", "on a CPU", "queued"};
    static const enum running_part order[] = {PART_CPU, PART_QUEUED, PART_UNKNOWN};
    uint64_t running = summary->by_state[STATE_RUNNING];
    if (summary->by_part[PART_UNKNOWN] == running)
        return;
    const char *before = "; running was ";
    for (size_t i = 0; i < ARRAY_LEN(order); i++) {
        if (!summary->by_part[order[i]])
            continue;
        append_share(line, before, summary->by_part[order[i]], running, names[order[i]]);
        before = ", ";
    }
}

static void print_totals(const struct summary *summary, const struct options *options)
{
    const struct counts *counts = &summary->counts;
    CLEANUP(text_deinit) struct text line = {0};
    uint64_t threads = summary->samples ? counts->new_threads : 0;
    text_printf(&line,
                "%" PRIu64 " sample%s from %" PRIu64 " %s%s in %.1f s (%" PRIu64
                " tick%s at %.1f Hz, %" PRIu64 " missed)",
                summary->samples, plural(summary->samples), threads,
                options->tasks ? "task" : "thread", plural(threads),
                (double)summary->duration_ns / 1e9, counts->ticks, plural(counts->ticks),
                achieved_rate(summary), counts->missed_ticks);
    if (summary->filtered)
        text_printf(&line, "; %" PRIu64 " filtered", summary->filtered);
    if (counts->lost)
        text_printf(&line, "; %" PRIu64 " lost", counts->lost);
    if (counts->lost && counts->lost == counts->lost_beside_calls)
        text_printf(&line, " while a call such as fork kept pmp waiting");
    print_message("%s", line.data);
    if (!summary->samples)
        return;

    text_clear(&line);
    for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++)
        if (summary->by_state[state])
            append_share(&line, line.len ? ", " : "", summary->by_state[state], summary->samples,
                         thread_state_name(state));
    describe_parts(&line, summary);
    describe_ways(&line, counts, options->stops);
    print_message("%s", line.data);
}

static void list_wanted(struct text *text, const struct selection *selection)
{
    for (enum running_part part = PART_CPU; part < PART_COUNT; part++)
        if (selection->parts & 1u << part)
            text_printf(text, "%s%s", text->len ? "," : "", running_part_name(part));
    for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++)
        if (selection->states & 1u << state)
            text_printf(text, "%s%s", text->len ? "," : "", thread_state_name(state));
}

// Running is told by its parts only to someone who asked for one.
static void list_dropped(struct text *text, const struct counts *counts, bool by_parts)
{
    static const char *const names[PART_COUNT] = {"running with no known part", "on a CPU",
                                                  "queued"};
    for (enum running_part part = 0; by_parts && part < PART_COUNT; part++)
        if (counts->filtered_by_part[part])
            text_printf(text, "%s%s", text->len ? " or " : "", names[part]);
    for (enum thread_state state = by_parts ? STATE_SLEEPING : STATE_RUNNING; state < STATE_COUNT;
         state++)
        if (counts->filtered_by_state[state])
            text_printf(text, "%s%s", text->len ? " or " : "", thread_state_name(state));
}

// The running samples that --state cpu or queued dropped, though they may have been just that.
static uint64_t dropped_as_unknown(const struct summary *summary, const struct options *options)
{
    return options->selection.parts ? summary->counts.filtered_by_part[PART_UNKNOWN] : 0;
}

static void explain_emptiness(const struct summary *summary, const struct options *options)
{
    const struct counts *counts = &summary->counts;
    uint64_t by_state = counts_filtered(counts) - counts->filtered_by_thread;
    CLEANUP(text_deinit) struct text seen = {0};
    CLEANUP(text_deinit) struct text wanted = {0};
    list_dropped(&seen, counts, options->selection.parts);
    list_wanted(&wanted, &options->selection);

    if (counts->samples)
        print_message("0 samples: --focus, --ignore or --time dropped all %" PRIu64,
                      counts->samples);
    else if (counts->lost)
        print_message("0 samples: the threads could not be read");
    else if (by_state)
        print_message("0 samples: all %" PRIu64 " were %s, and --state %s dropped them", by_state,
                      text_str(&seen), text_str(&wanted));
    else if (counts->filtered_by_thread && options->tasks)
        print_message("0 samples: no task matched --thread or --tid; pmp dump lists them");
    else if (counts->filtered_by_thread)
        print_message("0 samples: no thread matched --thread or --tid; 'ps -L -p PID' lists them");
    else if (counts->ends_stuck)
        print_message("0 samples: the first tick never ended");
    else if (counts->ticks && options->tasks)
        print_message("0 samples: there were no goroutines, Erlang processes or asyncio tasks; "
                      "without --tasks, pmp samples the threads");
    else if (!counts->ticks && counts->missed_ticks)
        print_message("0 samples: every tick was missed, since pmp was short of CPU or was "
                      "suspended; record for longer");
    else
        print_message("0 samples: it was over before the first tick; raise the rate with -F, or "
                      "record for longer");
}

static void explain_truncation(const struct summary *summary, bool has_tasks)
{
    static const char *const causes[STACK_END_COUNT] = {
        [STACK_TOO_DEEP] = "they are deeper than --max-depth; raise it",
        [STACK_NO_UNWIND_INFO] =
            "the code just after [truncated] has no unwind tables and no frame "
            "pointers, or was just switching stacks, as a throw does; if it is native, install its "
            "debug file",
        [STACK_UNREADABLE] = "the stack leads to memory that cannot be read; --stop-all may help",
        [STACK_NEEDS_REGISTERS] =
            !HAS_LINK_REGISTER
                ? "those threads wait for a page, or in a call that a stop would disturb, and only "
                  "a stop would show their callers; the frames shown are right"
                : "those threads wait where only a stop would show their callers, and could not be "
                  "stopped or would have been disturbed; the frames shown are right",
        [STACK_MISSED] = "those threads were starting, exiting, woke too soon to be read or ran "
                         "beside a large fork; their "
                         "counts and states are right",
        [STACK_BEYOND_SNAPSHOT] = "they go on beyond the 62 KiB that a snapshot holds; the frames "
                                  "shown are right, and --stops running gives the rest",
        [STACK_SPARED] = "those under " FRAME_NAME_NOT_STOPPED " needed a stop, which could have "
                         "harmed the program or was not allowed; where pmp may use perf events, as "
                         "with sudo, it needs none",
        [STACK_NEEDS_STILLNESS] =
            "those under " FRAME_NAME_NOT_STOPPED " lack frames of the language, which can be read "
            "only while the thread is still; --stops running gives them",
        [STACK_FAILED_CHECK] = "they have only native frames, since the language's own failed a "
                               "check; this may be an unusual build of it",
    };
    const uint64_t *by_end = summary->counts.by_end;
    enum stack_end commonest = STACK_TOO_DEEP;
    for (enum stack_end end = commonest; end < STACK_END_COUNT; end++)
        commonest = by_end[end] > by_end[commonest] ? end : commonest;
    const char *cause = has_tasks && commonest == STACK_MISSED
                            ? "those tasks ran too briefly for their threads to be read; their "
                              "counts and states are right"
                            : causes[commonest];
    print_message("%.0f%% of the stacks are truncated: %s",
                  percent(summary->truncated, summary->samples), cause);
}

static bool is_often_queued(const struct summary *summary)
{
    enum { MUCH_PERCENT = 25, FEWEST_SAMPLES = 20 };
    uint64_t queued = summary->by_part[PART_QUEUED];
    return queued >= FEWEST_SAMPLES &&
           percent(queued, summary->by_state[STATE_RUNNING]) >= MUCH_PERCENT;
}

static void print_hints(const struct summary *summary, const struct options *options)
{
    const struct counts *counts = &summary->counts;
    if (!options->selection.parts && is_often_queued(summary))
        print_message(
            "much of the running time was spent queued for a CPU; --state cpu leaves that out");
    if (!selection_chooses_states(&options->selection) && !options->selection.focus.len &&
        percent(summary->by_state[STATE_RUNNING], summary->samples) < 10)
        print_message(summary->by_state[STATE_RUNNING]
                          ? "nearly all of this is waiting; --state running shows the CPU's share"
                          : "all of this is waiting, so --state running would show nothing; if the "
                            "process hangs, try pmp dump");
    if ((options->labels & (LABEL_THREAD | LABEL_TID)) == LABEL_THREAD &&
        summary->threads_share_a_name && counts->new_threads > 1)
        print_message("all %" PRIu64 " %ss share one name; --show tid tells them apart",
                      counts->new_threads, options->tasks ? "task" : "thread");
}

enum { MANY_PERCENT = 5 };

static void explain_missed_ticks(const struct summary *summary, const struct options *options)
{
    enum { FEWEST_MISSED = 3 };
    const struct counts *counts = &summary->counts;
    uint64_t due = counts->ticks + counts->missed_ticks;
    double missed = percent(counts->missed_ticks, due);
    // A stuck sampler and a recording without a tick have messages of their own.
    if (missed <= MANY_PERCENT || counts->missed_ticks < FEWEST_MISSED || counts->ends_stuck ||
        !counts->ticks)
        return;
    const char *last_remedy = options->stops == STOPS_ALL ? ", or leave out --stop-all" : "";
    double missed_ns = (double)summary->duration_ns * missed / 100;
    double longest_ms = (double)counts->longest_tick_ns / 1e6;
    bool has_few_ticks = counts->longest_tick_ns > summary->duration_ns / 4;
    if ((double)counts->overrun_ns > missed_ns / 2)
        print_message("%.0f%% of the ticks were missed: reading every %s once took up to %.*f "
                      "ms; %s%s",
                      missed, options->tasks ? "task" : "thread", longest_ms < 10, longest_ms,
                      has_few_ticks ? "record for longer" : "lower -F", last_remedy);
    else
        print_message("%.0f%% of the ticks were missed: pmp was short of CPU, was suspended, or "
                      "spared the target; lower -F%s",
                      missed, last_remedy);
}

void summary_print(const struct summary *summary, const struct options *options)
{
    if (!options->quiet)
        print_totals(summary, options);
    explain_missed_ticks(summary, options);
    uint64_t unknown = dropped_as_unknown(summary, options);
    if (unknown)
        print_message(
            "--state dropped running samples that are not known to be cpu or queued (%" PRIu64
            "); --state running keeps them",
            unknown);
    if (!summary->samples) {
        explain_emptiness(summary, options);
        return;
    }
    if (percent(summary->truncated, summary->samples) > MANY_PERCENT)
        explain_truncation(summary, options->tasks);
    if (!options->quiet)
        print_hints(summary, options);
}

static void put_histogram(struct json_writer *json, const char *key,
                          const struct histogram *histogram)
{
    static const struct {
        const char *key;
        double fraction;
    } points[] = {{"p50", 0.5}, {"p99", 0.99}, {"max", 1}};
    json_begin_object(json, key);
    for (size_t i = 0; i < ARRAY_LEN(points); i++)
        json_put_number(json, points[i].key,
                        roundl(histogram_percentile_us(histogram, points[i].fraction) * 10) / 10);
    json_end_object(json);
}

struct error *summary_write_json(FILE *out, const void *context)
{
    const struct summary *summary = context;
    const struct counts *counts = &summary->counts;
    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    json_put_number(&json, "samples", summary->samples);
    json_put_number(&json, "filtered", summary->filtered);
    json_put_number(&json, "lost", counts->lost);
    json_put_number(&json, "lost_beside_calls", counts->lost_beside_calls);
    json_put_number(&json, "truncated", summary->truncated);
    json_put_number(&json, "running", summary->by_state[STATE_RUNNING]);
    json_put_number(&json, "cpu", summary->by_part[PART_CPU]);
    json_put_number(&json, "queued", summary->by_part[PART_QUEUED]);
    json_put_number(&json, "filtered_unknown_part", counts->filtered_by_part[PART_UNKNOWN]);
    json_put_number(&json, "ticks", counts->ticks);
    json_put_number(&json, "missed_ticks", counts->missed_ticks);
    json_put_number(&json, "threads", summary->samples ? counts->new_threads : 0);
    json_put_number(&json, "stops", counts->hold.count);
    json_put_number(&json, "snapshots", counts->events[SAMPLING_SNAPSHOT]);
    json_put_number(&json, "disturbed", counts->events[SAMPLING_DISTURBANCE]);
    json_put_number(&json, "duration_s", summary->duration_ns / 1e9L);
    json_put_number(&json, "rate_hz", roundl(achieved_rate(summary) * 1000) / 1000);
    json_put_number(&json, "held_s", counts->hold.total_ns / 1e9L);
    put_histogram(&json, "hold_us", &counts->hold);
    put_histogram(&json, "late_us", &counts->late);
    json_end_object(&json);
    fputc('\n', out);
    return NULL;
}
