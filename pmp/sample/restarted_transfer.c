#include "pmp/sample/restarted_transfer.h"

#include <math.h>

static const double margin = 1.25;

void restarted_transfer_note_stop(struct restarted_transfer *transfer, uint64_t done, uint64_t size,
                                  int64_t now_ns)
{
    // Even the random devices of old kernels give 10 bytes a microsecond.
    const double slowest_ns_per_byte = 100;
    double ns_per_byte =
        fmin((double)(now_ns - transfer->at_ns) / (double)done, slowest_ns_per_byte);
    if (transfer->takes_ns)
        ns_per_byte =
            fmin(ns_per_byte, margin * (double)transfer->takes_ns / (double)transfer->size);
    // The first stop says nothing of the pace.
    int64_t takes_ns = transfer->at_ns ? (int64_t)ceil(ns_per_byte * (double)size) : 0;
    *transfer = (struct restarted_transfer){size, now_ns, takes_ns};
}

bool restarted_transfer_spares(const struct restarted_transfer *transfer, int64_t now_ns)
{
    return (double)(now_ns - transfer->at_ns) < margin * (double)transfer->takes_ns;
}
