// A terminal description for machines that have none, such as an empty container.
#pragma once

// The terminal type to ask ncurses for: `type`, which may be NULL, if its description is known and
// can move the cursor. Otherwise that of a built-in one, which is put into the environment.
const char *terminfo_choose(const char *type);
