#include "collapse/viewer/viewer.h"

struct error *svg_write(const struct profile *profile, FILE *out, struct notes *notes)
{
    return svg_write_diff(NULL, profile, out, notes);
}

struct error *svg_write_diff(const struct profile *before, const struct profile *after, FILE *out,
                             struct notes *notes)
{
    (void)before;
    (void)after;
    (void)out;
    (void)notes;
    return error_new("the svg format is not implemented yet");
}
