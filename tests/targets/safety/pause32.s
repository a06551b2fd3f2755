# A 32-bit program that says "ready" and sleeps.
	.globl _start
_start:	mov $4, %eax
	mov $1, %ebx
	mov $ready, %ecx
	mov $6, %edx
	int $0x80
1:	mov $29, %eax
	int $0x80
	jmp 1b
ready:	.ascii "ready\n"
