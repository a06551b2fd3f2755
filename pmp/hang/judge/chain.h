// Follows a wait from holder to holder, to where it ends: at one that waits for nobody known, or
// is deadlocked.
#pragma once

#include "pmp/hang/judge/judgement.h"

// The caller releases the links.
struct chain chain_follow(const struct judgement *judgement, const struct judged_thread *waiter);
