# Shell completion, and `make install` and `make uninstall`, which obey PREFIX and DESTDIR.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/pmp
BASH_COMPLETION_DIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(PREFIX)/share/zsh/site-functions

COMPLETION := $(BUILD)/completion
COMPLETIONS := $(COMPLETION)/pmp.bash $(COMPLETION)/pmp.zsh
MANUAL = README.md LICENSE $(wildcard docs/*.md docs/images/*)

.PHONY: install uninstall

all e2e: $(COMPLETIONS)

$(COMPLETION)/generate: scripts/completion/generate.c $(ARCHIVE)
	@mkdir -p $(@D)
ifdef CROSS_TOOLS
	@# It has to run on this machine.
	@scripts/install-deps build
	@+env -u PKG_CONFIG_LIBDIR -u PKG_CONFIG_SYSROOT_DIR $(SUBMAKE) ARCH= BUILD=build build/completion/generate
	@cp build/completion/generate $@
else
	$(call say,CC,$<) $(COMPILE) $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)
endif

$(COMPLETION)/pmp.%: scripts/completion/pmp.% $(COMPLETION)/generate
	$(call say,GEN,$@) $(COMPLETION)/generate $* > $@.tables && \
		sed -e '1{/^#!/d}' -e '/@TABLES@/{r $@.tables' -e 'd}' $< > $@ && rm $@.tables

install: all
	install -D -m 755 $(PMP) "$(DESTDIR)$(BINDIR)/pmp"
	install -D -m 644 docs/pmp.1 "$(DESTDIR)$(MANDIR)/man1/pmp.1"
	install -D -m 644 $(COMPLETION)/pmp.bash "$(DESTDIR)$(BASH_COMPLETION_DIR)/pmp"
	install -D -m 644 $(COMPLETION)/pmp.zsh "$(DESTDIR)$(ZSH_COMPLETION_DIR)/_pmp"
	$(call say,DOCS,"$(DESTDIR)$(DOCDIR)") for file in $(MANUAL); do \
		install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/pmp" "$(DESTDIR)$(MANDIR)/man1/pmp.1"
	rm -f "$(DESTDIR)$(BASH_COMPLETION_DIR)/pmp" "$(DESTDIR)$(ZSH_COMPLETION_DIR)/_pmp"
	$(call say,RM,"$(DESTDIR)$(DOCDIR)") cd "$(DESTDIR)$(DOCDIR)" 2>/dev/null || exit 0; \
		rm -f $(MANUAL); rmdir docs/images docs "$$PWD" 2>/dev/null || true
