#include "pmp/symbol/advice.h"

#include "collapse/base/text.h"
#include "pmp/symbol/symbolizer.h"

#include <fnmatch.h>
#include <string.h>

// A module is worth a note when its unnamed frames make up this much of all frames, or of the
// innermost ones. The two that start every thread in a stripped libc seldom do.
static const double many_frames = 0.25, many_leaves = 0.10;
// Code that is compiled on the way, or an interpreter, matters from this share of the samples.
static const double some_samples = 0.01;
enum { MAX_MODULE_NOTES = 3 };

static const struct runtime {
    const char *modules[3]; // patterns
    bool is_jit;
    const char *advice;
} runtimes[] = {
    {{"node", "nodejs", "libnode.so*"},
     true,
     "JavaScript frames have no names; start node with --perf-basic-prof "
     "--interpreted-frames-native-stack"},
    {{"libjvm.so", "java"},
     true,
     "Java frames have no names; start java with -XX:+PreserveFramePointer, and run "
     "`jcmd PID Compiler.perfmap` before the recording ends"},
    {{"beam.smp", "beam.*.smp"}, true, "Erlang frames have no names; start erl with +JPperf true"},
    {{"libcoreclr.so"}, true, ".NET frames have no names; start it with DOTNET_PerfMapEnabled=1"},
    {{"python", "python[23]*", "libpython[23]*"},
     false,
     "these are the Python interpreter's own frames; for the script's, start Python 3.12 or later "
     "with -X perf, or use py-spy"},
    {{"ruby", "ruby[0-9]*", "libruby*"},
     false,
     "these are the Ruby interpreter's own frames; for the script's, use rbspy"},
    {{"perl", "perl5*", "libperl.so*"},
     false,
     "these are the Perl interpreter's own frames; for the script's, use Devel::NYTProf"},
    {{"php", "php[0-9-]*", "libphp*"},
     false,
     "these are the PHP interpreter's own frames; for the script's, use phpspy or Excimer"},
};

// What a stack holds: bit N for runtimes[N], and these.
enum {
    HAS_UNNAMED_JIT = 1 << ARRAY_LEN(runtimes),
    HAS_NAMED_JIT = HAS_UNNAMED_JIT << 1,
};

struct module_tally {
    module_id id;
    unsigned runtime;
    weight_t unnamed_frames, unnamed_leaves;
};

static unsigned runtime_of(const char *module)
{
    for (size_t i = 0; i < ARRAY_LEN(runtimes); i++)
        for (size_t j = 0; j < ARRAY_LEN(runtimes[i].modules) && runtimes[i].modules[j]; j++)
            if (fnmatch(runtimes[i].modules[j], module, 0) == 0)
                return 1u << i;
    return 0;
}

static bool is_jit(const struct profile *profile, module_id module)
{
    return strcmp(profile_text(profile, profile->modules.data[module].name), JIT_NAME) == 0;
}

static unsigned jit_content(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_text(profile, frame->name);
    if (is_jit(profile, frame->module))
        return text_starts_with(name, JIT_NAME) ? HAS_UNNAMED_JIT : HAS_NAMED_JIT;
    // V8 runs every function that it has not compiled through this one.
    return strcmp(name, "Builtins_InterpreterEntryTrampoline") == 0 ? HAS_UNNAMED_JIT : 0;
}

// The weight of the samples that end in each stack.
static weight_t *weigh_stacks(const struct profile *profile)
{
    weight_t *weights = mem_zeroed(profile->stacks.len, sizeof(*weights));
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            weights[run->stack] += run->weight;
    return weights;
}

static void advise_on_runtimes(const struct profile *profile, const struct module_tally *modules,
                               struct notes *notes)
{
    CLEANUP(free_ptr) weight_t *weights = weigh_stacks(profile);
    CLEANUP(free_ptr) unsigned *content = mem_zeroed(profile->stacks.len, sizeof(*content));
    weight_t in_runtime[ARRAY_LEN(runtimes)] = {0}, unnamed = 0, named = 0;
    for (stack_id id = 1; id < profile->stacks.len; id++) {
        const struct frame *frame = profile_leaf(profile, id);
        content[id] = content[profile_parent(profile, id)] | modules[frame->module].runtime |
                      jit_content(profile, frame);
        if (!weights[id])
            continue;
        for (size_t i = 0; i < ARRAY_LEN(runtimes); i++)
            in_runtime[i] += content[id] & 1u << i ? weights[id] : 0;
        named += content[id] & HAS_NAMED_JIT ? weights[id] : 0;
        unnamed +=
            content[id] & HAS_UNNAMED_JIT && !(content[id] & HAS_NAMED_JIT) ? weights[id] : 0;
    }

    // Without frame pointers, no stack may get from the generated code to the runtime's own.
    unsigned by_name = 0;
    vec_each(thread, &profile->threads)
        by_name |= runtime_of(profile_text(profile, thread->key.process_name));

    weight_t some = some_samples * profile_total(profile);
    bool lacks_map = unnamed > named / 4, knows_runtime = false;
    for (size_t i = 0; i < ARRAY_LEN(runtimes); i++) {
        bool is_seen = in_runtime[i] || (by_name & 1u << i);
        if (!is_seen ||
            !(runtimes[i].is_jit ? lacks_map : !named && in_runtime[i] && in_runtime[i] >= some))
            continue;
        notes_add(notes, "%s", runtimes[i].advice);
        knows_runtime |= runtimes[i].is_jit;
    }
    if (lacks_map && !knows_runtime && unnamed >= some)
        notes_add(notes, "code outside any file shows as " JIT_NAME
                         "; a runtime can name it by writing /tmp/perf-PID.map");
}

static int compare_tallies(const void *left, const void *right)
{
    const struct module_tally *a = left, *b = right;
    return COMPARE(b->unnamed_frames, a->unnamed_frames) ?: COMPARE(a->id, b->id);
}

static void note_unnamed(const struct profile *profile, module_id id, double share,
                         const char *of_what, struct notes *notes)
{
    const struct module *module = &profile->modules.data[id];
    const char *name = profile_text(profile, module->name);
    if (module->build_id)
        notes_add(notes,
                  "%.0f%% of %s are unnamed code in %s (build id %s); install its debug symbols, "
                  "or use --debug-dir or DEBUGINFOD_URLS",
                  100 * share, of_what, name, profile_text(profile, module->build_id));
    else
        notes_add(notes,
                  "%.0f%% of %s are unnamed code in %s, which has no build id; run a copy that "
                  "is not stripped",
                  100 * share, of_what, name);
}

// Sorts `modules`.
static void advise_on_modules(const struct profile *profile, struct module_tally *modules,
                              struct notes *notes)
{
    CLEANUP(free_ptr) weight_t *self = weigh_stacks(profile);
    CLEANUP(free_ptr) weight_t *below = mem_zeroed(profile->stacks.len, sizeof(*below));
    weight_t frames = 0;
    for (stack_id id = profile->stacks.len - 1; id; id--) {
        const struct frame *frame = profile_leaf(profile, id);
        weight_t total = self[id] + below[id];
        below[profile_parent(profile, id)] += total;
        frames += total;
        if (frame->kind == FRAME_UNNAMED) {
            modules[frame->module].unnamed_frames += total;
            modules[frame->module].unnamed_leaves += self[id];
        }
    }

    qsort(modules, profile->modules.len, sizeof(*modules), compare_tallies);
    for (size_t i = 0, noted = 0; i < profile->modules.len && noted < MAX_MODULE_NOTES; i++) {
        const struct module_tally *tally = &modules[i];
        // Nothing can be installed for [vdso], and [jit] has advice of its own.
        if (!tally->id || !tally->unnamed_frames ||
            profile_text(profile, profile->modules.data[tally->id].name)[0] == '[')
            continue;
        double of_frames = tally->unnamed_frames / frames;
        double of_leaves = tally->unnamed_leaves / below[0];
        if (of_frames >= many_frames)
            note_unnamed(profile, tally->id, of_frames, "frames", notes);
        else if (of_leaves >= many_leaves)
            note_unnamed(profile, tally->id, of_leaves, "innermost frames", notes);
        noted += of_frames >= many_frames || of_leaves >= many_leaves;
    }
}

void symbol_advise(const struct profile *named, struct notes *notes)
{
    CLEANUP(free_ptr)
    struct module_tally *modules = mem_zeroed(named->modules.len, sizeof(*modules));
    for (module_id id = 0; id < named->modules.len; id++) {
        modules[id].id = id;
        modules[id].runtime = runtime_of(profile_text(named, named->modules.data[id].name));
    }
    advise_on_runtimes(named, modules, notes);
    advise_on_modules(named, modules, notes);
}
