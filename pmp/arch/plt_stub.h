// Decodes the stubs through which a module calls functions of other modules.
#pragma once

#include "collapse/base/cursor.h"

// The address of the GOT slot that the stub around `elf_vaddr` jumps through, or 0. `section` is
// the content of a PLT section that is loaded at `section_vaddr`.
uint64_t plt_stub_slot(struct bytes section, uint64_t section_vaddr, uint64_t elf_vaddr);
