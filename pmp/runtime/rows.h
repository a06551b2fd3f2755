// The rows of the table of runtimes, each defined in the file of its language.
#pragma once

#include "pmp/runtime/runtime.h"

extern const struct runtime c_runtime, cxx_runtime, rust_runtime, go_runtime, python_runtime,
    erlang_runtime, node_runtime, java_runtime, lisp_runtime, dotnet_runtime, ruby_runtime,
    perl_runtime, php_runtime;
