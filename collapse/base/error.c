#include "collapse/base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_ARGUMENTS(text, fmt)    \
    do {                               \
        va_list args;                  \
        va_start(args, fmt);           \
        text = mem_vprintf(fmt, args); \
        va_end(args);                  \
    } while (0)

struct error *error_new(const char *fmt, ...)
{
    struct error *err = mem_zeroed(1, sizeof(*err));
    FORMAT_ARGUMENTS(err->message, fmt);
    return err;
}

struct error *error_usage(const char *fmt, ...)
{
    struct error *err = mem_zeroed(1, sizeof(*err));
    FORMAT_ARGUMENTS(err->message, fmt);
    err->usage = true;
    return err;
}

struct error *error_errno(const char *fmt, ...)
{
    int code = errno;
    CLEANUP(free_ptr) char *context = NULL;
    FORMAT_ARGUMENTS(context, fmt);
    struct error *err = error_new("%s: %s", context, strerror(code));
    err->code = code;
    return err;
}

struct error *error_wrap(struct error *err, const char *fmt, ...)
{
    if (!err)
        return NULL;
    CLEANUP(free_ptr) char *context = NULL;
    FORMAT_ARGUMENTS(context, fmt);
    CLEANUP(free_ptr) char *cause = err->message;
    err->message = mem_printf("%s: %s", context, cause);
    return err;
}

void error_destroy(struct error *err)
{
    if (err)
        free(err->message);
    free(err);
}
