#include "pmp/runtime/rows.h"

const struct runtime rust_runtime = {
    .name = "Rust",
    .plumbing.modules = PATTERNS("libstd-*.so"),
    .plumbing.functions = PATTERNS("std::*", "core::*", "alloc::*", "<std::*", "<core::*",
                                   "<alloc::*", "<&std::*", "parking_lot::*", "parking_lot_core::*",
                                   "<parking_lot::*", "<parking_lot_core::*", "lock_api::*"),
    .plumbing.source_files = PATTERNS("/rustc/*"),
    .waits.signs = FUTEX_SIGNS({"*[Cc]ondvar*wait*", USE_CONDITION, LAYER_LIBRARY},
                               {"*Mutex*::lock*", USE_LOCK, LAYER_LIBRARY},
                               {"*RwLock*::*_contended", USE_LOCK, LAYER_LIBRARY},
                               {"*::Once::call_inner", USE_ONCE, LAYER_LIBRARY},
                               // An initialiser runs under Once's frames too, and may wait there.
                               {"std::thread::*park*", USE_UNKNOWN, LAYER_LIBRARY},
                               {"*::Once*::call", USE_ONCE, LAYER_LIBRARY},
                               {"*::Once*::wait", USE_ONCE, LAYER_LIBRARY}),
    .waits.own_futex_functions = PATTERNS("*:*"),
};
