// A stall in words and as JSON, the same for report, watch, dump and the page.
#pragma once

#include "collapse/analysis/stalls.h"
#include "collapse/base/json_writer.h"
#include "collapse/base/text.h"

// "8 worker threads waited for mutex table_lock, held by db in checkpoint > flush_to_disk"
void stall_describe(struct text *out, const struct profile *profile, const struct stall *stall);
// "2.0 s", or "2.0 s so far".
void stall_describe_length(struct text *out, const struct stall *stall);

// Writes its members into an object that is open. `origin_ns` is added to its start.
void stall_put_members(struct json_writer *json, const struct profile *profile,
                       const struct stall *stall, int64_t origin_ns);
