#pragma once

#include "pmp/hang/judge/judgement.h"

// Fills in `task_groups`, `task_findings`, `task_cycles` and `mailboxes`.
void task_groups_make(struct judgement *judgement);
