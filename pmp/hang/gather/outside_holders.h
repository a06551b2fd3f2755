// Finds holders for a recording in the way that a dump does.
#pragma once

#include "pmp/sample/holder_search.h"

holder_finder outside_holders_find;
