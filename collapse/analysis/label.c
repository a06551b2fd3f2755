#include "collapse/analysis/label.h"

#include "collapse/base/text.h"
#include "collapse/profile/copier.h"

#include <inttypes.h>
#include <string.h>

unsigned label_by_name(const char *name)
{
    static const char *const in_bit_order[] = {"process", "pid",     "thread", "tid",    "syscall",
                                               "kernel",  "state",   "line",   "module", "wait",
                                               "holder",  "command", "none"};
    for (size_t i = 0; i < ARRAY_LEN(in_bit_order); i++)
        if (strcmp(name, in_bit_order[i]) == 0)
            return 1u << i;
    return 0;
}

static unsigned possible_labels(const struct profile *profile)
{
    unsigned possible = (profile->info.has_states ? LABEL_STATE : 0) |
                        (profile_tells_parts(profile) ? LABEL_WAIT : 0) |
                        (profile->info.has_waits ? LABEL_SYSCALL | LABEL_KERNEL | LABEL_WAIT : 0) |
                        (profile->info.has_holders ? LABEL_HOLDER : 0);
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            possible |= run->command ? LABEL_COMMAND : 0;
    vec_each(thread, &profile->threads)
        possible |= (thread->key.process_name ? LABEL_PROCESS : 0) |
                    (thread->key.pid ? LABEL_PID : 0) | (thread->key.tid ? LABEL_TID : 0) |
                    (thread->key.name || thread->key.tid ? LABEL_THREAD : 0);
    // A recording knows the lines of whatever has debug information, which may be nothing.
    vec_each(frame, &profile->frames)
        possible |= (frame->line || frame->has_address ? LABEL_LINE : 0) |
                    (frame->module ? LABEL_MODULE : 0);
    return possible;
}

struct error *labels_check(unsigned labels, const struct profile *profile)
{
    static const char *const needs[] = {
        "process needs process names",
        "pid needs process ids",
        "thread needs threads",
        "tid needs thread ids",
        "syscall needs system calls",
        "kernel needs kernel frames",
        "state needs thread states",
        "line needs source lines",
        "module needs modules",
        "wait needs waits, or the parts cpu and queued",
        "holder needs the holders of locks",
        "command needs command lines",
    };
    unsigned missing = labels && profile->threads.len ? labels & ~possible_labels(profile) : 0;
    for (size_t i = 0; i < ARRAY_LEN(needs); i++)
        if (missing & 1u << i)
            return error_new("--show %s, and this profile records none", needs[i]);
    return NULL;
}

unsigned labels_with_default(unsigned labels, const struct profile *profile)
{
    if (labels & (LABEL_NO_DEFAULT | LABEL_COMMAND))
        return labels & ~LABEL_NO_DEFAULT;
    string_id first = 0;
    vec_each(thread, &profile->threads) {
        if (!thread->runs.len || !thread->key.process_name)
            continue;
        if (first && thread->key.process_name != first)
            return labels | LABEL_PROCESS;
        first = thread->key.process_name;
    }
    return labels;
}

struct labeller {
    struct copier copier;
    unsigned labels;
    frame_id *frames;             // each source frame with its labels
    struct int_map stacks, waits; // (root labels, source stack) to labelled stack
    struct int_map roots;         // of the thread in hand, by command
    frame_id *wait_frames;        // by source awaited id
    frame_id states[STATE_COUNT], queued, held_by;
    VEC(stack_id) path;
};

// A name that two files share ends with its own already, as in "py::run (worker.py)".
void label_append_line(struct text *name, const char *file, uint32_t line)
{
    for (const char *at = name->data; text_ends_with(name->data, ")") && (at = strstr(at, " ("));
         at++) {
        CLEANUP(free_ptr) char *named = mem_copy(at + 2, strlen(at + 2) - 1);
        if (*named && text_ends_with(file, named)) {
            name->len--;
            text_printf(name, ":%u)", line);
            return;
        }
    }
    text_printf(name, " (%s:%u)", path_basename(file), line);
}

static frame_id label_frame(struct labeller *labeller, frame_id id)
{
    if (labeller->frames[id])
        return labeller->frames[id];
    struct profile *to = labeller->copier.to;
    frame_id copy = copier_frame(&labeller->copier, id);
    struct frame frame = to->frames.data[copy];
    CLEANUP(text_deinit) struct text name = {0};
    if ((labeller->labels & LABEL_MODULE) && frame.module && frame.kind == FRAME_CODE)
        text_printf(&name, "%s`", profile_text(to, to->modules.data[frame.module].name));
    text_printf(&name, "%s", profile_text(to, frame.name));
    if ((labeller->labels & LABEL_LINE) && frame.line && frame.file)
        label_append_line(&name, profile_text(to, frame.file), frame.line);
    frame.name = profile_string(to, name.data);
    return labeller->frames[id] = profile_frame(to, frame);
}

static bool is_shown(const struct frame *frame, unsigned labels)
{
    return frame->kind == FRAME_SYSCALL  ? labels & LABEL_SYSCALL
           : frame->kind == FRAME_KERNEL ? labels & LABEL_KERNEL
                                         : true;
}

// Starts from the nearest caller that has been labelled under this root, so that a deep recursion
// costs each of its frames once.
static stack_id append_stack(struct labeller *labeller, stack_id root, stack_id stack, bool is_wait)
{
    const struct profile *from = labeller->copier.from;
    struct int_map *known = is_wait ? &labeller->waits : &labeller->stacks;
    uint64_t root_key = (uint64_t)root << 32;
    stack_id labelled = 0;
    for (; stack && !(labelled = int_map_get(known, root_key | stack));
         stack = profile_parent(from, stack))
        vec_push(&labeller->path, stack);
    labelled = labelled ?: root;
    // To remember every step would take longer than it saves.
    enum { STEPS_PER_MEMORY = 32 };
    while (labeller->path.len) {
        stack = labeller->path.data[--labeller->path.len];
        frame_id frame = from->stacks.data[stack].frame;
        if (!is_wait || is_shown(&from->frames.data[frame], labeller->labels))
            labelled = profile_stack(labeller->copier.to, labelled, label_frame(labeller, frame));
        if (labelled && labeller->path.len % STEPS_PER_MEMORY == 0)
            int_map_set(known, root_key | stack, labelled);
    }
    return labelled;
}

static stack_id append_owner(struct profile *to, stack_id parent, const char *name,
                             const char *id_kind, int64_t id, bool show_id)
{
    CLEANUP(free_ptr)
    char *label = !*name && id    ? mem_printf("%s %" PRId64 " (unnamed)", id_kind, id)
                  : !*name        ? mem_strdup("[unnamed]")
                  : show_id && id ? mem_printf("%s (%s %" PRId64 ")", name, id_kind, id)
                                  : mem_strdup(name);
    return profile_stack(to, parent, profile_named_frame(to, FRAME_LABEL, label));
}

static stack_id root_labels(struct labeller *labeller, struct thread_key key, string_id command)
{
    const struct profile *from = labeller->copier.from;
    unsigned labels = labeller->labels;
    stack_id root = 0;
    if (labels & LABEL_COMMAND)
        root = append_owner(labeller->copier.to, root,
                            profile_text(from, command ?: key.process_name), "pid", key.pid, false);
    if (labels & (LABEL_PROCESS | LABEL_PID))
        root = append_owner(labeller->copier.to, root, profile_text(from, key.process_name), "pid",
                            key.pid, labels & LABEL_PID);
    if (labels & (LABEL_THREAD | LABEL_TID))
        root = append_owner(labeller->copier.to, root, profile_text(from, key.name),
                            thread_id_noun(key), key.tid, labels & LABEL_TID);
    return root;
}

static stack_id root_of(struct labeller *labeller, struct thread_key key, const struct run *run)
{
    string_id command = labeller->labels & LABEL_COMMAND ? run->command : 0;
    if (!int_map_get(&labeller->roots, command))
        int_map_set(&labeller->roots, command, root_labels(labeller, key, command) + 1);
    return int_map_get(&labeller->roots, command) - 1;
}

static stack_id append_awaited(struct labeller *labeller, stack_id stack, awaited_id id)
{
    const struct profile *from = labeller->copier.from;
    struct profile *to = labeller->copier.to;
    const struct awaited *awaited = &from->awaited.data[id];
    bool shows_holder = (labeller->labels & LABEL_HOLDER) && awaited->holder_stack;
    if (!awaited->noun || profile_has_tasks(from) ||
        !(shows_holder || (labeller->labels & LABEL_WAIT)))
        return stack;
    if (!labeller->wait_frames[id]) {
        CLEANUP(free_ptr) char *name = awaited_name(from, awaited);
        CLEANUP(free_ptr) char *label = mem_printf("[%s]", name);
        labeller->wait_frames[id] = profile_named_frame(to, FRAME_LABEL, label);
    }
    stack = profile_stack(to, stack, labeller->wait_frames[id]);
    if (!shows_holder)
        return stack;
    if (!labeller->held_by)
        labeller->held_by = profile_named_frame(to, FRAME_LABEL, FRAME_NAME_HELD_BY);
    return append_stack(labeller, profile_stack(to, stack, labeller->held_by),
                        awaited->holder_stack, false);
}

static struct run label_run(struct labeller *labeller, stack_id root, struct run run)
{
    struct profile *to = labeller->copier.to;
    run.stack = append_stack(labeller, root, run.stack, false);
    if (labeller->labels & (LABEL_SYSCALL | LABEL_KERNEL)) {
        run.stack = append_stack(labeller, run.stack, run.wait, true);
        run.wait = 0;
    }
    run.wait = copier_stack(&labeller->copier, run.wait);
    run.stack = append_awaited(labeller, run.stack, run.awaited);
    run.awaited = copier_awaited(&labeller->copier, run.awaited);
    run.command = copier_string(&labeller->copier, run.command);
    if ((labeller->labels & LABEL_WAIT) && run.part == PART_QUEUED) {
        if (!labeller->queued)
            labeller->queued = profile_named_frame(to, FRAME_LABEL, FRAME_NAME_QUEUED);
        run.stack = profile_stack(to, run.stack, labeller->queued);
    }
    if ((labeller->labels & LABEL_STATE) && run.state != STATE_UNKNOWN) {
        if (!labeller->states[run.state]) {
            CLEANUP(free_ptr) char *name = mem_printf("[%s]", thread_state_name(run.state));
            labeller->states[run.state] = profile_named_frame(to, FRAME_LABEL, name);
        }
        run.stack = profile_stack(to, run.stack, labeller->states[run.state]);
    }
    return run;
}

struct profile *profile_label(const struct profile *profile, unsigned labels)
{
    struct profile *labelled = profile_create();
    // What a task waits for stands where a thread's system call does.
    labels |= labels & LABEL_WAIT && profile_has_tasks(profile) ? LABEL_SYSCALL : 0;
    struct labeller labeller = {.labels = labels,
                                .frames = mem_zeroed(profile->frames.len, sizeof(frame_id)),
                                .wait_frames = mem_zeroed(profile->awaited.len, sizeof(frame_id))};
    copier_init(&labeller.copier, profile, labelled);
    copier_info(&labeller.copier);
    vec_each(thread, &profile->threads) {
        thread_id copy = copier_thread(&labeller.copier, thread);
        vec_each(run, &thread->runs)
            profile_add_run(labelled, copy,
                            label_run(&labeller, root_of(&labeller, thread->key, run), *run));
        int_map_deinit(&labeller.roots);
    }
    copier_deinit(&labeller.copier);
    free(labeller.frames);
    free(labeller.wait_frames);
    int_map_deinit(&labeller.stacks);
    int_map_deinit(&labeller.waits);
    vec_deinit(&labeller.path);
    return labelled;
}
