#include "pmp/hang/report/describe_object.h"

#include "pmp/hang/report/describe_thread.h"
#include "pmp/runtime/waits.h"

#include <inttypes.h>
#include <netinet/tcp.h>
#include <string.h>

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

// Only what is out of the ordinary is told of a listener.
static void describe_socket(struct text *out, const struct snapshot *snapshot,
                            const struct wait_file *file)
{
    CLEANUP(text_deinit) struct text facts = {0};
    const char *state = tcp_state_name(file->socket.state);
    uint32_t unread = file->socket.unread, by_peer = file->socket.unread_by_peer;
    if (file->type == FILE_TCP && !file->peer) {
        if (unread)
            text_printf(out, " (%u connection%s not accepted)", unread, plural(unread));
        return;
    }
    if (state)
        text_printf(&facts, "; %s", state);
    if (unread)
        text_printf(&facts, "; %u byte%s unread", unread, plural(unread));
    if (file->socket.unsent && file->socket.state != TCP_SYN_SENT)
        text_printf(&facts, "; %u byte%s not yet delivered", file->socket.unsent,
                    plural(file->socket.unsent));
    if (file->socket.peer_pid) {
        text_printf(&facts, "; the other end is ");
        describe_holder(&facts, snapshot, (struct holder){file->socket.peer_pid, 0}, false);
        text_printf(&facts, "%s", file->socket.is_unaccepted ? ", which has not accepted it" : "");
    }
    if (by_peer)
        text_printf(&facts, "; %u byte%s unread at the other end", by_peer, plural(by_peer));
    if (facts.len)
        text_printf(out, " (%s)", facts.data + strlen("; "));
}

static void describe_file(struct text *out, const struct snapshot *snapshot,
                          const struct wait_file *file)
{
    const char *name = snapshot_text(snapshot, file->name);
    switch (file->type) {
    case FILE_CLOSED:
        // On arm64, the result of a call that has ended takes the place of its first argument.
        return file->fd < 0 ? text_printf(out, "a descriptor")
                            : text_printf(out, "descriptor %d", file->fd);
    case FILE_FIFO:
        return text_printf(out, "FIFO %s", name);
    case FILE_TCP:
    case FILE_UDP:
        text_printf(out, "%s %s%s%s", file->type == FILE_TCP ? "TCP" : "UDP", name,
                    file->peer ? " -> " : "", snapshot_text(snapshot, file->peer));
        return describe_socket(out, snapshot, file);
    case FILE_UNIX_SOCKET:
        if (file->name)
            text_printf(out, "Unix socket %s", name);
        else
            text_printf(out, "Unix socket:[%" PRIu64 "]", file->inode);
        return describe_socket(out, snapshot, file);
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
        text_printf(out, "in %s on ", syscall_name(call) ?: "a system call");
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
    else if (call == SYSCALL_OF_ANOTHER_SYSTEM)
        text_printf(out, "in a system call that this pmp does not know");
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
