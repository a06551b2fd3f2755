// Words for one finding of the verdict.
#pragma once

#include "pmp/hang/judge/judgement.h"

// Appends a sentence on a line of its own, and then indented lines that add to it.
void describe_finding(struct text *out, const struct judgement *judgement,
                      const struct finding *finding);
