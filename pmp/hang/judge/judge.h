// Draws conclusions from a snapshot. Nothing in this folder makes a system call or reads a clock.
#pragma once

#include "pmp/hang/judge/judgement.h"

struct judgement *judge_snapshot(const struct snapshot *snapshot);
