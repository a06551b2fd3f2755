#include "pmp/runtime/python/layout.h"

#include <pthread.h>

enum { MUTEX_SIZE_IN_ROWS = 40 };

static const struct row {
    int minor;
    bool is_free_threaded;
    struct {
        int32_t value;
        int32_t described_at; // from the start of _PyRuntime; or 0
    } fields[PYTHON_FIELD_COUNT];
} rows[] = {
#include "pmp/runtime/python/layouts.inc"
};

bool python_layout_read(struct peek *memory, uint64_t runtime_addr, int minor,
                        struct python_layout *layout)
{
    struct {
        char cookie[8];
        uint64_t version, is_free_threaded;
    } head;
    peek_bytes(memory, runtime_addr, &head, sizeof(head));
    bool is_described = memcmp(head.cookie, "xdebugpy", sizeof(head.cookie)) == 0;
    for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++) {
        if (row->minor != minor || row->is_free_threaded != (is_described && head.is_free_threaded))
            continue;
        layout->minor = minor;
        for (size_t i = 0; i < PYTHON_FIELD_COUNT; i++)
            layout->at[i] = is_described && row->fields[i].described_at
                                ? peek_int32(memory, runtime_addr + row->fields[i].described_at)
                                : row->fields[i].value;
        // The rows are x86-64's. Elsewhere only the GIL's two mutexes differ, and move what follows
        // them, unless that is aligned to a cache line.
        const int64_t growth = 2 * ((int64_t)sizeof(pthread_mutex_t) - MUTEX_SIZE_IN_ROWS);
        layout->at[GIL_SIZE] += growth;
        if (layout->at[INTERPRETER_TASKS] && !row->is_free_threaded)
            layout->at[INTERPRETER_TASKS] += growth;
        return true;
    }
    return false;
}

int python_layout_oldest(void)
{
    return rows[0].minor;
}

int python_layout_newest(void)
{
    return rows[ARRAY_LEN(rows) - 1].minor;
}
