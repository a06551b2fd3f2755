// Fetches debug files through elfutils' debuginfod-find, which keeps a cache of them.
#pragma once

#include "collapse/base/notes.h"

#include <stdint.h>

// How long all downloads together may take: DEBUGINFOD_MAXTIME, where 0 is for ever, or a default.
// Without DEBUGINFOD_URLS it is 0.
int64_t debuginfod_time_limit_ns(void);

// The descriptor of the debug file with that build id, or -1. Gives up at `deadline_ns`, or on
// SIGINT, SIGTERM or SIGHUP, which the caller must have blocked; nothing partial stays in the
// cache.
int debuginfod_fetch(const char *build_id, int64_t deadline_ns, struct notes *notes);
// The same for the program or library itself. It blocks those signals by itself, for as long as it
// takes.
int debuginfod_fetch_code(const char *build_id, int64_t deadline_ns, struct notes *notes);
