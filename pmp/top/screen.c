#include "pmp/top/screen.h"

#include "pmp/top/paint.h"
#include "pmp/top/terminfo.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define CONTROL(letter) ((letter)&0x1f)

struct screen {
    SCREEN *curses;
    FILE *keys;
    bool is_released, is_stale;
    struct painter painter;
};

static bool is_in_foreground(void)
{
    pid_t group = tcgetpgrp(STDOUT_FILENO);
    return group <= 0 || group == getpgrp();
}

// Under xargs, stdin is not the terminal.
static FILE *open_keys(void)
{
    int fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : fdopen(fd, "r");
}

static SCREEN *start_curses(const char *type, FILE *keys)
{
    // ncurses' own Ctrl-Z would stop pmp while it holds a thread. An ignored signal is left alone.
    sighandler_t on_suspend = signal(SIGTSTP, SIG_IGN);
    SCREEN *curses = newterm(terminfo_choose(type), stdout, keys);
    signal(SIGTSTP, on_suspend);
    // Its handler for this one could interrupt the sampler; the size is asked for instead.
    signal(SIGWINCH, SIG_DFL);
    return curses;
}

static void set_modes(void)
{
    enum { ESCAPE_DELAY_MS = 30 };
    cbreak();
    noecho();
    nonl();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    // Ctrl-S would block pmp in a write, and Ctrl-\ would end it with the terminal as it is.
    struct termios modes;
    if (tcgetattr(STDOUT_FILENO, &modes) == 0) {
        modes.c_iflag &= ~IXON;
        modes.c_cc[VQUIT] = _POSIX_VDISABLE;
        tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
        def_prog_mode();
    }
}

struct screen *screen_create(bool colour)
{
    const char *type = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || !is_in_foreground() || (type && strcmp(type, "dumb") == 0))
        return NULL;
    FILE *keys = open_keys();
    if (!keys)
        return NULL;
    setlocale(LC_CTYPE, "");
    SCREEN *curses = start_curses(type, keys);
    if (!curses) {
        fclose(keys);
        return NULL;
    }
    struct screen *screen = mem_zeroed(1, sizeof(*screen));
    *screen = (struct screen){.curses = curses, .keys = keys, .is_stale = true};
    set_modes();
    painter_init(&screen->painter, colour);
    return screen;
}

void screen_release(struct screen *screen)
{
    if (!screen->is_released)
        endwin();
    screen->is_released = screen->is_stale = true;
}

void screen_destroy(struct screen *screen)
{
    if (!screen)
        return;
    screen_release(screen);
    delscreen(screen->curses);
    fclose(screen->keys);
    free(screen);
}

int screen_key_fd(const struct screen *screen)
{
    return screen->is_released ? -1 : fileno(screen->keys);
}

static enum request request_of(int key)
{
    static const int keys[][4] = {
        [REQUEST_UP] = {KEY_UP, 'k'},
        [REQUEST_DOWN] = {KEY_DOWN, 'j'},
        [REQUEST_PAGE_UP] = {KEY_PPAGE},
        [REQUEST_PAGE_DOWN] = {KEY_NPAGE},
        [REQUEST_FIRST] = {KEY_HOME, 'g'},
        [REQUEST_LAST] = {KEY_END, 'G'},
        [REQUEST_OTHER_SECTION] = {'\t'},
        [REQUEST_ENTER] = {'\r', '\n', KEY_RIGHT, KEY_ENTER},
        [REQUEST_BACK] = {'\033', KEY_LEFT, KEY_BACKSPACE, '\177'},
        [REQUEST_SORT] = {'s'},
        [REQUEST_OTHER_PART] = {'c'},
        [REQUEST_THREADS] = {'t'},
        [REQUEST_ALL_THREADS] = {'a'},
        [REQUEST_LONGER] = {'+', '='},
        [REQUEST_SHORTER] = {'-'},
        [REQUEST_HELP] = {'?', 'h', KEY_F(1)},
        [REQUEST_PAUSE] = {'p', ' '},
        [REQUEST_SAVE] = {'w'},
        [REQUEST_QUIT] = {'q', 'Q'},
    };
    for (size_t request = 0; key && request < ARRAY_LEN(keys); request++)
        for (size_t i = 0; i < ARRAY_LEN(keys[0]); i++)
            if (keys[request][i] == key)
                return request;
    return REQUEST_NONE;
}

// A sequence that the description lacks arrives as Esc and letters, none of which is a request.
static bool skip_unknown_sequence(void)
{
    int key = getch();
    if (key != '[' && key != 'O') {
        if (key != ERR)
            ungetch(key);
        return false;
    }
    while ((key = getch()) != ERR && key < '@')
        continue;
    return true;
}

enum request screen_next_request(struct screen *screen)
{
    struct pollfd terminal = {fileno(screen->keys), POLLIN, 0};
    if (poll(&terminal, 1, 0) > 0 && (terminal.revents & ~POLLIN))
        return REQUEST_QUIT;
    for (int key; !screen->is_released && (key = getch()) != ERR;) {
        if (key == CONTROL('L')) {
            clearok(curscr, true);
            screen->is_stale = true;
        }
        if (request_of(key) != REQUEST_NONE && !(key == '\033' && skip_unknown_sequence()))
            return request_of(key);
    }
    return REQUEST_NONE;
}

static bool has_new_size(struct winsize *size)
{
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, size) == 0 && size->ws_row && size->ws_col &&
           is_term_resized(size->ws_row, size->ws_col);
}

bool screen_is_stale(const struct screen *screen)
{
    return screen->is_stale || has_new_size(&(struct winsize){0});
}

void screen_draw(struct screen *screen, struct view *view, const char *state, const char *message)
{
    // Behind a stalled connection, a write would keep pmp from its chunks and signals.
    screen->is_stale =
        !is_in_foreground() || poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, 0) <= 0;
    if (screen->is_stale)
        return;
    screen->is_released = false;
    struct winsize size;
    if (has_new_size(&size)) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, true);
    }
    erase();
    paint(&screen->painter, view, state, message);
    refresh();
}
