// What the commands that watch live processes take from their options.
#pragma once

#include "pmp/cli/options.h"
#include "pmp/record/recorder.h"

// The processes that -p names, each checked for permission. Fails if there is no -p.
MUST_USE struct error *attach_find_targets(const struct options *options, struct notes *notes,
                                           pid_list *pids);
// A recorder's settings from the options that all those commands have. It keeps no times or ids.
struct recorder_config attach_config(const struct options *options);
// Has it keep times, ids, holders and commands.
void attach_keep_everything(struct recorder_config *config, const struct options *options);
// Has it read the threads and states that the filters leave out too.
void attach_filter_later(struct recorder_config *config);
