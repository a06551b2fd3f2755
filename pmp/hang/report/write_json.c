#include "pmp/hang/report/write_json.h"

#include "collapse/base/clock.h"
#include "collapse/base/json_writer.h"
#include "collapse/report/stall_words.h"
#include "pmp/hang/program_frames.h"
#include "pmp/hang/report/describe_crash.h"
#include "pmp/hang/report/describe_movement.h"
#include "pmp/hang/report/describe_object.h"
#include "pmp/hang/report/describe_wait.h"
#include "pmp/hang/report/verdict.h"
#include "pmp/runtime/runtimes.h"

#include <math.h>
#include <string.h>

static void put_text(struct json_writer *json, const char *key, const char *text)
{
    json_put_string(json, key, *text ? text : NULL);
}

static void put_known(struct json_writer *json, const char *key, bool is_known, long double value)
{
    json_put_number(json, key, is_known ? value : NAN);
}

static void put_language(struct json_writer *json, const struct runtime *runtime)
{
    const char *module = runtime ? runtime->frames_module : "[]";
    CLEANUP(free_ptr) char *language = mem_copy(module + 1, strlen(module) - 2);
    put_text(json, "language", language);
}

static void put_frames(struct json_writer *json, const struct snapshot *snapshot, stack_id stack)
{
    const struct profile *profile = snapshot->profile;
    bool hides_native = snapshot->only_language && stack_has_language(profile, stack);
    json_begin_array(json, "frames");
    for (; stack; stack = profile_parent(profile, stack)) {
        const struct frame *frame = profile_leaf(profile, stack);
        const struct module *module = &profile->modules.data[frame->module];
        if (frame->kind == FRAME_LABEL || (hides_native && !frame->is_language))
            continue;
        json_begin_object(json, NULL);
        put_text(json, "function",
                 frame->kind == FRAME_UNNAMED ? "" : stack_function(profile, stack));
        put_text(json, "module", profile_text(profile, module->name));
        put_text(json, "build_id", profile_text(profile, module->build_id));
        put_known(json, "offset", frame->has_address, frame->address);
        put_text(json, "file", profile_text(profile, frame->file));
        put_known(json, "line", frame->line, frame->line);
        json_put_bool(json, "inlined", frame->inline_depth);
        put_language(json, runtime_of_frame(profile, frame));
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_holder(struct json_writer *json, struct holder holder)
{
    json_begin_object(json, NULL);
    json_put_int(json, "pid", holder.pid);
    put_known(json, "tid", holder.tid, holder.tid);
    json_end_object(json);
}

static void put_sockets(struct json_writer *json, const struct snapshot *snapshot,
                        const struct wait *wait)
{
    json_begin_array(json, "sockets");
    for (size_t i = 0; i < wait->file_count && i < DESCRIBED_FILES; i++) {
        const struct wait_file *file = &wait->files[i];
        if (file->type != FILE_TCP && file->type != FILE_UDP && file->type != FILE_UNIX_SOCKET)
            continue;
        json_begin_object(json, NULL);
        put_text(json, "address", snapshot_text(snapshot, file->name));
        put_text(json, "peer", snapshot_text(snapshot, file->peer));
        json_put_string(json, "state", tcp_state_name(file->socket.state));
        bool is_unix = file->type == FILE_UNIX_SOCKET;
        put_known(json, "unread", !is_unix || file->socket.peer_pid, file->socket.unread);
        put_known(json, "unsent", !is_unix, file->socket.unsent);
        put_known(json, "peer_pid", file->socket.peer_pid, file->socket.peer_pid);
        put_known(json, "unread_by_peer", file->socket.peer_pid, file->socket.unread_by_peer);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_wait(struct json_writer *json, const struct snapshot *snapshot,
                     const struct judged_thread *thread)
{
    static const char *const doubts[DOUBT_COUNT] = {
        [DOUBT_OTHER_THREAD] = "other_thread",
        [DOUBT_OTHER_PROCESS] = "other_process",
        [DOUBT_TIMER] = "timer",
        [DOUBT_SIGNAL] = "signal",
        [DOUBT_HALTED] = "halted",
    };
    const struct wait *wait = &thread->wait;
    if (!wait->kind) {
        json_put_null(json, "wait");
        return;
    }
    CLEANUP(text_deinit) struct text detail = {0};
    text_printf(&detail, "waits ");
    describe_wait(&detail, snapshot, thread, false);
    const struct named_lock *named = wait_named_lock(snapshot, wait);
    json_begin_object(json, "wait");
    json_put_string(json, "kind", named ? named->key : wait_traits[wait->kind].name);
    json_put_string(json, "detail", text_str(&detail));
    json_put_raw(json, "timed",
                 wait->is_timed             ? "true"
                 : wait_shows_timeout(wait) ? "false"
                                            : "null");
    put_known(json, "timeout_s", wait->is_timed && wait->timeout_s >= 0,
              roundl(wait->timeout_s * 1e6L) / 1e6L);
    json_put_string(json, "doubt", doubts[thread->doubt]);
    json_begin_array(json, "holders");
    vec_each(holder, &wait->holders)
        put_holder(json, *holder);
    json_end_array(json);
    json_put_string(json, "lock", wait->futex.words ? wait->futex.words->key : NULL);
    json_put_bool(json, "inferred", wait->is_inferred);
    put_sockets(json, snapshot, wait);
    json_end_object(json);
}

static void put_thread(struct json_writer *json, const struct snapshot *snapshot,
                       const struct judged_thread *thread)
{
    static const char *const activities[ACTIVITY_COUNT] = {"blocked", "waking", "spinning",
                                                           "working"};
    bool is_core = snapshot->origin.is_core;
    json_begin_object(json, NULL);
    json_put_int(json, "tid", thread->seen->tid);
    json_put_string(json, "name", *thread->seen->name || !is_core ? thread->seen->name : NULL);
    json_put_string(json, "state",
                    thread->seen->state ? thread_state_name(thread->seen->state) : NULL);
    json_put_string(json, "progress",
                    thread->seen->is_shown && !is_core ? activities[thread->activity] : NULL);
    json_put_string(json, "since", movement_name(thread->seen->movement));
    put_known(json, "share", thread->seen->watch.share,
              roundl(thread->seen->watch.share * 1e3L) / 1e3L);
    json_put_string(json, "syscall", syscall_name(thread->seen->blocked.call.number));
    json_put_bool(json, "truncated", stack_is_truncated(snapshot->profile, thread->seen->stack));
    put_wait(json, snapshot, thread);
    put_frames(json, snapshot, thread->seen->stack);
    const struct text *kernel = &thread->seen->kernel_frames;
    json_begin_array(json, "kernel_frames");
    for (size_t at = 0; at < kernel->len; at += strlen(kernel->data + at) + 1)
        json_put_string(json, NULL, kernel->data + at);
    json_end_array(json);
    json_end_object(json);
}

static void put_task(struct json_writer *json, const struct snapshot *snapshot,
                     const struct snapshot_task *task)
{
    json_begin_object(json, NULL);
    json_put_number(json, "id", task->id);
    json_put_string(json, "name", snapshot_text(snapshot, task->name));
    json_put_string(json, "state", thread_state_name(task->state));
    json_put_string(json, "reason", snapshot_text(snapshot, task->reason));
    put_known(json, "mailbox", task->mailbox >= 0, task->mailbox);
    put_known(json, "awaits", task->awaited_id, task->awaited_id);
    put_text(json, "started_by",
             task->creator ? stack_function(snapshot->profile, task->creator) : "");
    json_put_bool(json, "truncated", stack_is_truncated(snapshot->profile, task->stack));
    put_frames(json, snapshot, task->stack);
    json_end_object(json);
}

static void put_process(struct json_writer *json, const struct judgement *judgement,
                        const struct snapshot_process *process)
{
    json_begin_object(json, NULL);
    json_put_int(json, "pid", process->pid);
    json_put_string(json, "name", process->name);
    put_text(json, "command", snapshot_text(judgement->snapshot, process->command));
    json_put_bool(json, "target", process->is_target);
    json_put_raw(json, "frozen",
                 judgement->snapshot->origin.is_core ? "null"
                 : process->is_frozen                ? "true"
                                                     : "false");
    json_begin_array(json, "threads");
    vec_each(thread, &judgement->threads)
        if (thread->process == process && thread->seen->is_followed)
            put_thread(json, judgement->snapshot, thread);
    json_end_array(json);
    json_begin_array(json, "tasks");
    vec_each(task, &judgement->snapshot->tasks)
        if (task->pid == process->pid)
            put_task(json, judgement->snapshot, task);
    json_end_array(json);
    json_end_object(json);
}

static void put_crash(struct json_writer *json, const struct snapshot *snapshot)
{
    const struct crash *crash = &snapshot->crash;
    if (!crash->signal)
        return json_put_null(json, "crash");
    json_begin_object(json, "crash");
    json_put_string(json, "signal", crash_signal_name(crash->signal));
    json_put_int(json, "tid", crash->tid);
    json_put_string(json, "cause", crash_cause_name(crash->cause));
    put_known(json, "address", crash->cause == CRASH_FAULT, crash->addr);
    put_known(json, "sender", crash->sender, crash->sender);
    put_text(json, "message", snapshot_text(snapshot, crash->message));
    json_end_object(json);
}

static void put_time(struct json_writer *json, int64_t unix_ns)
{
    json_put_string(json, "time", unix_ns ? time_with_date(unix_ns).text : NULL);
}

static void put_origin(struct json_writer *json, const struct snapshot *snapshot)
{
    const struct origin *origin = &snapshot->origin;
    put_time(json, origin->unix_ns);
    put_text(json, "host", snapshot_text(snapshot, origin->host));
    put_text(json, "kernel", snapshot_text(snapshot, origin->kernel));
    json_put_bool(json, "core", origin->is_core);
    json_put_bool(json, "cut_off", origin->core_size < origin->whole_core_size);
    put_crash(json, snapshot);
    if (!snapshot->earlier.exists)
        return json_put_null(json, "earlier");
    json_begin_object(json, "earlier");
    put_time(json, snapshot->earlier.unix_ns);
    json_begin_array(json, "ended");
    vec_each(tid, &snapshot->earlier.ended)
        json_put_int(json, NULL, *tid);
    json_end_array(json);
    json_end_object(json);
}

static void put_task_cycles(struct json_writer *json, const struct judgement *judgement)
{
    json_begin_array(json, "task_cycles");
    vec_each(cycle, &judgement->task_cycles) {
        json_begin_object(json, NULL);
        json_put_int(json, "pid", cycle->data[0]->pid);
        json_begin_array(json, "ids");
        vec_each(task, cycle)
            json_put_number(json, NULL, (*task)->id);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_deadlocks(struct json_writer *json, const struct judgement *judgement,
                          const char *key, bool is_likely)
{
    json_begin_array(json, key);
    vec_each(deadlock, &judgement->deadlocks) {
        if (deadlock->is_likely != is_likely)
            continue;
        json_begin_array(json, NULL);
        vec_each(thread, &deadlock->threads)
            json_put_int(json, NULL, (*thread)->seen->tid);
        json_end_array(json);
    }
    json_end_array(json);
}

void dump_write_json(const struct judgement *judgement, FILE *out)
{
    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    CLEANUP(text_deinit) struct text verdict = {0};
    verdict_describe_in_one_line(&verdict, judgement);
    json_put_string(&json, "verdict", text_str(&verdict));
    put_origin(&json, judgement->snapshot);
    put_deadlocks(&json, judgement, "deadlocks", false);
    put_deadlocks(&json, judgement, "likely_deadlocks", true);
    put_task_cycles(&json, judgement);
    json_begin_array(&json, "stalls");
    vec_each(stall, &judgement->stalls) {
        json_begin_object(&json, NULL);
        stall_put_members(&json, judgement->snapshot->profile, stall, 0);
        json_end_object(&json);
    }
    json_end_array(&json);

    CLEANUP(int_map_deinit) struct int_map holds = {0};
    vec_each(thread, &judgement->threads)
        vec_each(holder, &thread->wait.holders)
            int_map_set(&holds, holder->pid, true);
    json_begin_array(&json, "processes");
    vec_each(process, &judgement->snapshot->processes)
        if (process->is_target)
            put_process(&json, judgement, process);
    vec_each(process, &judgement->snapshot->processes)
        if (!process->is_target && int_map_get(&holds, process->pid))
            put_process(&json, judgement, process);
    json_end_array(&json);
    json_end_object(&json);
    fputc('\n', out);
}
