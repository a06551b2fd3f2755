#include "collapse/base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *block)
{
    if (!block) {
        fputs("pmp: out of memory\n", stderr);
        _exit(1);
    }
    return block;
}

void *mem_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *mem_resize(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

FILE *mem_stream(char **text, size_t *size)
{
    return checked(open_memstream(text, size));
}

void *mem_copy(const void *bytes, size_t size)
{
    char *copy = mem_resize(NULL, size + 1, 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *mem_strdup(const char *text)
{
    return mem_copy(text, strlen(text));
}

char *mem_vprintf(const char *fmt, va_list args)
{
    char *text;
    return checked(vasprintf(&text, fmt, args) < 0 ? NULL : text);
}

char *mem_printf(const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    char *text = mem_vprintf(fmt, args);
    va_end(args);
    return text;
}

void free_ptr(void *address_of_pointer)
{
    free(*(void **)address_of_pointer);
}

void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
