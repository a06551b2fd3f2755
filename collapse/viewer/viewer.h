// The formats that show a profile: the interactive page and the flame graph picture.
#pragma once

#include "collapse/format/format.h"

format_writer html_write, svg_write;
format_diff_writer html_write_diff, svg_write_diff;
