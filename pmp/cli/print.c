#include "pmp/cli/print.h"

#include "collapse/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool progress_is_shown;

static struct text clean_line(const char *fmt, va_list args) PRINTF_LIKE(1, 0);
static struct text clean_line(const char *fmt, va_list args)
{
    CLEANUP(free_ptr) char *raw = mem_vprintf(fmt, args);
    struct text line = {0};
    text_printf(&line, "pmp: ");
    text_append_clean(&line, raw, strlen(raw));
    return line;
}

void print_message(const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    CLEANUP(text_deinit) struct text line = clean_line(fmt, args);
    va_end(args);
    print_progress_clear();
    fprintf(stderr, "%s\n", line.data);
}

void print_notes(struct notes *notes)
{
    for (const char *line; (line = notes_take(notes));)
        print_message("%s", line);
}

static bool is_capable_terminal(int fd)
{
    const char *term = getenv("TERM");
    return isatty(fd) && !(term && strcmp(term, "dumb") == 0);
}

void print_progress(const char *fmt, ...)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (!is_capable_terminal(STDERR_FILENO) || (foreground > 0 && foreground != getpgrp()))
        return;
    va_list args;
    va_start(args, fmt);
    CLEANUP(text_deinit) struct text line = clean_line(fmt, args);
    va_end(args);
    fprintf(stderr, "\r%.*s\033[K", print_columns(STDERR_FILENO) - 1, line.data);
    progress_is_shown = true;
}

void print_progress_clear(void)
{
    if (progress_is_shown)
        fputs("\r\033[K", stderr);
    progress_is_shown = false;
}

bool print_wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    return is_capable_terminal(fd) && !(refusal && *refusal);
}

int print_columns(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) < 0 ? 0 : size.ws_col ? size.ws_col : 80;
}
