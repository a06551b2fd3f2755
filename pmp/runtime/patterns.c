#include "pmp/runtime/patterns.h"

#include <fnmatch.h>

bool patterns_match(const char *const *patterns, const char *text)
{
    // Comparing the first letters spares most calls of fnmatch.
    for (; patterns && *patterns; patterns++)
        if ((**patterns == *text || **patterns == '*' || **patterns == '?') &&
            fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}
