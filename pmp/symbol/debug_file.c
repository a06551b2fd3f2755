#include "pmp/symbol/debug_file.h"

#include "collapse/base/text.h"
#include "pmp/symbol/elf_contents.h"
#include "pmp/target/safe_open.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

static const uint64_t max_checksummed_size = UINT64_C(4) << 30;

// One search. Candidates are tried in order of preference, until one has all that is wanted.
struct hunt {
    struct debug_search search;
    const char *build_id; // if "", `checksum` identifies the file
    uint32_t checksum;
    bool wants_code;
    int best_fd;
    enum worth { WORTH_NOTHING, WORTH_SYMBOLS, WORTH_ALL } best;
    char *rejection;
};

static bool has_checksum(const struct elf_file *file, uint32_t expected)
{
    uint8_t block[1 << 16];
    uint32_t checksum = 0;
    for (uint64_t at = 0; at < file->size && file->size <= max_checksummed_size;) {
        ssize_t got = pread(file->fd, block, sizeof(block), at);
        if (got <= 0)
            return false;
        checksum = crc32(checksum, block, got);
        at += got;
    }
    return file->size <= max_checksummed_size && checksum == expected;
}

static enum worth worth_of(const struct hunt *hunt, const struct elf_file *file)
{
    if (hunt->wants_code)
        return file_has_code(file) ? WORTH_ALL : WORTH_NOTHING;
    if (file_has_dwarf(file))
        return WORTH_ALL;
    return file_has_section(file, ".symtab") || file_has_section(file, ".debug_frame") ||
                   file_has_section(file, ".debug_str")
               ? WORTH_SYMBOLS
               : WORTH_NOTHING;
}

static enum worth reject(struct hunt *hunt, const char *path, const char *why)
{
    if (!hunt->rejection && !hunt->wants_code)
        hunt->rejection = mem_printf("the debug file %s is %s, and was not used", path, why);
    return WORTH_NOTHING;
}

static enum worth judge(struct hunt *hunt, int fd, const char *path)
{
    CLEANUP(elf_file_close_at_exit) struct elf_file *file = NULL;
    CLEANUP(error_destroy_at_exit) struct error *err = elf_file_open(fd, &file);
    if (err || file_lost_sections(file))
        return reject(hunt, path, "truncated or damaged");
    enum worth worth = worth_of(hunt, file);
    if (worth && (strcmp(file->build_id, hunt->build_id) != 0 ||
                  (!hunt->build_id[0] && !has_checksum(file, hunt->checksum))))
        return reject(hunt, path, "of another build");
    return worth;
}

// With a `root_fd` of -1, the path is one of this machine.
PRINTF_LIKE(3, 4) static void try_path(struct hunt *hunt, int root_fd, const char *fmt, ...)
{
    if (hunt->best == WORTH_ALL)
        return;
    va_list args;
    va_start(args, fmt);
    CLEANUP(free_ptr) char *path = mem_vprintf(fmt, args);
    va_end(args);
    int fd = root_fd < 0 ? safe_open(AT_FDCWD, path) : safe_open_in_root(root_fd, path);
    enum worth worth = fd < 0 ? WORTH_NOTHING : judge(hunt, fd, path);
    if (worth <= hunt->best) {
        close_fd(&fd);
        return;
    }
    close_fd(&hunt->best_fd);
    hunt->best_fd = fd;
    hunt->best = worth;
}

bool is_build_id(const char *text)
{
    return strlen(text) > 2 && !text[strspn(text, "0123456789abcdef")];
}

static int dir_len(const char *path)
{
    return path_basename(path) - path;
}

static void try_build_id(struct hunt *hunt, int root_fd, const char *dir)
{
    const char *id = hunt->build_id;
    if (!is_build_id(id))
        return;
    try_path(hunt, root_fd, "%s/.build-id/%.2s/%s%s", dir, id, id + 2,
             hunt->wants_code ? "" : ".debug");
    // The layout of debuginfod's cache.
    try_path(hunt, root_fd, "%s/%s/%s", dir, id, hunt->wants_code ? "executable" : "debuginfo");
}

// It is tried for every module, so it is no fault if it is not this one's.
static void try_given_file(struct hunt *hunt, const char *path)
{
    char *rejection = hunt->rejection;
    if (*hunt->build_id)
        try_path(hunt, -1, "%s", path);
    if (!rejection)
        free(hunt->rejection);
    hunt->rejection = rejection;
}

// A debug folder may be flat, a copy of /usr/lib/debug, or a whole unpacked package.
static void try_debug_dirs(struct hunt *hunt, const char *path, const char *link)
{
    for (size_t i = 0; i < hunt->search.debug_dir_count; i++) {
        const char *dir = hunt->search.debug_dirs[i];
        CLEANUP(free_ptr) char *unpacked = mem_printf("%s" SYSTEM_DEBUG_DIR, dir);
        try_given_file(hunt, dir);
        try_build_id(hunt, -1, dir);
        try_build_id(hunt, -1, unpacked);
        if (*link) {
            try_path(hunt, -1, "%s/%s", dir, link);
            try_path(hunt, -1, "%s/%.*s%s", dir, dir_len(path), path, link);
        }
        if (!*path || !*hunt->build_id)
            continue;
        try_path(hunt, -1, "%s/%s.debug", dir, path_basename(path));
        try_path(hunt, -1, "%s/%s", dir, path_basename(path));
        try_path(hunt, -1, "%s/%s.debug", dir, path);
        try_path(hunt, -1, "%s/%s", dir, path);
    }
}

static void try_root(struct hunt *hunt, int root_fd, const char *path, const char *link)
{
    try_build_id(hunt, root_fd, SYSTEM_DEBUG_DIR);
    if (!*link || *path != '/')
        return;
    try_path(hunt, root_fd, "%.*s%s", dir_len(path), path, link);
    try_path(hunt, root_fd, "%.*s.debug/%s", dir_len(path), path, link);
    try_path(hunt, root_fd, SYSTEM_DEBUG_DIR "%.*s%s", dir_len(path), path, link);
}

static int try_everywhere(struct hunt *hunt, const char *path, const char *link)
{
    try_debug_dirs(hunt, path, link);
    if (hunt->search.root_fd >= 0)
        try_root(hunt, hunt->search.root_fd, path, link);
    try_root(hunt, -1, path, link);
    if (hunt->best_fd < 0 && hunt->rejection)
        notes_add(hunt->search.notes, "%s", hunt->rejection);
    free(hunt->rejection);
    return hunt->best_fd;
}

int debug_file_open(const struct elf_file *file, const char *path, struct debug_search search)
{
    struct cursor in = cursor_at(elf_file_section_bytes(file, ".gnu_debuglink"), 0);
    const char *link = cursor_string(&in);
    cursor_take(&in, -in.offset % 4);
    struct hunt hunt = {search, file->build_id, .checksum = cursor_uint(&in, 4), .best_fd = -1};
    return try_everywhere(&hunt, path, in.failed ? "" : path_basename(link));
}

int debug_file_open_by_id(const char *build_id, const char *path, struct debug_search search)
{
    struct hunt hunt = {search, build_id, .best_fd = -1};
    return is_build_id(build_id) ? try_everywhere(&hunt, path, "") : -1;
}

int module_file_open(const char *build_id, const char *path, struct debug_search search)
{
    struct hunt hunt = {search, build_id, .wants_code = true, .best_fd = -1};
    if (!is_build_id(build_id))
        return -1;
    try_debug_dirs(&hunt, path, "");
    try_path(&hunt, -1, "%s", path);
    try_build_id(&hunt, -1, SYSTEM_DEBUG_DIR);
    return hunt.best_fd;
}

int shared_debug_file_open(const char *link, const char *build_id, const char *path,
                           struct debug_search search)
{
    struct hunt hunt = {search, build_id, .best_fd = -1};
    if (!is_build_id(build_id))
        return -1;
    // A relative link starts at the file that holds it: the module, or a debug file near it or in
    // a .build-id tree.
    const int roots[] = {search.root_fd, -1};
    for (size_t i = search.root_fd < 0; i < ARRAY_LEN(roots); i++) {
        try_path(&hunt, roots[i], "%.*s%s", *link == '/' ? 0 : dir_len(path), path, link);
        try_path(&hunt, roots[i], "%.*s.debug/%s", dir_len(path), path, link);
        try_path(&hunt, roots[i], SYSTEM_DEBUG_DIR "%.*s%s", dir_len(path), path, link);
        try_path(&hunt, roots[i], SYSTEM_DEBUG_DIR "/.dwz/%s", path_basename(link));
    }
    const char *in_tree = strstr(link, "/.dwz/");
    if (in_tree)
        try_debug_dirs(&hunt, in_tree, "");
    return try_everywhere(&hunt, link, "");
}

bool file_has_build_id(int fd, const char *build_id)
{
    CLEANUP(elf_file_close_at_exit) struct elf_file *file = NULL;
    CLEANUP(error_destroy_at_exit) struct error *err = elf_file_open(fd, &file);
    return !err && strcmp(file->build_id, build_id) == 0;
}
