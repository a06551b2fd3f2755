#include "pmp/hang/snapshot.h"

#include <stdio.h>
#include <string.h>

struct snapshot *snapshot_create(void)
{
    struct snapshot *snapshot = mem_zeroed(1, sizeof(*snapshot));
    snapshot->profile = profile_create();
    return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    vec_each(thread, &snapshot->threads) {
        wait_deinit(&thread->wait);
        text_deinit(&thread->kernel_frames);
    }
    vec_deinit(&snapshot->threads);
    vec_deinit(&snapshot->processes);
    text_deinit(&snapshot->warnings);
    vec_deinit(&snapshot->earlier.ended);
    vec_deinit(&snapshot->tasks);
    vec_deinit(&snapshot->first_tasks);
    int_map_deinit(&snapshot->process_index);
    int_map_deinit(&snapshot->thread_index);
    strings_deinit(&snapshot->strings);
    profile_destroy(snapshot->profile);
    free(snapshot);
}

// A verdict is made of lines, so no name may hold a control code.
void snapshot_copy_name(char to[PROC_NAME_SIZE], const char *name)
{
    CLEANUP(text_deinit) struct text clean = {0};
    text_append_clean(&clean, name, strlen(name));
    size_t len = clean.len < PROC_NAME_SIZE ? clean.len : PROC_NAME_SIZE - 1;
    while ((text_str(&clean)[len] & 0xc0) == 0x80)
        len--;
    snprintf(to, len + 1, "%s", text_str(&clean));
}

struct snapshot_process *snapshot_add_process(struct snapshot *snapshot, pid_t pid,
                                              const char *name)
{
    struct snapshot_process process = {.pid = pid};
    snapshot_copy_name(process.name, name);
    vec_push(&snapshot->processes, process);
    int_map_set(&snapshot->process_index, pid, snapshot->processes.len);
    return vec_last(&snapshot->processes);
}

struct snapshot_thread *snapshot_add_thread(struct snapshot *snapshot, pid_t pid, pid_t tid,
                                            const char *name)
{
    struct snapshot_thread thread = {.pid = pid, .tid = tid, .blocked = NOT_BLOCKED};
    snapshot_copy_name(thread.name, name);
    vec_push(&snapshot->threads, thread);
    int_map_set(&snapshot->thread_index, tid, snapshot->threads.len);
    return vec_last(&snapshot->threads);
}

void snapshot_rename_thread(struct snapshot_thread *thread, const char *name)
{
    snapshot_copy_name(thread->name, name);
}

struct snapshot_process *snapshot_process(const struct snapshot *snapshot, pid_t pid)
{
    size_t row = int_map_get(&snapshot->process_index, pid);
    return row ? &snapshot->processes.data[row - 1] : NULL;
}

struct snapshot_thread *snapshot_thread(const struct snapshot *snapshot, pid_t tid)
{
    size_t row = int_map_get(&snapshot->thread_index, tid);
    return row ? &snapshot->threads.data[row - 1] : NULL;
}

string_id snapshot_string(struct snapshot *snapshot, const char *text)
{
    CLEANUP(text_deinit) struct text clean = {0};
    text_append_clean(&clean, text, strlen(text));
    return strings_intern(&snapshot->strings, text_str(&clean), clean.len);
}
