#include "pmp/hang/gather/socket_peers.h"

#include "pmp/hang/gather/processes.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <string.h>
#include <sys/socket.h>

struct unix_facts {
    uint32_t peer_inode, unread;
};

// /proc does not show these. All zeros for a socket of another network namespace.
static struct unix_facts ask_about_unix(uint64_t inode)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 {AF_UNIX, .udiag_states = UINT32_MAX, .udiag_ino = inode,
                  .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN,
                  .udiag_cookie = {UINT32_MAX, UINT32_MAX}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        uint32_t attributes[64];
    } reply;
    struct unix_facts facts = {0};
    CLEANUP(close_fd) int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0)
        return facts;
    int left = (int)recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) -
               (int)offsetof(__typeof__(reply), attributes);
    if (left < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return facts;
    for (struct rtattr *at = (void *)reply.attributes; RTA_OK(at, left); at = RTA_NEXT(at, left))
        if (at->rta_type == UNIX_DIAG_PEER || at->rta_type == UNIX_DIAG_RQLEN)
            memcpy(at->rta_type == UNIX_DIAG_PEER ? &facts.peer_inode : &facts.unread, RTA_DATA(at),
                   sizeof(uint32_t));
    return facts;
}

static uint64_t find_unix_peer(struct wait_file *file)
{
    struct unix_facts own = ask_about_unix(file->inode);
    file->socket.unread = own.unread;
    if (own.peer_inode)
        file->socket.unread_by_peer = ask_about_unix(own.peer_inode).unread;
    return own.peer_inode;
}

void socket_peers_find(struct snapshot *snapshot, struct proc_cache *cache,
                       const struct snapshot_thread *thread, struct wait *wait)
{
    for (size_t i = 0; i < wait->file_count && i < DESCRIBED_FILES; i++) {
        struct wait_file *file = &wait->files[i];
        uint64_t inode = file->type == FILE_UNIX_SOCKET && file->inode ? find_unix_peer(file)
                         : file->type == FILE_TCP ? socket_table_find_peer(&cache->sockets, file)
                                                  : 0;
        if (!inode)
            continue;
        open_files_read(&cache->files, &cache->processes);
        pid_t owner = (pid_t)int_map_get(&cache->files.owner_by_socket, inode);
        // An event loop's socket to itself says nothing.
        if (owner && !(owner == thread->pid && wait->kind == WAITS_POLL) &&
            process_read(snapshot, owner))
            file->socket.peer_pid = owner;
    }
}
