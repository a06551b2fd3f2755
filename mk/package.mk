# What is handed to others: `make static`, `make deb` and `make dist`; and `make test-fresh`.

PACKAGES ?= $(BUILD)/packages
STATIC := $(PACKAGES)/static$(ARCH:%=-%)/pmp
LIBELF_GAPS := $(BUILD)/libelf-gaps.a
TARBALL := $(PACKAGES)/pmp-$(VERSION).tar.gz
FRESH_ROOT ?= $(BUILD)/fresh-root$(FRESH_RELEASE:%=-%)
FRESH_TARGETS ?= demo test

.PHONY: static deb dist test-fresh

static: $(STATIC)

# An archive, so that it is used only for what libelf lacks.
$(LIBELF_GAPS): $(BUILD)/obj/scripts/libelf-gaps.o
	$(call say,AR,$@) $(AR) rcs $@ $^

# Newer builds of libelf and libdwarf bring libraries of their own.
$(STATIC): $(MAIN) $(ARCHIVE) $(LIBELF_GAPS)
	@mkdir -p $(@D)
	$(call say,LINK,$@) $(LINK) -static -s -o $@ $(MAIN) $(ARCHIVE) $(LIBS) \
		$(shell pkg-config --static --libs libelf 2>/dev/null) $(LIBELF_GAPS) $(LDLIBS)
	@scripts/collect-licences $(@D)/licences

deb: all
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s --no-print-directory install DESTDIR=$(BUILD)/deb/debian/pmp PREFIX=/usr \
		ZSH_COMPLETION_DIR=/usr/share/zsh/vendor-completions
	@scripts/pack-deb $(BUILD)/deb $(VERSION) $(PACKAGES) $(ARCH)

dist:
	@mkdir -p $(BUILD) $(PACKAGES)
	@scripts/list-sources > $(BUILD)/sources.txt
	$(call say,TAR,$(TARBALL)) tar -czf $(TARBALL) --transform 's,^,pmp-$(VERSION)/,S' \
		--owner=0 --group=0 --numeric-owner --mode=go-w,a+rX -T $(BUILD)/sources.txt

test-fresh:
	@scripts/test-fresh $(FRESH_RELEASE:%=--release %) $(FRESH_ROOT) $(FRESH_TARGETS)
