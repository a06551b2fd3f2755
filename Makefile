# make            build build/bin/pmp; installs nothing
# make demo       install what is missing, build, and profile an example
# make test       install what is missing and run the tests
# The other targets live in mk/ and are listed in docs/development.md.

VERSION := 0.1.0
BUILD ?= build
PMP := $(BUILD)/bin/pmp

CFLAGS ?= -O2 -g
# Debian's libdwarf 20210528 has no pkg-config file; later versions keep their headers elsewhere.
DWARF_CFLAGS ?= $(shell pkg-config --cflags libdwarf 2>/dev/null || echo -I/usr/include/libdwarf)
PMP_CPPFLAGS := -I. -I$(BUILD)/generated -D_GNU_SOURCE -DPMP_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(DWARF_CFLAGS)))
PMP_CFLAGS := -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat-security -Wvla -fstack-protector-strong
LIBS := -lunwind-ptrace -lunwind-generic -lunwind -ldwarf -lelf -liberty -lncursesw -ltinfo \
	-llzma -lz -lm
COMPILE = $(CC) $(PMP_CPPFLAGS) $(CPPFLAGS) $(PMP_CFLAGS) $(CFLAGS) $(VARIANT_FLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS)

SOURCES := $(sort $(wildcard pmp/*/*.c collapse/*/*.c))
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

$(PMP): $(MAIN) $(ARCHIVE)
	@mkdir -p $(@D)
	$(call say,LINK,$@) $(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	$(call say,AR,$@) $(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c | $(BUILD)/has-libraries
	@mkdir -p $(@D)
	$(call say,CC,$<) $(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/has-libraries:
	@scripts/check-libraries $(CC) $(PMP_CPPFLAGS) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(OBJECTS:.o=.d)
