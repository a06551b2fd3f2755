// Code that a program has copied out of its file and put back at the same address, as loaders do to
// get it onto huge pages. The maps then show anonymous memory or a memfd in its place.
#pragma once

#include "pmp/object/elf_file.h"
#include "pmp/target/target.h"

// The row of the file whose code `row` may be, or NULL. It goes by the maps alone.
const struct map_row *moved_code_neighbour(const struct maps *maps, const struct map_row *row);

// Whether `row` holds the code of `file`, which `neighbour` maps; and if so, the file's bias.
bool moved_code_confirm(const struct target *target, const struct map_row *row,
                        const struct map_row *neighbour, const struct elf_file *file,
                        uint64_t *bias);
