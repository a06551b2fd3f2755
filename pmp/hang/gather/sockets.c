#include "pmp/hang/gather/sockets.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_TABLE = 64 << 20, MOST_FIELDS = 10 };

// Cuts off up to `count` words, and returns the rest of the line; NULL if there are fewer.
static char *split(char *line, char **fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        line += strspn(line, " ");
        if (!*line)
            return NULL;
        fields[i] = line;
        line += strcspn(line, " ");
        if (*line)
            *line++ = '\0';
    }
    return line;
}

// "0100007F:1F90": the address as 32-bit words in the machine's own order, then the port.
static string_id parse_address(struct socket_table *table, const char *field)
{
    uint32_t words[4] = {0};
    size_t digits = strcspn(field, ":");
    for (size_t i = 0; i < ARRAY_LEN(words) && i < digits / 8; i++) {
        char word[9] = "";
        memcpy(word, field + i * 8, 8);
        words[i] = strtoul(word, NULL, 16);
    }
    char host[INET6_ADDRSTRLEN] = "";
    bool is_six = digits > 8;
    inet_ntop(is_six ? AF_INET6 : AF_INET, words, host, sizeof(host));
    CLEANUP(free_ptr)
    char *address = mem_printf("%s%s%s:%lu", is_six ? "[" : "", host, is_six ? "]" : "",
                               strtoul(field + digits + (field[digits] == ':'), NULL, 16));
    return strings_intern(&table->addresses, address, strlen(address));
}

static void parse_inet(struct socket_table *table, char *line, struct wait_file *socket)
{
    enum { LOCAL = 1, REMOTE = 2, STATE = 3, QUEUES = 4, INODE = 9 };
    char *fields[MOST_FIELDS];
    if (!split(line, fields, INODE + 1))
        return;
    socket->inode = strtoull(fields[INODE], NULL, 10);
    socket->name = parse_address(table, fields[LOCAL]);
    char *unread;
    socket->socket.state = socket->type == FILE_TCP ? strtoul(fields[STATE], NULL, 16) : 0;
    socket->socket.unsent = strtoul(fields[QUEUES], &unread, 16);
    socket->socket.unread = strtoul(unread + (*unread == ':'), NULL, 16);
    if (!text_ends_with(fields[REMOTE], ":0000"))
        socket->peer = parse_address(table, fields[REMOTE]);
}

static void parse_unix(struct socket_table *table, char *line, struct wait_file *socket)
{
    enum { INODE = 6 };
    char *fields[MOST_FIELDS];
    const char *path = split(line, fields, INODE + 1);
    if (!path)
        return;
    socket->inode = strtoull(fields[INODE], NULL, 10);
    socket->name = strings_intern(&table->addresses, path, strlen(path));
}

// A listener of IPv6 shows the addresses of IPv4 as mapped ones.
static uint64_t address_key(const char *address)
{
    const char *mapped = "[::ffff:";
    address += text_starts_with(address, mapped) ? strlen(mapped) : 0;
    uint64_t key = 0;
    for (; *address; address++)
        key = *address == ']' ? key : hash_u64(key + *address);
    return key;
}

static uint64_t ends_key(uint64_t namespace, const char *own, const char *peer)
{
    return hash_u64(hash_u64(namespace + address_key(own)) + address_key(peer));
}

static void add_row(struct socket_table *table, uint64_t namespace, struct wait_file socket)
{
    vec_push(&table->rows, socket);
    vec_push(&table->namespaces, namespace);
    if (socket.inode)
        int_map_set(&table->row_by_inode, socket.inode, table->rows.len);
    if (socket.type == FILE_TCP)
        int_map_set(&table->row_by_ends,
                    ends_key(namespace, strings_text(&table->addresses, socket.name),
                             strings_text(&table->addresses, socket.peer)),
                    table->rows.len);
}

static void read_namespace(struct socket_table *table, pid_t tid, uint64_t namespace)
{
    static const struct {
        const char *name;
        enum wait_file_type type;
        void (*parse)(struct socket_table *table, char *line, struct wait_file *socket);
    } files[] = {
        {"tcp", FILE_TCP, parse_inet},          {"tcp6", FILE_TCP, parse_inet},
        {"udp", FILE_UDP, parse_inet},          {"udp6", FILE_UDP, parse_inet},
        {"unix", FILE_UNIX_SOCKET, parse_unix},
    };
    CLEANUP(text_deinit) struct text lines = {0};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        proc_read_all(&lines, LONGEST_TABLE, "/proc/%d/net/%s", tid, files[i].name);
        char *rest = lines.data;
        for (char *line; (line = strsep(&rest, "\n"));) {
            struct wait_file socket = {.type = files[i].type};
            files[i].parse(table, line, &socket);
            if (socket.inode || socket.socket.state == TCP_ESTABLISHED)
                add_row(table, namespace, socket);
        }
    }
}

void socket_table_describe(struct socket_table *table, struct snapshot *snapshot, pid_t tid,
                           struct wait_file *file)
{
    char path[64], network[64] = "";
    snprintf(path, sizeof(path), "/proc/%d/ns/net", tid);
    uint64_t key = readlink(path, network, sizeof(network)) > 0
                       ? hash_bytes(network, sizeof(network))
                       : (uint64_t)tid;
    if (!int_map_get(&table->is_namespace_read, key))
        read_namespace(table, tid, key);
    int_map_set(&table->is_namespace_read, key, true);
    uint64_t row = int_map_get(&table->row_by_inode, file->inode);
    if (!row)
        return;
    const struct wait_file *socket = &table->rows.data[row - 1];
    file->type = socket->type;
    file->socket = socket->socket;
    file->name = snapshot_string(snapshot, strings_text(&table->addresses, socket->name));
    file->peer = snapshot_string(snapshot, strings_text(&table->addresses, socket->peer));
}

static const struct wait_file *find_by_ends(const struct socket_table *table, uint64_t namespace,
                                            const char *own, const char *peer)
{
    uint64_t row = int_map_get(&table->row_by_ends, ends_key(namespace, own, peer));
    return row ? &table->rows.data[row - 1] : NULL;
}

// One that listens on any address is the peer only if the address is known to be this machine's.
static uint64_t find_listener(const struct socket_table *table, uint64_t namespace,
                              const char *address, bool is_local)
{
    const char *port = strrchr(address, ':') ?: "";
    CLEANUP(free_ptr) char *any = mem_printf("0.0.0.0%s", port);
    CLEANUP(free_ptr) char *any_six = mem_printf("[::]%s", port);
    const char *names[] = {address, any, any_six};
    for (size_t i = 0; i < (is_local ? ARRAY_LEN(names) : 1); i++) {
        const struct wait_file *listener = find_by_ends(table, namespace, names[i], "");
        if (listener && listener->socket.state == TCP_LISTEN)
            return listener->inode;
    }
    return 0;
}

uint64_t socket_table_find_peer(const struct socket_table *table, struct wait_file *file)
{
    uint64_t row = int_map_get(&table->row_by_inode, file->inode);
    if (!row || !table->rows.data[row - 1].peer)
        return 0;
    uint64_t namespace = table->namespaces.data[row - 1];
    const char *own = strings_text(&table->addresses, table->rows.data[row - 1].name),
               *peer = strings_text(&table->addresses, table->rows.data[row - 1].peer);
    const struct wait_file *other = find_by_ends(table, namespace, peer, own);
    if (other)
        file->socket.unread_by_peer = other->socket.unread;
    if (other && other->inode)
        return other->inode;
    if (!other && file->socket.state != TCP_SYN_SENT)
        return 0;
    bool is_local = other || text_starts_with(peer, "127.") ||
                    strncmp(own, peer, strrchr(own, ':') - own + 1) == 0;
    uint64_t listener = find_listener(table, namespace, peer, is_local);
    file->socket.is_unaccepted = listener;
    return listener;
}

void socket_table_deinit(struct socket_table *table)
{
    int_map_deinit(&table->row_by_ends);
    vec_deinit(&table->namespaces);
    vec_deinit(&table->rows);
    strings_deinit(&table->addresses);
    int_map_deinit(&table->row_by_inode);
    int_map_deinit(&table->is_namespace_read);
}
