#include "pmp/record/recorder.h"

#include "collapse/base/clock.h"
#include "pmp/record/sampler_thread.h"
#include "pmp/runtime/mixed.h"
#include "pmp/runtime/plumbing.h"
#include "pmp/runtime/wait_names.h"
#include "pmp/symbol/kernel_symbols.h"
#include "pmp/trace/reaper.h"

#include <sys/eventfd.h>

struct recorder {
    struct recorder_config config;
    struct notes *notes;
    struct sampler *sampler;
    struct ledger *ledger;
    struct tick_loop loop;
    struct sampler_thread thread;
    struct symbolizer *symbolizer;
    struct kernel_symbols *kernel_symbols; // once they have been needed
    struct window window;
};

static struct profile *name_frames(void *context, const struct profile *unnamed)
{
    struct recorder *recorder = context;
    sampler_toggle_helpers(recorder->sampler);
    struct profile *named = symbolizer_name(recorder->symbolizer, unnamed);
    sampler_toggle_helpers(recorder->sampler);
    if (kernel_symbols_are_needed(named)) {
        CLEANUP(profile_destroy_at_exit) struct profile *with_addresses = named;
        recorder->kernel_symbols = recorder->kernel_symbols ?: kernel_symbols_read();
        named = kernel_symbols_name(recorder->kernel_symbols, with_addresses);
    }
    plumbing_mark(named);
    return named;
}

struct retiring {
    struct symbolizer *symbolizer;
    struct int_map handles;
};

static void want_frames(void *context, const struct profile *profile, frame_id first, frame_id end)
{
    struct retiring *retiring = context;
    symbolizer_want(retiring->symbolizer, &retiring->handles, profile, first, end);
}

static void close_retired(struct recorder *recorder, bool needs_names)
{
    struct object_store *store = sampler_objects(recorder->sampler);
    CLEANUP(vec_deinit) handle_list handles = object_store_take_retired(store);
    if (!handles.len)
        return;
    struct retiring retiring = {.symbolizer = recorder->symbolizer};
    vec_each(handle, &handles)
        int_map_set(&retiring.handles, *handle, true);
    if (needs_names) {
        struct frame_visitor visitor = {want_frames, &retiring};
        ledger_show_frames(recorder->ledger, &retiring.handles, visitor);
        window_show_frames(&recorder->window, visitor);
    }
    sampler_toggle_helpers(recorder->sampler);
    symbolizer_retire(recorder->symbolizer, &retiring.handles);
    sampler_toggle_helpers(recorder->sampler);
    int_map_deinit(&retiring.handles);
    vec_each(handle, &handles)
        object_store_close(store, *handle);
}

static void forget_unused_names(struct recorder *recorder)
{
    CLEANUP(int_map_deinit) struct int_map in_use = {0};
    ledger_list_handles(recorder->ledger, &in_use);
    window_list_handles(&recorder->window, &in_use);
    symbolizer_forget(recorder->symbolizer, &in_use);
}

struct recorder *recorder_create(struct recorder_config config, const pid_list *pids,
                                 struct notes *notes)
{
    struct recorder *recorder = mem_zeroed(1, sizeof(*recorder));
    const struct sampler_config *sampling = &config.sampler;
    recorder->config = config;
    recorder->notes = notes;
    recorder->ledger = ledger_create(
        (struct ledger_config){sampling->interval_ns, sampling->selection, config.keeps,
                               sampling->records_tasks ? THREAD_IS_TASK : THREAD_OF_KERNEL,
                               sampling->waits == WAITS_WITH_HOLDERS});
    recorder->sampler = sampler_create(*sampling, pids, ledger_observer(recorder->ledger), notes);
    tick_loop_init(&recorder->loop, config.schedule, sampling->interval_ns, recorder->sampler,
                   recorder->ledger);
    recorder->thread.loop = &recorder->loop;
    struct symbolizer_config naming = {
        .debug_dirs = sampling->debug_dirs,
        .debug_dir_count = sampling->debug_dir_count,
        .source_of = symbol_source_in_store,
        .context = sampler_objects(recorder->sampler),
        .offline = config.is_offline,
    };
    recorder->symbolizer = symbolizer_create(naming, notes);
    recorder->window.config = (struct window_config){config.window_ns, name_frames, recorder};
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    window_clear(&recorder->window);
    symbolizer_destroy(recorder->symbolizer);
    kernel_symbols_destroy(recorder->kernel_symbols);
    // A stuck sampler may yet wake and use the rest; that ends with the process.
    if (recorder->thread.exists)
        return;
    tick_loop_deinit(&recorder->loop);
    sampler_destroy(recorder->sampler);
    ledger_destroy(recorder->ledger);
    free(recorder);
}

struct error *recorder_resume(struct recorder *recorder)
{
    if (recorder->loop.is_over)
        return NULL;
    if (!recorder->loop.start_ns) {
        recorder->loop.start_ns = clock_now_ns();
        recorder->window.start_unix_ns = clock_read_ns(CLOCK_REALTIME);
    }
    return sampler_thread_start(&recorder->thread);
}

bool recorder_pause(struct recorder *recorder)
{
    return sampler_thread_stop(&recorder->thread);
}

void recorder_finish(struct recorder *recorder)
{
    const struct schedule *schedule = &recorder->config.schedule;
    int64_t end_ns = recorder_elapsed_ns(recorder);
    if (recorder_pause(recorder)) {
        end_ns = recorder->loop.ended_ns;
    } else {
        ledger_note_stuck(recorder->ledger);
        notes_add(recorder->notes,
                  "the sampler is stuck in the kernel, on the target's memory or on a file that it "
                  "maps; the profile ends where that began");
    }
    if (schedule->duration_ns > 0 && end_ns > schedule->duration_ns)
        end_ns = schedule->duration_ns;
    if (!schedule->max_ticks)
        ledger_miss_until(recorder->ledger, end_ns / recorder->config.sampler.interval_ns);
    ledger_cut(recorder->ledger, CUT_LAST, end_ns);
}

bool recorder_may_hold_threads(const struct recorder *recorder)
{
    return recorder->thread.exists && sampler_attentive_ns(recorder->sampler);
}

int recorder_event_fd(const struct recorder *recorder)
{
    return recorder->loop.event_fd;
}

bool recorder_is_over(struct recorder *recorder)
{
    const int64_t grace_ns = 100 * NS_PER_MS, duration_ns = recorder->config.schedule.duration_ns;
    eventfd_t events;
    eventfd_read(recorder->loop.event_fd, &events);
    reaper_collect();
    int status;
    if (recorder->config.sampler.inherited_children && reaper_command_status(&status))
        recorder->loop.targets_are_gone = true;
    if (sampler_thread_neglects_a_thread(&recorder->thread)) {
        notes_add(recorder->notes, "the recording ends early, to free a thread that pmp holds");
        return true;
    }
    if (recorder->loop.is_over || recorder->loop.targets_are_gone ||
        (duration_ns >= 0 && recorder_elapsed_ns(recorder) > duration_ns + grace_ns))
        return true;
    // The targets go on during a pause.
    if (!recorder->thread.exists)
        sampler_sweep(recorder->sampler);
    close_retired(recorder, true);
    return false;
}

bool recorder_targets_are_gone(const struct recorder *recorder)
{
    return recorder->loop.targets_are_gone;
}

int64_t recorder_elapsed_ns(const struct recorder *recorder)
{
    return tick_loop_elapsed_ns(&recorder->loop);
}

struct progress recorder_progress(struct recorder *recorder)
{
    return ledger_progress(recorder->ledger);
}

void recorder_cut(struct recorder *recorder)
{
    ledger_cut(recorder->ledger, CUT_SO_FAR, recorder_elapsed_ns(recorder));
}

struct collected recorder_collect(struct recorder *recorder)
{
    struct collected collected = {0};
    for (struct chunk *chunk; !collected.ends_period && (chunk = ledger_take(recorder->ledger));) {
        collected = (struct collected){collected.ticks + chunk->counts.ticks, chunk->ends_period};
        // A tick that waited for its stack was booked after later ones.
        profile_sort_runs(chunk->profile);
        window_add(&recorder->window, chunk);
        if (!recorder->config.window_ns)
            continue;
        forget_unused_names(recorder);
        // Over weeks the time of day is set, and the machine may be suspended.
        recorder->window.start_unix_ns =
            clock_read_ns(CLOCK_REALTIME) - recorder_elapsed_ns(recorder);
    }
    return collected;
}

static struct profile *mix(struct profile *named)
{
    struct profile *mixed = profile_mix(named);
    if (mixed)
        profile_destroy(named);
    profile_name_waits(mixed ?: named);
    return mixed ?: named;
}

struct chunk *recorder_name_recent(struct recorder *recorder, int64_t span_ns)
{
    struct chunk *recent = window_recent(&recorder->window, span_ns);
    recent->profile = mix(recent->profile);
    return recent;
}

struct profile *recorder_name(struct recorder *recorder, const struct profile *unnamed)
{
    return mix(name_frames(recorder, unnamed));
}

void recorder_close_files(struct recorder *recorder)
{
    if (!recorder->thread.exists)
        sampler_retire_all(recorder->sampler);
    close_retired(recorder, false);
}

void recorder_forget(struct recorder *recorder)
{
    window_clear(&recorder->window);
    if (ledger_is_drained(recorder->ledger))
        recorder_close_files(recorder);
    else
        forget_unused_names(recorder);
}

struct symbolizer *recorder_symbolizer(const struct recorder *recorder)
{
    return recorder->symbolizer;
}

void recorder_threads(const struct recorder *recorder, thread_view_list *threads)
{
    threads->len = 0;
    if (!recorder->thread.exists)
        sampler_threads(recorder->sampler, threads);
}

const struct languages *recorder_languages(const struct recorder *recorder, pid_t pid)
{
    return recorder->thread.exists ? NULL : sampler_languages(recorder->sampler, pid);
}

bool recorder_locate(struct recorder *recorder, pid_t pid, uint64_t addr, struct module_ref *module,
                     uint64_t *offset)
{
    const struct object *object =
        recorder->thread.exists ? NULL : sampler_locate(recorder->sampler, pid, addr, offset);
    if (object)
        *module = object_module_ref(object);
    return object;
}
