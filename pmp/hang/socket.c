// Socket addresses, from the tables of the target's own network namespace.
#include "pmp/hang/census.h"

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
static void append_address(struct text *out, const char *field)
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
    text_printf(out, "%s%s%s:%lu", is_six ? "[" : "", host, is_six ? "]" : "",
                strtoul(field + digits + (field[digits] == ':'), NULL, 16));
}

static uint64_t parse_inet(char *line, const char *protocol, struct text *out)
{
    enum { LOCAL = 1, REMOTE = 2, INODE = 9 };
    char *fields[MOST_FIELDS];
    if (!split(line, fields, INODE + 1))
        return 0;
    text_printf(out, "%s ", protocol);
    append_address(out, fields[LOCAL]);
    if (!text_ends_with(fields[REMOTE], ":0000")) {
        text_printf(out, " -> ");
        append_address(out, fields[REMOTE]);
    }
    return strtoull(fields[INODE], NULL, 10);
}

static uint64_t parse_unix(char *line, const char *protocol, struct text *out)
{
    enum { INODE = 6 };
    char *fields[MOST_FIELDS];
    const char *path = split(line, fields, INODE + 1);
    if (!path)
        return 0;
    if (*path)
        text_printf(out, "%s socket %s", protocol, path);
    else
        text_printf(out, "%s socket:[%s]", protocol, fields[INODE]);
    return strtoull(fields[INODE], NULL, 10);
}

static void read_tables(struct census *census, pid_t tid)
{
    static const struct {
        const char *file, *protocol;
        uint64_t (*parse)(char *line, const char *protocol, struct text *out);
    } tables[] = {
        {"tcp", "TCP", parse_inet},  {"tcp6", "TCP", parse_inet},  {"udp", "UDP", parse_inet},
        {"udp6", "UDP", parse_inet}, {"unix", "Unix", parse_unix},
    };
    CLEANUP(text_deinit) struct text table = {0};
    CLEANUP(text_deinit) struct text words = {0};
    for (size_t i = 0; i < ARRAY_LEN(tables); i++) {
        proc_read_all(&table, LONGEST_TABLE, "/proc/%d/net/%s", tid, tables[i].file);
        char *rest = table.data;
        for (char *line; (line = strsep(&rest, "\n"));) {
            text_clear(&words);
            uint64_t inode = tables[i].parse(line, tables[i].protocol, &words);
            if (!inode)
                continue;
            vec_push(&census->sockets, mem_strdup(text_str(&words)));
            int_map_set(&census->socket_by_inode, inode, census->sockets.len);
        }
    }
}

const char *census_socket(struct census *census, pid_t tid, uint64_t inode)
{
    char path[64], network[64] = "";
    snprintf(path, sizeof(path), "/proc/%d/ns/net", tid);
    uint64_t key = readlink(path, network, sizeof(network)) > 0
                       ? hash_bytes(network, sizeof(network))
                       : (uint64_t)tid;
    if (!int_map_get(&census->has_read_network, key))
        read_tables(census, tid);
    int_map_set(&census->has_read_network, key, true);
    uint64_t row = int_map_get(&census->socket_by_inode, inode);
    return row ? census->sockets.data[row - 1] : NULL;
}
