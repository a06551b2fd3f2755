// The dump for people: the verdict, then each group with its stack.
#pragma once

#include "pmp/hang/judge/judgement.h"

#include <stdio.h>

// `columns` is the width at which to fold sentences, or 0.
void dump_write_text(const struct judgement *judgement, FILE *out, int columns, bool has_colour);
// Only the verdict.
void dump_write_verdict(const struct judgement *judgement, FILE *out, int columns, bool has_colour);
