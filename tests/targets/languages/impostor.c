// Has the symbols by which pmp knows a runtime, and nonsense behind them.
#include "tests/targets/target.h"

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*)
#if defined(Python)
char _PyEval_EvalFrameDefault[8], _PyRuntime[4096];
unsigned long Py_Version = 0x036300f0;
#elif defined(Java)
long nonsense[512] = {1, 2, 3}, *gHotSpotVMStructs = nonsense;
#elif defined(Erlang)
long enif_make_atom;
#elif defined(JavaScript)
int v8dbg_off_fp_function = -16;
#elif defined(Lisp)
long lisp_startup_options;
#endif
// NOLINTEND(*-reserved-identifier,cert-dcl*)

int main(void)
{
    puts("ready");
    fflush(stdout);
    pause();
}
