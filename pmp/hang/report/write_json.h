// The dump for scripts, as docs/hangs.md describes it.
#pragma once

#include "pmp/hang/judge/judgement.h"

#include <stdio.h>

void dump_write_json(const struct judgement *judgement, FILE *out);
