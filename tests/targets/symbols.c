// Code with awkward symbols. It is only ever named, never run.
#include "tests/targets/target.h"

#define FUNCTION(name) ".type " name ", @function\n" name ":\n"
#define EXPORTED(name) ".globl " name "\n" FUNCTION(name)
#define BODY ".cfi_startproc\n.fill 16, 1, 0x90\nret\n.cfi_endproc\n"
#define SIZED(name) EXPORTED(name) BODY ".size " name ", 17\n"

// clang-format off
__asm__(".text\n"
        EXPORTED("__private_alias") EXPORTED("open64_alias") SIZED("open_alias")
        ".size __private_alias, 17\n.size open64_alias, 17\n"
        FUNCTION("after_sized") BODY ".size after_sized, 17\n"
        EXPORTED("unsized") BODY
        FUNCTION("after_unsized") BODY ".size after_unsized, 17\n"
        EXPORTED("unsized_without_unwind_data") ".fill 16, 1, 0x90\nret\n"
        SIZED("_RNvCs1234_7mycrate2v0")
        SIZED("_ZN7mycrate6legacy17h0123456789abcdefE")
        SIZED("_ZN7mycrate5clone17h0123456789abcdefE.llvm.8021467392")
        SIZED("_ZN12_GLOBAL__N_16hiddenEi")
        SIZED("split.constprop.0.isra.0.cold")
        SIZED("f"));
// clang-format on

int main(int argc, char **argv)
{
    return getppid() + (int)strlen(argv[argc - 1]);
}
