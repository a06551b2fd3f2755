// The constants and types of the CPU that pmp is built for.
//
// The headers of this folder are the interface. Each CPU has a subfolder that implements it, and
// the Makefile builds the one that the compiler targets.
#pragma once

#ifdef __x86_64__
#include "pmp/arch/x86_64/machine.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "pmp/arch/aarch64/machine.h"
#else
#error "pmp supports only x86-64 and arm64; see docs/limits.md"
#endif

enum { HAS_LINK_REGISTER = REGISTER_LINK >= 0 };
