// Any profile survives the Firefox format field for field, and the others stack for stack.
#include "collapse/analysis/label.h"
#include "collapse/base/text.h"
#include "collapse/format/load.h"
#include "tests/support/unit.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

static uint64_t random_state;

static uint64_t below(uint64_t limit)
{
    return hash_u64(++random_state) % limit;
}

static string_id any_string(struct profile *profile)
{
    static const char *const texts[] = {"main",        "a<b> \"c\"",   "\\",
                                        "caf\xc3\xa9", "libx.so+0x10", "/p/q"};
    return profile_string(profile, texts[below(ARRAY_LEN(texts))]);
}

static stack_id any_stack(struct profile *profile)
{
    stack_id stack = below(profile->stacks.len);
    for (uint64_t more = below(3); more; more--) {
        struct module module = {any_string(profile), any_string(profile), any_string(profile), 0};
        struct frame frame = {.name = any_string(profile),
                              .file = below(2) ? any_string(profile) : 0,
                              .line = below(2) ? UINT32_MAX - below(3) : 0,
                              .module = below(2) ? profile_module(profile, module) : 0,
                              .inline_depth = below(3),
                              .kind = below(FRAME_KERNEL + 1),
                              .has_address = below(2)};
        frame.address = frame.has_address ? 1 - below(3) : 0;
        stack = profile_stack(profile, stack, profile_frame(profile, frame));
    }
    return stack;
}

static awaited_id any_awaited(struct profile *profile)
{
    struct awaited awaited;
    memset(&awaited, 0, sizeof(awaited));
    awaited.kind = AWAITS_OTHER + below(AWAITED_KIND_COUNT - AWAITS_OTHER);
    awaited.noun = any_string(profile);
    awaited.object = below(2) ? any_string(profile) : 0;
    awaited.address = 1 - below(3);
    awaited.holder_pid = below(3);
    awaited.holder_tid = awaited.holder_pid ? below(3) : 0;
    awaited.holder_name = awaited.holder_pid ? any_string(profile) : 0;
    awaited.is_inferred = below(2);
    return profile_awaited(profile, awaited);
}

// Only the Firefox format is to keep fractions, tasks and what is awaited.
static struct profile *any_profile(bool is_for_any_format)
{
    struct profile *profile = profile_create();
    profile->info = (struct profile_info){
        .unit = below(2) ? profile->info.unit : profile_string(profile, "bytes"),
        .command = any_string(profile),
        .start_unix_ns = below(INT64_MAX),
        .duration_ns = below(INT64_MAX / 8),
        .interval_ns = below(1000000000),
        .has_times = below(2),
        .has_states = below(2),
        .has_cpu = below(2),
        .has_waits = below(2),
        .has_holders = below(2),
        .over_ns = below(2) * below(1ULL << 54),
        .ticks = below(UINT64_MAX),
        .missed_ticks = below(99),
        .lost = below(99),
        .filtered = below(99) / 7.0L,
    };
    profile->info.has_parts = profile->info.has_states && below(2);
    enum thread_kind kind = is_for_any_format || below(2) ? THREAD_OF_KERNEL : THREAD_IS_TASK;
    for (int32_t tid = below(5); tid > 0; tid--) {
        struct thread_key key = {tid, below(3), kind, any_string(profile), any_string(profile)};
        thread_id thread = profile_thread(profile, key);
        profile->threads.data[thread].parent = below(3);
        struct run run = {0};
        for (uint64_t runs = 1 + below(40); runs; runs--) {
            run.weight = (1 + below(below(2) ? 20 : 1ULL << 54)) / (is_for_any_format ? 1 : 3.0L);
            run.start_ns = run.end_ns + below(2) * below(1ULL << 54);
            run.end_ns = run.start_ns + 1 + below(1000000007);
            run.cpu_ns = below(1000000007);
            run.stack = any_stack(profile);
            run.wait = any_stack(profile);
            run.state = below(STATE_COUNT);
            bool has_part = profile->info.has_parts && run.state == STATE_RUNNING;
            run.part = has_part ? below(PART_COUNT) : PART_UNKNOWN;
            run.awaited = is_for_any_format || below(2) ? 0 : any_awaited(profile);
            run.command = below(2) ? any_string(profile) : 0;
            run.wakes = profile->info.has_holders ? below(2) : 0;
            profile_add_run(profile, thread, run);
        }
    }
    return profile;
}

static struct profile *through(const char *format, const struct profile *profile)
{
    FILE *file = fdopen(memfd_create("profile", 0), "w");
    assert_null(format_by_name(format)->write(profile, file, NULL));
    rewind(file);
    CLEANUP(input_destroy_at_exit) struct input *input = input_create(dup(fileno(file)));
    fclose(file);
    struct profile *read = NULL;
    assert_null(profile_load(input, "-", (struct read_options){.wants_times = true}, NULL, &read));
    return read;
}

static void describe_stack(struct text *out, const struct profile *profile, stack_id stack)
{
    for (; stack; stack = profile_parent(profile, stack)) {
        const struct frame *frame = profile_leaf(profile, stack);
        const struct module *module = &profile->modules.data[frame->module];
        text_printf(out, "(%s|%s|%u|%u|%u|%u|%lx|%s|%s|%s)", profile_text(profile, frame->name),
                    profile_text(profile, frame->file), frame->line, frame->inline_depth,
                    frame->kind, frame->has_address, frame->address,
                    profile_text(profile, module->name), profile_text(profile, module->path),
                    profile_text(profile, module->build_id));
    }
    text_printf(out, "\n");
}

static void describe_awaited(struct text *out, const struct profile *profile,
                             const struct awaited *awaited)
{
    text_printf(out, "(%d|%s|%s|%lx|%d|%d|%s|%d)", awaited->kind,
                profile_text(profile, awaited->noun), profile_text(profile, awaited->object),
                awaited->address, awaited->holder_pid, awaited->holder_tid,
                profile_text(profile, awaited->holder_name), awaited->is_inferred);
}

static char *describe(const struct profile *profile)
{
    struct text out = {0};
    struct profile_info info = profile->info;
    text_printf(&out, "%s|%s %ld %ld %ld %d%d%d%d%d%d %ld %lu %lu %lu %La\n",
                profile_text(profile, info.unit), profile_text(profile, info.command),
                info.start_unix_ns, info.duration_ns, info.interval_ns, info.has_times,
                info.has_states, info.has_parts, info.has_cpu, info.has_waits, info.has_holders,
                info.over_ns, info.ticks, info.missed_ticks, info.lost, info.filtered);
    vec_each(thread, &profile->threads) {
        struct thread_key key = thread->key;
        text_printf(&out, "%d %" PRId64 " %d %d %s|%s\n", key.pid, key.tid, key.kind,
                    thread->parent, profile_text(profile, key.process_name),
                    profile_text(profile, key.name));
        vec_each(run, &thread->runs) {
            text_printf(&out, "%La %ld %ld %ld %d %d %u %s ", run->weight, run->start_ns,
                        run->end_ns, run->cpu_ns, run->state, run->part, run->wakes,
                        profile_text(profile, run->command));
            describe_awaited(&out, profile, run_awaited(profile, run));
            describe_stack(&out, profile, run->stack);
            describe_stack(&out, profile, run->wait);
        }
    }
    return out.data;
}

static char *fold(const struct profile *profile, unsigned labels)
{
    CLEANUP(profile_destroy_at_exit) struct profile *labelled = profile_label(profile, labels);
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    assert_null(folded_write(labelled, file, NULL));
    fclose(file);
    return text;
}

TEST(firefox_keeps_every_field)
{
    for (int round = 0; round < 100; round++) {
        CLEANUP(profile_destroy_at_exit) struct profile *profile = any_profile(round % 2);
        CLEANUP(profile_destroy_at_exit) struct profile *read = through("firefox", profile);
        CLEANUP(free_ptr) char *expected = describe(profile);
        CLEANUP(free_ptr) char *found = describe(read);
        assert_string_equal(found, expected);
    }
}

TEST(each_format_keeps_stacks_counts_and_what_else_it_claims)
{
    static const struct {
        const char *name;
        unsigned labels;
    } claims[] = {
        {"folded", 0},
        {"speedscope", LABEL_PID | LABEL_TID},
        {"pprof", LABEL_PID | LABEL_TID | LABEL_WAIT | LABEL_STATE | LABEL_LINE},
    };
    for (size_t round = 0; round < 150; round++) {
        size_t i = round % ARRAY_LEN(claims);
        CLEANUP(profile_destroy_at_exit) struct profile *profile = any_profile(true);
        CLEANUP(profile_destroy_at_exit) struct profile *read = through(claims[i].name, profile);
        CLEANUP(free_ptr) char *expected = fold(profile, claims[i].labels);
        CLEANUP(free_ptr) char *found = fold(read, claims[i].labels);
        assert_string_equal(found, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(firefox_keeps_every_field),
        cmocka_unit_test(each_format_keeps_stacks_counts_and_what_else_it_claims),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
