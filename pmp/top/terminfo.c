#include "pmp/top/terminfo.h"

#include "collapse/base/text.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <term.h>
#include <unistd.h>

#define TYPE "pmp-ansi"

static const char *const capabilities[][2] = {
    {"cr", "\r"},
    {"clear", "\033[H\033[2J"},
    {"cup", "\033[%i%p1%d;%p2%dH"},
    {"el", "\033[K"},
    {"ed", "\033[J"},
    {"sgr0", "\033[m"},
    {"bold", "\033[1m"},
    {"dim", "\033[2m"},
    {"rev", "\033[7m"},
    {"civis", "\033[?25l"},
    {"cnorm", "\033[?25h"},
    {"smcup", "\033[?1049h"},
    {"rmcup", "\033[?1049l"},
    {"kcuu1", "\033[A"},
    {"kcud1", "\033[B"},
    {"kcuf1", "\033[C"},
    {"kcub1", "\033[D"},
    {"kpp", "\033[5~"},
    {"knp", "\033[6~"},
    {"khome", "\033[H"},
    {"kend", "\033[F"},
};

static void put_short(struct text *bytes, size_t value)
{
    text_append(bytes, (char[]){(char)value, (char)(value >> 8)}, 2);
}

// The compiled form of term(5): a header, the name, flags, numbers, offsets and strings.
static void compile(struct text *bytes)
{
    enum { MAGIC = 0432, ABSENT = 0xffff };
    CLEANUP(text_deinit) struct text offsets = {0}, strings = {0};
    for (size_t i = 0; strnames[i]; i++) {
        size_t offset = ABSENT;
        for (size_t j = 0; j < ARRAY_LEN(capabilities); j++) {
            if (strcmp(strnames[i], capabilities[j][0]) == 0) {
                offset = strings.len;
                text_append(&strings, capabilities[j][1], strlen(capabilities[j][1]) + 1);
            }
        }
        put_short(&offsets, offset);
    }
    // bw, am, xsb, xhp, xenl: the margin wraps, but only when another character follows.
    static const char flags[] = {0, 1, 0, 0, 1};
    _Static_assert((sizeof(TYPE) + sizeof(flags)) % 2 == 0, "what follows must be aligned");
    const size_t header[] = {MAGIC, sizeof(TYPE), sizeof(flags), 0, offsets.len / 2, strings.len};
    for (size_t i = 0; i < ARRAY_LEN(header); i++)
        put_short(bytes, header[i]);
    text_append(bytes, TYPE, sizeof(TYPE));
    text_append(bytes, flags, sizeof(flags));
    text_append(bytes, offsets.data, offsets.len);
    text_append(bytes, strings.data, strings.len);
}

static bool is_usable(const char *type)
{
    int status;
    if (!type || !*type || setupterm(type, STDOUT_FILENO, &status) != OK)
        return false;
    bool can_move = cursor_address != NULL;
    del_curterm(cur_term);
    return can_move;
}

const char *terminfo_choose(const char *type)
{
    if (is_usable(type))
        return type;
    CLEANUP(text_deinit) struct text bytes = {0}, hex = {0};
    compile(&bytes);
    text_printf(&hex, "hex:");
    for (size_t i = 0; i < bytes.len; i++)
        text_printf(&hex, "%02x", (unsigned char)bytes.data[i]);
    setenv("TERMINFO", hex.data, true);
    return TYPE;
}
