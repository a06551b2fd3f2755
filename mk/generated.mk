# The names of system calls come from the kernel headers that the compiler uses.

$(BUILD)/obj/pmp/arch/syscall.o: $(BUILD)/generated/syscall_names.inc

$(BUILD)/generated/syscall_names.inc: | $(HEADER_FLAGS)
	@mkdir -p $(@D)
	$(call say,GEN,$@) echo '#include <sys/syscall.h>' | $(CC) -dM -E -x c - | \
		sed -n 's/^\#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' | LC_ALL=C sort > $@
