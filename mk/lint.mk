# Formatting, linters and type checks. Other makefiles add theirs to `lint-all`.

TREE = $(shell find pmp collapse tests scripts examples -type f 2>/dev/null | sort)
C_FILES = $(filter %.c %.h %.cc,$(TREE))
of_cpu = $(foreach file,$(2),$(if $(findstring /$(1)/,$(file)),$(file)))
ALL_UNITS = $(filter %.c,$(TREE))
C_UNITS = $(filter-out $(call of_cpu,$(OTHER_CPU),$(ALL_UNITS)),$(ALL_UNITS))
PYTHON_FILES = $(sort $(filter %.py,$(TREE)) $(shell grep -lE '^\#!.*\bpython3$$' $(TREE)))
SHELL_FILES = $(shell grep -lE '^\#!.*\b(ba)?sh$$' .ci/run $(TREE))
# For the files that include CPython's headers.
LINT_CPPFLAGS = $(PMP_CPPFLAGS) $(foreach folder,$(wildcard /usr/include/python3*), \
	-isystem $(folder) -isystem $(folder)/internal)

.PHONY: lint lint-all lint-format lint-tidy lint-compile lint-python lint-shell lint-layers \
	lint-arm64 format

lint:
	@scripts/install-deps build test lint arm64-build
	@+$(SUBMAKE) lint-all

lint-all: lint-format lint-tidy lint-compile lint-python lint-shell lint-layers lint-arm64

format:
	clang-format -i $(C_FILES)

lint-format:
	$(call say,LINT,clang-format) clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(OBJECTS)
	$(call say,LINT,clang-tidy) printf '%s\n' $(C_UNITS) | xargs -P $(shell nproc) -I @ \
		clang-tidy --quiet @ -- $(CLANG_TARGET) $(LINT_CPPFLAGS) -std=gnu11 -fno-caret-diagnostics

lint-compile: $(OBJECTS)
	$(call say,LINT,'gcc -Werror') printf '%s\n' $(C_UNITS) | xargs -P $(shell nproc) -I @ \
		$(if $(CROSS_TOOLS),$(CC),gcc) $(LINT_CPPFLAGS) $(PMP_CFLAGS) -O2 -Werror -S -o /dev/null @
	$(call say,LINT,'clang -Werror') clang $(CLANG_TARGET) $(LINT_CPPFLAGS) $(PMP_CFLAGS) -Werror -fsyntax-only \
		$(C_UNITS)

lint-arm64:
	@+$(SUBMAKE) $(FOR_ARM64) lint-tidy lint-compile lint-layers \
		C_UNITS='$(call of_cpu,aarch64,$(ALL_UNITS))'

lint-python:
	$(call say,LINT,flake8) $(PYTHON) -m flake8 $(PYTHON_FILES)
	$(call say,LINT,mypy) $(PYTHON) -m mypy --cache-dir $(BUILD)/mypy --scripts-are-modules \
		$(filter scripts/%,$(PYTHON_FILES))

lint-shell:
	$(call say,LINT,shellcheck) shellcheck $(SHELL_FILES)

lint-layers: $(OBJECTS)
	$(call say,LINT,layers) scripts/check-layers $(BUILD)/obj
