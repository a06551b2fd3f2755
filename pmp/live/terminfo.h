// A terminal description for machines that have none, such as an empty container.
#pragma once

// Points ncurses, through the environment, at a built-in description of what every ANSI terminal
// can do. Returns the terminal type to ask it for.
const char *terminfo_use_built_in(void);
