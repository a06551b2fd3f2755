# A 32-bit program that keeps a CPU busy.
    .globl _start
_start:
    jmp _start
