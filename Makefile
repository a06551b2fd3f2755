# make            build build/bin/pmp; installs nothing
# make demo       install what is missing, build, and profile an example
# make test       install what is missing and run the tests
# The other targets live in mk/ and are listed in docs/development.md.

VERSION := 0.2.0
include mk/cross.mk
BUILD ?= build
PMP := $(BUILD)/bin/pmp

CFLAGS ?= -O2 -g
# Made before the first object: the flags that scripts/find-headers worked out.
HEADER_FLAGS := $(BUILD)/header-flags
GIVEN_HEADER_FLAGS := $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(DWARF_CFLAGS)))
PMP_CPPFLAGS = -I. -I$(BUILD)/generated -D_GNU_SOURCE -DPMP_VERSION='"$(VERSION)"' \
	$(GIVEN_HEADER_FLAGS) $(strip $(file <$(HEADER_FLAGS)))
PMP_CFLAGS := -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat-security -Wvla -fstack-protector-strong
LIBS := -lunwind-ptrace -lunwind-generic -lunwind -ldwarf -lelf -liberty -lncursesw -ltinfo \
	-llzma -lzstd -lz -lm
COMPILE = $(CC) $(PMP_CPPFLAGS) $(CPPFLAGS) $(PMP_CFLAGS) $(CFLAGS) $(VARIANT_FLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS)

CPU ?= $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
OTHER_CPU := $(filter-out $(CPU),x86_64 aarch64)
SOURCES := $(sort $(wildcard pmp/*/*.c pmp/hang/*/*.c pmp/runtime/*/*.c pmp/arch/$(CPU)/*.c \
	collapse/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
MAIN := $(BUILD)/obj/pmp/cli/main.o
ARCHIVE := $(BUILD)/libpmp.a
JOBS = $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE = $(MAKE) --no-print-directory $(JOBS)

# `make V=1` shows whole commands.
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $(2);)

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(PMP)

$(PMP): $(MAIN) $(VARIANT_SOURCES:%.c=$(BUILD)/obj/%.o) $(ARCHIVE)
	@mkdir -p $(@D)
	$(call say,LINK,$@) $(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	$(call say,AR,$@) $(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c | $(HEADER_FLAGS)
	@mkdir -p $(@D)
	$(call say,CC,$<) $(COMPILE) -MMD -MP -c -o $@ $<

# These hold the version.
$(MAIN) $(patsubst %,$(BUILD)/obj/collapse/format/%_write.o,firefox speedscope): Makefile

$(HEADER_FLAGS): scripts/find-headers | $(CROSS_TOOLS)
	@mkdir -p $(@D)
	@scripts/find-headers $(CC) $(GIVEN_HEADER_FLAGS) $(CPPFLAGS) > $@

clean:
	rm -rf $(BUILD)

include $(filter-out mk/cross.mk,$(sort $(wildcard mk/*.mk)))
-include $(OBJECTS:.o=.d)
