// Words for goroutines and the like.
#pragma once

#include "pmp/hang/judge/judgement.h"

// "500 goroutines wait to receive from a channel in main.leak (main.go:6), started by main.serve"
void describe_task_group(struct text *out, const struct snapshot *snapshot,
                         const struct task_group *group);
// "logger (id 42)"
void describe_task(struct text *out, const struct snapshot *snapshot,
                   const struct snapshot_task *task);

// These two append whole lines of the verdict, or nothing.
void describe_task_findings(struct text *out, const struct judgement *judgement);
void describe_task_totals(struct text *out, const struct snapshot *snapshot);
