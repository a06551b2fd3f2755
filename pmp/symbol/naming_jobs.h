// Names each module in a child process, several at a time.
//
// A file that crashes a parser, makes it loop or eats memory then costs only its own names. The
// memory that debug information takes also goes back to the system as soon as it has served.
#pragma once

#include "pmp/symbol/address_names.h"
#include "pmp/symbol/module_namer.h"

struct naming_process;

// Ends it and waits for it. Accepts NULL.
void naming_process_destroy(struct naming_process *process);
pid_t naming_process_id(const struct naming_process *process);

struct naming_job {
    struct module_source source;
    enum symbol_kind kind;
    struct addresses addresses;
    struct address_names *names;
    void *owner; // for the caller

    // One that served this module before, or NULL. Afterwards it is NULL, unless
    // `may_keep_process`.
    struct naming_process *process;
    bool may_keep_process;

    char *trouble; // the first, as a clause about the module, or NULL; the caller frees it
    bool has_crashed;
};

size_t naming_cpu_count(void);

// Runs `width` jobs at once, and a few more of the last ones while many wait: put the biggest
// first. Trouble that is no single module's goes to `notes`.
void naming_jobs_run(struct naming_job *jobs, size_t count, size_t width, struct notes *notes);
