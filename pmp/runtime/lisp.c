// Common Lisp, as SBCL runs it.
#include "pmp/runtime/rows.h"
#include "pmp/runtime/sbcl/reader.h"

const struct runtime lisp_runtime = {
    .name = "Lisp",
    .frames_module = "[lisp]",
    .kind = RUNTIME_JIT,
    .modules = PATTERNS("sbcl", "libsbcl.so*"),
    .plumbing.functions = PATTERNS("sb_nanosleep*", "futex_wait", "sb_select"),
    .plumbing.source_files = PATTERNS("SYS:*"),
    .waits.housekeeping_functions = PATTERNS("*SB-IMPL::FINALIZER-THREAD-*"),
    .frames = &sbcl_frame_reader,
};
