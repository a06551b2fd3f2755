#include "pmp/hang/report/describe_origin.h"

#include "collapse/base/clock.h"

#include <inttypes.h>

void describe_origin(struct text *out, const struct snapshot *snapshot)
{
    const struct origin *origin = &snapshot->origin;
    if (!origin->unix_ns)
        return;
    struct time_text time = time_with_date(origin->unix_ns);
    text_printf(out, "Taken on %.10s at %s UTC", time.text, time_of_day(origin->unix_ns).text);
    if (origin->host)
        text_printf(out, " on %s", snapshot_text(snapshot, origin->host));
    if (origin->kernel)
        text_printf(out, " (Linux %s)", snapshot_text(snapshot, origin->kernel));
}

void describe_cut(struct text *out, const struct origin *origin)
{
    if (origin->core_size < origin->whole_core_size)
        text_printf(out,
                    "The core is cut off after %" PRIu64 " of its %" PRIu64
                    " bytes, so stacks and owners may be missing.\n",
                    origin->core_size, origin->whole_core_size);
}
