#include "pmp/cli/rescue.h"

#include "collapse/base/text.h"
#include "pmp/cli/destinations.h"
#include "pmp/cli/print.h"

#include <string.h>
#include <unistd.h>

static struct error *save_in(const char *folder, const struct profile *profile,
                             const struct options *options)
{
    // A timeline needs the format that keeps everything.
    const char *suffix = profile->info.has_times ? ".json.gz" : ".folded";
    CLEANUP(free_ptr) char *path = mem_printf("%s/pmp-XXXXXX%s", folder, suffix);
    CLEANUP(close_fd) int fd = mkstemps(path, (int)strlen(suffix));
    if (fd < 0)
        return error_errno("cannot create a file in %s", folder);

    const char *name = path;
    struct options plain = {.outputs = {&name, 1, 1}, .labels = options->labels, .quiet = true};
    CLEANUP(destinations_deinit) destination_list destinations = {0};
    struct error *err = destinations_init(&destinations, &plain, NULL, 0);
    if (!err)
        err = destinations_write(&destinations, &plain, profile, NULL);
    if (err)
        unlink(path);
    else
        print_message("the recording is saved in %s", path);
    return err;
}

struct error *rescue_profile(const struct profile *profile, const struct options *options)
{
    const char *folders[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    struct error *err = NULL;
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        if (!folders[i] || !*folders[i])
            continue;
        error_destroy(err);
        err = save_in(folders[i], profile, options);
        if (!err)
            return NULL;
    }
    return error_wrap(err, "the recording is lost");
}
