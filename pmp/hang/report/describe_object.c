#include "pmp/hang/report/describe_object.h"

#include "pmp/runtime/waits.h"

#include <inttypes.h>

const struct named_lock *wait_named_lock(const struct snapshot *snapshot, const struct wait *wait)
{
    return wait->kind == WAITS_RUNTIME_LOCK
               ? runtime_named_lock(snapshot_text(snapshot, wait->futex.runtime))
               : NULL;
}

const char *wait_noun(const struct snapshot *snapshot, const struct wait *wait)
{
    static const char *const nouns[WAIT_KIND_COUNT] = {
        [WAITS_MUTEX] = "mutex",
        [WAITS_RWLOCK] = "rwlock",
        [WAITS_STDIO_LOCK] = "stdio lock",
        [WAITS_LOCK] = "lock",
        [WAITS_RUNTIME_LOCK] = "lock",
        [WAITS_CONDITION] = "condition variable",
        [WAITS_SEMAPHORE] = "semaphore",
        [WAITS_BARRIER] = "barrier",
        [WAITS_ONCE] = "one-time initialisation",
        [WAITS_FUTEX] = "futex",
    };
    if (wait->futex.words)
        return wait->futex.words->noun;
    const struct named_lock *named = wait_named_lock(snapshot, wait);
    return named ? named->noun : nouns[wait->kind];
}

static void describe_futex(struct text *out, const struct snapshot *snapshot,
                           const struct wait *wait)
{
    const char *noun = wait_noun(snapshot, wait);
    if (wait->kind == WAITS_JOIN) {
        text_printf(out, "to join%s", wait->holders.len ? "" : " a thread");
    } else if (wait->is_refused) {
        text_printf(out, "for a mutex that the kernel has refused it");
    } else if (wait->futex.words && wait->futex.words->is_only_one) {
        text_printf(out, "for %s", noun);
    } else if (wait->futex.variable) {
        text_printf(out, "for %s %s", noun, snapshot_text(snapshot, wait->futex.variable));
        if (wait->futex.offset)
            text_printf(out, "+0x%" PRIx64, wait->futex.offset);
    } else {
        text_printf(out, "for the %s at 0x%" PRIx64, noun, wait->futex.address);
    }
    if (wait->futex.readers)
        text_printf(out, " held by %u reader%s", wait->futex.readers, plural(wait->futex.readers));
}

static void describe_file(struct text *out, const struct snapshot *snapshot,
                          const struct wait_file *file)
{
    const char *name = snapshot_text(snapshot, file->name);
    switch (file->type) {
    case FILE_CLOSED:
        return text_printf(out, "descriptor %d", file->fd);
    case FILE_FIFO:
        return text_printf(out, "FIFO %s", name);
    case FILE_TCP:
    case FILE_UDP:
        return text_printf(out, "%s %s%s%s", file->type == FILE_TCP ? "TCP" : "UDP", name,
                           file->peer ? " -> " : "", snapshot_text(snapshot, file->peer));
    case FILE_UNIX_SOCKET:
        if (file->name)
            return text_printf(out, "Unix socket %s", name);
        return text_printf(out, "Unix socket:[%" PRIu64 "]", file->inode);
    case FILE_PIPE:
    case FILE_OTHER_SOCKET:
    case FILE_OTHER:
        return text_printf(out, "%s", name);
    }
}

static void describe_poll(struct text *out, const struct snapshot *snapshot,
                          const struct wait *wait)
{
    text_printf(out, "for events");
    for (size_t i = 0; i < wait->file_count && i < DESCRIBED_FILES; i++) {
        text_printf(out, i ? ", " : " on ");
        describe_file(out, snapshot, &wait->files[i]);
    }
    if (wait->file_count > MOST_FILES)
        text_printf(out, " and hundreds more");
    else if (wait->file_count > DESCRIBED_FILES)
        text_printf(out, " and %zu more", wait->file_count - DESCRIBED_FILES);
}

static void describe_fifo_open(struct text *out, const struct snapshot *snapshot,
                               const struct wait *wait)
{
    bool writes = wait->direction == TO_WRITE;
    text_printf(out, "to open ");
    describe_file(out, snapshot, &wait->files[0]);
    text_printf(out, " for %s", writes ? "writing" : "reading");
    if (wait->has_no_partner)
        text_printf(out, ": nobody has it open for %s", writes ? "reading" : "writing");
}

static void describe_files(struct text *out, const struct snapshot *snapshot,
                           const struct wait *wait, long call)
{
    if (wait->kind == WAITS_POLL)
        return describe_poll(out, snapshot, wait);
    if (wait->kind == WAITS_FIFO_OPEN)
        return describe_fifo_open(out, snapshot, wait);
    if (wait_is_known_by_call(wait))
        text_printf(out, "in %s on ", syscall_name(call));
    else if (wait->kind == WAITS_FILE_LOCK)
        text_printf(out, "for a lock on ");
    else if (wait->kind == WAITS_ACCEPT)
        text_printf(out, "for a connection to ");
    else if (wait->kind == WAITS_CONNECT)
        text_printf(out, wait->object == ON_PATH ? "to connect to " : "to connect ");
    else
        text_printf(out, wait->direction == TO_WRITE ? "to write to " : "to read from ");
    describe_file(out, snapshot, &wait->files[0]);
}

static void describe_call(struct text *out, long call)
{
    if (call == -1)
        text_printf(out, "in the kernel, outside any system call (as in a page fault)");
    else if (syscall_name(call))
        text_printf(out, "in %s", syscall_name(call));
    else
        text_printf(out, "in system call %ld", call);
}

void describe_object(struct text *out, const struct snapshot *snapshot,
                     const struct judged_thread *thread)
{
    const struct wait *wait = &thread->wait;
    long call = thread->seen->blocked.call.number;
    switch (wait->object) {
    case ON_UNKNOWN:
        return describe_call(out, call);
    case ON_EVENT:
        return text_printf(out, wait->kind == WAITS_SLEEP ? "for a sleep to end" : "for a signal");
    case ON_FUTEX:
        return describe_futex(out, snapshot, wait);
    case ON_DESCRIPTORS:
    case ON_PATH:
        return describe_files(out, snapshot, wait, call);
    case ON_CHILDREN:
        return text_printf(out, "for %s",
                           !wait->children.count      ? "a child"
                           : wait->children.is_vfork  ? "an exec or exit by its child"
                           : wait->children.count > 1 ? "one of its children"
                                                      : "its child");
    case ON_SEMAPHORE_SET:
        return text_printf(out, "for System V semaphore set %d", wait->semaphore_set);
    case ON_FREEZER:
        return text_printf(out, "to be thawed");
    }
}
