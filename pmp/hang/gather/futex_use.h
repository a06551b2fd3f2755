// Tells what a futex is used for from the frames that wait on it. It reads nothing but the
// snapshot.
#pragma once

#include "pmp/hang/snapshot.h"
#include "pmp/runtime/runtime.h"

// For a wait ON_FUTEX: the frames confirm or overrule what the futex's memory looked like.
void futex_use_identify(struct snapshot *snapshot, struct snapshot_thread *thread);
enum wait_kind futex_use_kind(enum futex_use use);
