// Allocation that cannot fail, and release at the end of a scope.
//
// Running out of memory ends the program. A size that comes from a file or a target must be
// checked against its source before it gets here.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#define PRINTF_LIKE(fmt, first) __attribute__((format(printf, fmt, first)))
#define MUST_USE __attribute__((warn_unused_result))
#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

// Calls `release(&variable)` when the variable leaves its scope.
#define CLEANUP(release) __attribute__((cleanup(release)))

// Defines `destroy_at_exit`, for CLEANUP, from a `destroy` that accepts NULL.
#define DEFINE_CLEANUP(type, destroy)                                        \
    __attribute__((unused)) static inline void destroy##_at_exit(type **ptr) \
    {                                                                        \
        destroy(*ptr);                                                       \
    }

__attribute__((returns_nonnull)) void *mem_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *mem_resize(void *old, size_t count, size_t size);
// A copy of `size` bytes, followed by a NUL.
__attribute__((returns_nonnull)) void *mem_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *mem_strdup(const char *text);
__attribute__((returns_nonnull)) char *mem_printf(const char *fmt, ...) PRINTF_LIKE(1, 2);
__attribute__((returns_nonnull)) char *mem_vprintf(const char *fmt, va_list args) PRINTF_LIKE(1, 0);
// As open_memstream.
__attribute__((returns_nonnull)) FILE *mem_stream(char **text, size_t *size);

// For CLEANUP: frees any pointer variable.
void free_ptr(void *address_of_pointer);
// For CLEANUP, or directly: closes a descriptor that is not negative and sets it to -1.
// Leaves errno alone.
void close_fd(int *fd);
