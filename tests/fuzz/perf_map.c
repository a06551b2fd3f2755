// Perf maps, and the demangler on the same bytes.
#include "pmp/symbol/perf_map.h"
#include "collapse/format/demangle.h"
#include "tests/fuzz/as_file.h"

static void count_name(void *counts, size_t index, struct source_frame frame)
{
    if (((int *)counts)[index]++ || !frame.function)
        abort();
    free(demangle(frame.function));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t addresses[] = {0, 0x1000, 0x1008, 0x2000, 0x3000, UINT64_MAX};
    int counts[ARRAY_LEN(addresses)] = {0};
    CLEANUP(close_fd) int fd = as_file(data, size);
    perf_map_search(fd, (struct addresses){addresses, ARRAY_LEN(addresses)}, count_name, counts);
    return 0;
}
