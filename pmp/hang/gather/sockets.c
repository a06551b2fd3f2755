#include "pmp/hang/gather/sockets.h"

#include <arpa/inet.h>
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
    enum { LOCAL = 1, REMOTE = 2, INODE = 9 };
    char *fields[MOST_FIELDS];
    if (!split(line, fields, INODE + 1))
        return;
    socket->inode = strtoull(fields[INODE], NULL, 10);
    socket->name = parse_address(table, fields[LOCAL]);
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

static void read_namespace(struct socket_table *table, pid_t tid)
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
            if (!socket.inode)
                continue;
            vec_push(&table->rows, socket);
            int_map_set(&table->row_by_inode, socket.inode, table->rows.len);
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
        read_namespace(table, tid);
    int_map_set(&table->is_namespace_read, key, true);
    uint64_t row = int_map_get(&table->row_by_inode, file->inode);
    if (!row)
        return;
    const struct wait_file *socket = &table->rows.data[row - 1];
    file->type = socket->type;
    file->name = snapshot_string(snapshot, strings_text(&table->addresses, socket->name));
    file->peer = snapshot_string(snapshot, strings_text(&table->addresses, socket->peer));
}

void socket_table_deinit(struct socket_table *table)
{
    vec_deinit(&table->rows);
    strings_deinit(&table->addresses);
    int_map_deinit(&table->row_by_inode);
    int_map_deinit(&table->is_namespace_read);
}
