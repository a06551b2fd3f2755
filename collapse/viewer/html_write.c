// Writes the interactive page: page/page.html with its style, its script and a profile inside.
#include "collapse/analysis/label.h"
#include "collapse/base/text.h"
#include "collapse/viewer/before_after.h"
#include "collapse/viewer/page_data.h"
#include "collapse/viewer/viewer.h"

#include <string.h>

static const unsigned char page[] = {
#include "viewer_page.inc"
    0};

static struct error *write_page(struct page_subject subject, FILE *out)
{
    static const char mark[] = "\"the profile goes here\"";
    const char *text = (const char *)page, *gap = strstr(text, mark);
    if (!gap)
        return error_new("the embedded page has no place for a profile");
    fwrite(text, 1, gap - text, out);
    TRY(page_data_write(subject, out));
    fputs(gap + strlen(mark), out);
    return NULL;
}

// Whether --show has put each thread's process at the root of its stacks.
static bool shows_processes(const struct profile *profile)
{
    vec_each(thread, &profile->threads) {
        if (!thread->runs.len || !thread->key.process_name)
            continue;
        stack_id root = thread->runs.data[0].stack;
        while (profile_parent(profile, root))
            root = profile_parent(profile, root);
        const struct frame *frame = profile_leaf(profile, root);
        if (frame->kind != FRAME_LABEL ||
            !text_starts_with(profile_text(profile, frame->name),
                              profile_text(profile, thread->key.process_name)))
            return false;
    }
    return true;
}

static bool needs_process_roots(const struct profile *profile)
{
    return (labels_with_default(0, profile) & LABEL_PROCESS) && !shows_processes(profile);
}

struct error *html_write_labelling(const struct profile *profile, unsigned labels, FILE *out)
{
    CLEANUP(profile_destroy_at_exit)
    struct profile *labelled = labels ? profile_label(profile, labels) : NULL;
    const struct profile *shown = labelled ?: profile;
    CLEANUP(profile_destroy_at_exit)
    struct profile *rooted = !(labels & LABEL_COMMAND) && needs_process_roots(shown)
                                 ? profile_label(shown, LABEL_PROCESS)
                                 : NULL;
    return write_page(
        (struct page_subject){rooted ?: shown, .process_roots = rooted, .unlabelled = profile},
        out);
}

struct error *html_write(const struct profile *profile, FILE *out, struct notes *notes)
{
    (void)notes;
    return html_write_labelling(profile, 0, out);
}

struct error *html_write_diff(const struct profile *before, const struct profile *after, FILE *out,
                              struct notes *notes)
{
    (void)notes;
    CLEANUP(profile_destroy_at_exit) struct profile *both = before_after_join(before, after);
    return write_page((struct page_subject){both, .compares = true}, out);
}
