#include "pmp/runtime/rows.h"

const struct runtime rust_runtime = {
    .name = "Rust",
    .plumbing.modules = PATTERNS("libstd-*.so"),
    .plumbing.functions = PATTERNS("std::*", "core::*", "alloc::*", "<std::*", "<core::*",
                                   "<alloc::*", "<&std::*", "parking_lot::*", "parking_lot_core::*",
                                   "<parking_lot::*", "<parking_lot_core::*", "lock_api::*"),
    .plumbing.source_files = PATTERNS("/rustc/*"),
};
