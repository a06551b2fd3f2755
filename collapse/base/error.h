// The one error type. NULL is success, results come last, and callers add context.
#pragma once

#include "collapse/base/memory.h"

#include <stdbool.h>

struct error {
    char *message;
    int code;   // the errno behind it, or 0
    bool usage; // the command line is at fault
};

MUST_USE struct error *error_new(const char *fmt, ...) PRINTF_LIKE(1, 2);
MUST_USE struct error *error_usage(const char *fmt, ...) PRINTF_LIKE(1, 2);
// The message, then the text of the current errno.
MUST_USE struct error *error_errno(const char *fmt, ...) PRINTF_LIKE(1, 2);
// Puts "context: " in front of the message. NULL stays NULL.
MUST_USE struct error *error_wrap(struct error *err, const char *fmt, ...) PRINTF_LIKE(2, 3);
void error_destroy(struct error *err);
DEFINE_CLEANUP(struct error, error_destroy)

// Returns from the calling function if `call` fails.
#define TRY(call)                       \
    do {                                \
        struct error *failed_ = (call); \
        if (failed_)                    \
            return failed_;             \
    } while (0)
