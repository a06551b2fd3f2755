#include "pmp/runtime/rows.h"

const struct runtime cxx_runtime = {
    .name = "C++",
    .plumbing.modules = PATTERNS("libstdc++.so*", "libc++.so*", "libc++abi.so*"),
    .plumbing.functions =
        PATTERNS("std::*", "__gnu_cxx::*", "__gthread_*", "__glibcxx_*", "__libcpp_*",
                 "__cxa_guard_*", "__cxa_*throw", "__cxxabiv1::__terminate"),
    // The standard library's inlined functions may bear a bare name, such as "lock" or "wait<...>".
    .plumbing.source_files = PATTERNS("*/include/c++/*"),
    .waits.signs = FUTEX_SIGNS({"__cxa_guard_acquire", USE_ONCE, LAYER_LIBRARY}),
    .waits.own_futex_functions = PATTERNS("*:*"),
};
