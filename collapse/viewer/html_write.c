#include "collapse/viewer/viewer.h"

struct error *html_write(const struct profile *profile, FILE *out, struct notes *notes)
{
    return html_write_diff(NULL, profile, out, notes);
}

struct error *html_write_diff(const struct profile *before, const struct profile *after, FILE *out,
                              struct notes *notes)
{
    (void)before;
    (void)after;
    (void)out;
    (void)notes;
    return error_new("the html format is not implemented yet");
}
