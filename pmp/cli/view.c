#include "pmp/cli/command.h"
#include "pmp/cli/inputs.h"

#include <unistd.h>

static struct error *show(const struct options *options, const char *page, struct notes *notes)
{
    struct options opening = *options;
    opening.open = true;
    CLEANUP(destinations_deinit) destination_list destinations = {0};
    TRY(destinations_init(&destinations, &opening, page, 0));
    CLEANUP(profile_destroy_at_exit) struct profile *profile = NULL;
    TRY(inputs_read(options->operands.data, options->operands.len, options, &destinations, notes,
                    &profile));
    return destinations_write(&destinations, options, profile, notes);
}

// Under sudo the user opens the page. The folder goes last: until then only root can change it.
static void hand_to_sudo_user(const char *folder, const char *page, struct notes *notes)
{
    const char *user = getenv("SUDO_UID");
    uid_t uid = user && geteuid() == 0 ? strtoul(user, NULL, 10) : 0;
    if (uid && (lchown(page, uid, -1) < 0 || lchown(folder, uid, -1) < 0))
        notes_add(notes, "only root can read %s; name another file with -o", page);
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)status;
    CLEANUP(free_ptr) char *name = inputs_page_name(options->operands.data, options->operands.len);
    if (options->outputs.len)
        return show(options, name, notes);

    // A profile tells much about a program, so the page goes into a folder that others cannot read.
    // It stays there, since the browser opens it after pmp has gone.
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    CLEANUP(free_ptr) char *folder = mem_printf("%s/pmp-XXXXXX", parent);
    if (!mkdtemp(folder))
        return error_errno("cannot make a folder for the page in %s", parent);
    CLEANUP(free_ptr) char *page = mem_printf("%s/%s", folder, name);
    struct error *err = show(options, page, notes);
    if (err)
        rmdir(folder);
    else
        hand_to_sudo_user(folder, page, notes);
    return err;
}

const struct command view_command = {
    .name = "view",
    .bit = FOR_VIEW,
    .summary = "open the interactive page in the browser",
    .usage = "[OPTIONS] [FILE...]",
    .examples = "  pmp view run.json\n"
                "  pmp view host-*.folded -o all.html\n"
                "  perf script | pmp view\n",
    .run = run,
};
