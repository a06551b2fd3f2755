# The names of system calls come from the kernel headers that the compiler uses.

$(BUILD)/obj/pmp/arch/syscall.o: $(BUILD)/generated/syscall_names.inc

$(BUILD)/generated/syscall_names.inc: mk/generated.mk | $(HEADER_FLAGS)
	@mkdir -p $(@D)
	$(call say,GEN,$@) echo '#include <sys/syscall.h>' | $(CC) -dM -E -x c - | \
		sed -n -e '/ __NR_\(arch_specific_syscall\|syscalls\) /d' \
			-e 's/^\#define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p' | LC_ALL=C sort > $@
