#include "pmp/hang/saved/fields.h"

// ROW is the type that the table is for.
#define FIELD(key_, type_, member, ...)                                        \
    {                                                                          \
        .key = (key_), .type = FIELD_##type_, .offset = offsetof(ROW, member), \
        .size = sizeof(__typeof__(((ROW *)0)->member)), __VA_ARGS__            \
    }
#define CHOICE(key, member, ...) \
    FIELD(key, CHOICE, member, .names = (const char *const[]){__VA_ARGS__, NULL})
#define STATES "unknown", "running", "sleeping", "disk", "stopped"

#define ROW struct crash
static const struct field crash_fields[] = {
    FIELD("signal", NATURAL, signal),
    FIELD("tid", NATURAL, tid),
    CHOICE("cause", cause, "unexplained", "fault", "raised", "sent", "kernel"),
    FIELD("code", SIGNED, code),
    FIELD("address", ADDRESS, addr),
    FIELD("bad_pc", FLAG, is_at_bad_pc),
    FIELD("out_of_stack", FLAG, is_out_of_stack),
    FIELD("sender", SIGNED, sender),
    FIELD("message", STRING, message),
    FIELD("interrupted", STACK, interrupted),
    {0},
};
#undef ROW

#define ROW struct snapshot
const struct field snapshot_fields[] = {
    FIELD("unix_ns", NATURAL, origin.unix_ns),
    FIELD("host", STRING, origin.host),
    FIELD("kernel", STRING, origin.kernel),
    FIELD("boot_id", STRING, origin.boot_id),
    FIELD("core", FLAG, origin.is_core),
    FIELD("core_size", UNSIGNED, origin.core_size),
    FIELD("whole_core_size", UNSIGNED, origin.whole_core_size),
    FIELD("crash", OBJECT, crash, .members = crash_fields),
    FIELD("warnings", TEXTS, warnings),
    FIELD("watched_ns", NATURAL, watched_ns),
    {0},
};
#undef ROW

#define ROW struct snapshot_process
const struct field process_fields[] = {
    FIELD("pid", NATURAL, pid),
    FIELD("name", NAME, name),
    FIELD("command", STRING, command),
    FIELD("thread_count", NATURAL, thread_count),
    FIELD("target", FLAG, is_target),
    FIELD("zombie", FLAG, is_zombie),
    FIELD("dead_leader", FLAG, has_dead_leader),
    FIELD("frozen", FLAG, is_frozen),
    FIELD("nested", FLAG, is_nested),
    FIELD("catches_any_signal", FLAG, catches_any_signal),
    FIELD("catches_child", FLAG, catches_child),
    FIELD("catches_timer", FLAG, catches_timer),
    FIELD("tracer", NATURAL, tracer),
    FIELD("inner_pid", SIGNED, inner_pid),
    FIELD("mark", UNSIGNED, mark),
    FIELD("start_ticks", UNSIGNED, start_ticks),
    FIELD("initial_sp", ADDRESS, initial_sp),
    FIELD("other_children", UNSIGNED, other_children),
    FIELD("cpu_before_ns", SIGNED, cpu_before_ns),
    FIELD("cpu_after_ns", SIGNED, cpu_after_ns),
    FIELD("hides_calls", FLAG, hides_calls),
    {0},
};
#undef ROW

#define ROW struct wait_file
static const struct field file_fields[] = {
    CHOICE("type", type, "unknown", "other", "pipe", "fifo", "tcp", "udp", "unix", "other_socket"),
    FIELD("fd", SIGNED, fd),
    FIELD("name", STRING, name),
    FIELD("peer", STRING, peer),
    FIELD("inode", UNSIGNED, inode),
    FIELD("tcp_state", UNSIGNED, socket.state),
    FIELD("unread", UNSIGNED, socket.unread),
    FIELD("unsent", UNSIGNED, socket.unsent),
    FIELD("unread_by_peer", UNSIGNED, socket.unread_by_peer),
    FIELD("unaccepted", FLAG, socket.is_unaccepted),
    FIELD("peer_pid", NATURAL, socket.peer_pid),
    {0},
};
#undef ROW

#define ROW struct holder
static const struct field holder_fields[] = {
    FIELD("pid", NATURAL, pid),
    FIELD("tid", NATURAL, tid),
    {0},
};
#undef ROW

_Static_assert(WAIT_KIND_COUNT == 24 && DESCRIBED_FILES == 3, "the table below lists each");

#define ROW struct wait
static const struct field wait_fields[] = {
    CHOICE("kind", kind, "none", "mutex", "rwlock", "stdio_lock", "lock", "runtime_lock",
           "file_lock", "join", "condition", "semaphore", "barrier", "once", "futex", "pipe",
           "fifo_open", "socket", "accept", "connect", "file", "poll", "child", "sleep", "signal",
           "other"),
    CHOICE("object", object, "unknown", "event", "futex", "descriptors", "path", "children",
           "semaphore_set", "freezer"),
    CHOICE("direction", direction, "neither", "read", "write"),
    FIELD("address", ADDRESS, futex.address),
    FIELD("variable", STRING, futex.variable),
    FIELD("variable_offset", UNSIGNED, futex.offset),
    FIELD("module", STRING, futex.module_path),
    FIELD("build_id", STRING, futex.build_id),
    FIELD("module_offset", ADDRESS, futex.module_offset),
    FIELD("runtime", STRING, futex.runtime),
    FIELD("readers", UNSIGNED, futex.readers),
    FIELD("lock", LOCK_WORDS, futex.words),
    FIELD("file_1", OBJECT, files[0], .members = file_fields),
    FIELD("file_2", OBJECT, files[1], .members = file_fields),
    FIELD("file_3", OBJECT, files[2], .members = file_fields),
    FIELD("file_count", UNSIGNED, file_count),
    FIELD("child_count", UNSIGNED, children.count),
    FIELD("vfork", FLAG, children.is_vfork),
    FIELD("semaphore_set", SIGNED, semaphore_set),
    FIELD("timed", FLAG, is_timed),
    FIELD("deadline", FLAG, is_deadline),
    FIELD("timeout_s", REAL, timeout_s),
    FIELD("holders", HOLDERS, holders, .members = holder_fields),
    FIELD("certain", FLAG, is_certain),
    FIELD("inferred", FLAG, is_inferred),
    FIELD("interruptible", FLAG, is_interruptible),
    FIELD("unchecked", FLAG, is_unchecked),
    FIELD("shared", FLAG, is_shared),
    FIELD("vague_id", FLAG, has_vague_id),
    FIELD("inherits_priority", FLAG, inherits_priority),
    FIELD("refused", FLAG, is_refused),
    FIELD("other_child", FLAG, has_other_child),
    FIELD("owner_is_gone", FLAG, owner_is_gone),
    FIELD("gone_owner", SIGNED, gone_owner),
    FIELD("inherited", FLAG, is_inherited),
    FIELD("has_lock_fd", FLAG, has_lock_fd),
    FIELD("lock_fd", SIGNED, lock_fd),
    FIELD("no_partner", FLAG, has_no_partner),
    FIELD("may_be_woken", FLAG, may_be_woken),
    FIELD("from_memory", FLAG, is_from_memory),
    FIELD("over", FLAG, is_over),
    {0},
};
#undef ROW

#define ROW struct watch
static const struct field watch_fields[] = {
    FIELD("has_samples", FLAG, has_samples),
    FIELD("samples", UNSIGNED, samples),
    FIELD("cpu_ns", SIGNED, cpu_ns),
    FIELD("times_scheduled", UNSIGNED, times_scheduled),
    FIELD("stops", UNSIGNED, stops),
    FIELD("share", REAL, share),
    {0},
};
#undef ROW

// A call's later arguments are left out: nothing is judged by them, and they may be secrets.
#define ROW struct snapshot_thread
const struct field thread_fields[] = {
    FIELD("pid", NATURAL, pid),
    FIELD("tid", NATURAL, tid),
    FIELD("name", NAME, name),
    FIELD("shown", FLAG, is_shown),
    FIELD("followed", FLAG, is_followed),
    CHOICE("state", state, STATES),
    FIELD("in_own_code", FLAG, blocked.is_running),
    FIELD("syscall", SYSCALL, blocked.call.number),
    FIELD("argument_1", ADDRESS, blocked.call.arguments[0]),
    FIELD("argument_2", ADDRESS, blocked.call.arguments[1]),
    FIELD("sp", ADDRESS, blocked.sp),
    FIELD("pc", ADDRESS, blocked.pc),
    FIELD("stack", STACK, stack),
    FIELD("kernel_frames", TEXTS, kernel_frames),
    FIELD("wait", OBJECT, wait, .members = wait_fields),
    FIELD("watch", OBJECT, watch, .members = watch_fields),
    CHOICE("second_look", second_look, "not_taken", "differed", "repeated", "stood_still"),
    FIELD("inner_tid", SIGNED, inner_tid),
    FIELD("turns", UNSIGNED, turns),
    {0},
};
#undef ROW

#define ROW struct snapshot_task
const struct field task_fields[] = {
    FIELD("pid", NATURAL, pid),
    FIELD("id", UNSIGNED, id),
    FIELD("runtime", TASK_KIND, kind),
    FIELD("awaits", UNSIGNED, awaited_id),
    FIELD("name", STRING, name),
    FIELD("reason", STRING, reason),
    FIELD("aim", STRING, aim),
    CHOICE("state", state, STATES),
    CHOICE("wait", wait, "none", "rest", "peer", "lock", "forever"),
    FIELD("housekeeping", FLAG, is_housekeeping),
    FIELD("mailbox", SIGNED, mailbox),
    FIELD("stack", STACK, stack),
    FIELD("creator", STACK, creator),
    {0},
};
#undef ROW
