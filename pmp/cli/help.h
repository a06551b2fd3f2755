// --help, made from the command and option tables.
#pragma once

#include "pmp/cli/command.h"

// `commands` ends with NULL.
void help_overview(const struct command *const *commands);
void help_command(const struct command *command);
