#include "collapse/profile/profile.h"

#include "collapse/base/text.h"

#include <math.h>
#include <string.h>

// Rows are hashed and compared as bytes.
_Static_assert(sizeof(struct frame) == 32, "a frame has no padding");

struct profile *profile_create(void)
{
    struct profile *profile = mem_zeroed(1, sizeof(*profile));
    vec_push(&profile->modules, (struct module){0});
    vec_push(&profile->frames, (struct frame){0});
    vec_push(&profile->stacks, (struct stack_node){0});
    vec_push(&profile->awaited, (struct awaited){0});
    profile->info.unit = profile_string(profile, "samples");
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    vec_each(thread, &profile->threads) {
        vec_deinit(&thread->runs);
        hash_index_deinit(&thread->run_index);
    }
    strings_deinit(&profile->strings);
    vec_deinit(&profile->modules);
    vec_deinit(&profile->frames);
    vec_deinit(&profile->stacks);
    vec_deinit(&profile->awaited);
    vec_deinit(&profile->threads);
    hash_index_deinit(&profile->module_index);
    hash_index_deinit(&profile->frame_index);
    hash_index_deinit(&profile->stack_index);
    hash_index_deinit(&profile->awaited_index);
    hash_index_deinit(&profile->thread_index);
    free(profile);
}

string_id profile_string_n(struct profile *profile, const char *text, size_t len)
{
    if (text_is_clean(text, len))
        return strings_intern(&profile->strings, text, len);
    CLEANUP(text_deinit) struct text cleaned = {0};
    text_append_clean(&cleaned, text, len);
    return strings_intern(&profile->strings, cleaned.data, cleaned.len);
}

string_id profile_string(struct profile *profile, const char *text)
{
    return text ? profile_string_n(profile, text, strlen(text)) : 0;
}

struct wanted_row {
    const void *rows;
    const void *row;
    size_t size, compared; // of a row, and of the part that tells rows apart
};

static inline bool row_matches(const void *key, uint32_t id)
{
    const struct wanted_row *wanted = key;
    return memcmp((const char *)wanted->rows + id * wanted->size, wanted->row, wanted->compared) ==
           0;
}

#define RETURN_INTERNED(table, index, value, compared, hash_of_value)                    \
    do {                                                                                 \
        uint64_t hash = (hash_of_value);                                                 \
        struct wanted_row wanted = {(table)->data, &(value), sizeof(value), (compared)}; \
        uint32_t id = hash_index_find((index), hash, row_matches, &wanted);              \
        if (id)                                                                          \
            return id;                                                                   \
        hash_index_add((index), hash, (table)->len);                                     \
        vec_push((table), (value));                                                      \
        return (table)->len - 1;                                                         \
    } while (0)

module_id profile_module(struct profile *profile, struct module module)
{
    if (!module.name && !module.path && !module.build_id)
        return 0;
    RETURN_INTERNED(&profile->modules, &profile->module_index, module, sizeof(module),
                    hash_bytes(&module, sizeof(module)));
}

frame_id profile_frame(struct profile *profile, struct frame frame)
{
    const size_t compared = offsetof(struct frame, is_plumbing);
    RETURN_INTERNED(&profile->frames, &profile->frame_index, frame, compared,
                    hash_bytes(&frame, compared));
}

frame_id profile_named_frame(struct profile *profile, enum frame_kind kind, const char *name)
{
    struct frame frame = {.name = profile_string(profile, name), .kind = kind};
    return profile_frame(profile, frame);
}

stack_id profile_stack(struct profile *profile, stack_id parent, frame_id frame)
{
    struct stack_node node = {parent, frame};
    RETURN_INTERNED(&profile->stacks, &profile->stack_index, node, sizeof(node),
                    hash_u64((uint64_t)parent << 32 | frame));
}

awaited_id profile_awaited(struct profile *profile, struct awaited awaited)
{
    const size_t compared = offsetof(struct awaited, is_inferred) + sizeof(awaited.is_inferred);
    RETURN_INTERNED(&profile->awaited, &profile->awaited_index, awaited, compared,
                    hash_bytes(&awaited, compared));
}

char *awaited_name(const struct profile *profile, const struct awaited *awaited)
{
    return mem_printf("%s%s%s", profile_text(profile, awaited->noun), awaited->object ? " " : "",
                      profile_text(profile, awaited->object));
}

static bool thread_matches(const void *key, uint32_t row)
{
    const struct wanted_row *wanted = key;
    const struct thread *threads = wanted->rows;
    return memcmp(&threads[row - 1].key, wanted->row, sizeof(struct thread_key)) == 0;
}

thread_id profile_thread(struct profile *profile, struct thread_key key)
{
    uint64_t hash = hash_bytes(&key, sizeof(key));
    struct wanted_row wanted = {.rows = profile->threads.data, .row = &key};
    uint32_t row = hash_index_find(&profile->thread_index, hash, thread_matches, &wanted);
    if (row)
        return row - 1;
    vec_push(&profile->threads, (struct thread){.key = key});
    hash_index_add(&profile->thread_index, hash, profile->threads.len);
    return profile->threads.len - 1;
}

static bool runs_equal(const struct run *a, const struct run *b)
{
    return a->stack == b->stack && a->wait == b->wait && a->state == b->state &&
           a->part == b->part && a->awaited == b->awaited && a->command == b->command;
}

static bool run_matches(const void *key, uint32_t row)
{
    const struct wanted_row *wanted = key;
    return runs_equal((const struct run *)wanted->rows + row - 1, wanted->row);
}

static struct run *find_equal_run(struct thread *thread, const struct run *run)
{
    uint64_t stacks = (uint64_t)run->stack << 32 | run->wait;
    uint64_t hash = hash_u64((stacks * STATE_COUNT + run->state) * PART_COUNT + run->part) +
                    hash_u64((uint64_t)run->command << 32 | run->awaited);
    struct wanted_row wanted = {.rows = thread->runs.data, .row = run};
    uint32_t row = hash_index_find(&thread->run_index, hash, run_matches, &wanted);
    if (row)
        return &thread->runs.data[row - 1];
    hash_index_add(&thread->run_index, hash, thread->runs.len + 1);
    return NULL;
}

// Joining must not move samples in time, so both runs must be equally dense.
static struct run *find_adjoining_run(struct thread *thread, const struct run *run)
{
    struct run *last = thread->runs.len ? vec_last(&thread->runs) : NULL;
    bool joins = last && last->end_ns == run->start_ns && runs_equal(last, run) &&
                 last->weight * (run->end_ns - run->start_ns) ==
                     run->weight * (last->end_ns - last->start_ns);
    return joins ? last : NULL;
}

void profile_add_run(struct profile *profile, thread_id id, struct run run)
{
    if (!(run.weight > 0))
        return;
    struct thread *thread = &profile->threads.data[id];
    if (!profile->info.has_times)
        run.start_ns = run.end_ns = 0;
    struct run *joined =
        profile->info.has_times ? find_adjoining_run(thread, &run) : find_equal_run(thread, &run);
    if (!joined) {
        vec_push(&thread->runs, run);
        return;
    }
    joined->weight += run.weight;
    joined->end_ns = run.end_ns;
    if (__builtin_add_overflow(joined->cpu_ns, run.cpu_ns, &joined->cpu_ns))
        joined->cpu_ns = INT64_MAX;
    if (__builtin_add_overflow(joined->wakes, run.wakes, &joined->wakes))
        joined->wakes = UINT32_MAX;
}

// How much of the run's weight lies before `time_ns`.
static weight_t weight_before(const struct run *run, int64_t time_ns, bool whole_samples)
{
    if (time_ns <= run->start_ns)
        return 0;
    if (time_ns >= run->end_ns)
        return run->weight;
    weight_t part = run->weight * (time_ns - run->start_ns) / (run->end_ns - run->start_ns);
    return whole_samples ? fminl(ceill(part), run->weight) : part;
}

struct run run_slice(struct run run, int64_t from_ns, int64_t to_ns, bool whole_samples)
{
    weight_t skipped = weight_before(&run, from_ns, whole_samples);
    weight_t until = weight_before(&run, to_ns, whole_samples);
    weight_t span_ns = run.end_ns - run.start_ns;
    run.end_ns = run.start_ns + llroundl(span_ns * until / run.weight);
    run.start_ns += llroundl(span_ns * skipped / run.weight);
    run.cpu_ns = llroundl(run.cpu_ns * ((until - skipped) / run.weight));
    run.wakes = llroundl(run.wakes * ((until - skipped) / run.weight));
    run.weight = until - skipped;
    return run;
}

static int compare_starts(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(a->end_ns, b->end_ns);
}

void profile_sort_runs(struct profile *profile)
{
    if (!profile->info.has_times)
        return;
    vec_each(thread, &profile->threads)
        vec_sort(&thread->runs, compare_starts);
}

void profile_stack_frames(const struct profile *profile, stack_id stack, frame_list *frames)
{
    size_t depth = 0;
    for (stack_id at = stack; at; at = profile_parent(profile, at))
        depth++;
    vec_reserve(frames, depth);
    frames->len = depth;
    for (stack_id at = stack; at; at = profile_parent(profile, at))
        frames->data[--depth] = profile->stacks.data[at].frame;
}

weight_t profile_total(const struct profile *profile)
{
    weight_t total = 0;
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            total += run->weight;
    return total;
}

weight_t profile_weigh_part(const struct profile *profile, enum thread_state state,
                            enum running_part part)
{
    weight_t total = 0;
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            total += run->state == state && run->part == part ? run->weight : 0;
    return total;
}

bool profile_tells_parts(const struct profile *profile)
{
    return profile->info.has_parts ||
           (profile->info.has_states && !profile_weigh_part(profile, STATE_RUNNING, PART_UNKNOWN) &&
            !profile_weigh_part(profile, STATE_UNKNOWN, PART_UNKNOWN));
}

bool profile_counts_samples(const struct profile *profile)
{
    return strcmp(profile_text(profile, profile->info.unit), "samples") == 0;
}

const char *thread_state_name(enum thread_state state)
{
    static const char *const names[STATE_COUNT] = {"unknown", "running", "sleeping", "disk",
                                                   "stopped"};
    return names[state];
}

const char *running_part_name(enum running_part part)
{
    static const char *const names[PART_COUNT] = {"unknown", "cpu", "queued"};
    return names[part];
}

bool profile_has_tasks(const struct profile *profile)
{
    return profile->threads.len && profile->threads.data[0].key.kind == THREAD_IS_TASK;
}

const char *profile_thread_noun(const struct profile *profile)
{
    return profile_has_tasks(profile) ? "task" : "thread";
}
