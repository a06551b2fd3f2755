// Vets call-frame instructions before libunwind runs them. A target can supply any, and libunwind
// would follow an endless loop, divide by zero or index past its registers.
#pragma once

#include "collapse/base/cursor.h"

// Whether they are of the kinds that compilers and libcs write. Sets `has_expressions` if a rule
// made from them may point back into them.
bool cfi_is_safe(struct bytes instructions, bool *has_expressions);
