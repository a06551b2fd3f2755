# Unit tests (cmocka) and end-to-end tests (pytest). `make e2e PYTEST_ARGS='-k name'` runs some.

# Debian's pytest belongs to Debian's Python, whichever comes first on PATH.
PYTHON ?= /usr/bin/python3
PYTEST = $(PYTHON) -m pytest -q -m '$(MARKERS)' $(PYTEST_ARGS)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/unit/%,$(sort $(shell find tests -name 'test_*.c' -not -path '*/$(OTHER_CPU)/*')))
STEPPERS := $(addprefix $(BUILD)/unit/support/,stepper language_stepper)
MARKERS ?= not full
# Most tests wait for much of their time, so there is one worker more than there are cores.
WORKERS ?= $(shell cores=$$(nproc); echo $$((cores < 8 ? cores + 1 : 8)))
IN_PARALLEL = PYTEST_ARGS='-n $(WORKERS) $(subst ','\'',$(PYTEST_ARGS))'

.PHONY: test test-sanitized test-full test-runtimes test-calm unit e2e

test:
	@scripts/install-deps build test
	@+$(SUBMAKE) unit
	@+$(SUBMAKE) e2e $(IN_PARALLEL)

test-sanitized:
	@+$(SUBMAKE) test BUILD=$(BUILD)/sanitized VARIANT_FLAGS='$(SANITIZE)' \
		VARIANT_SOURCES=tests/support/fork_safe_malloc.c MARKERS='not full and not timing'

FULL := full and not runtimes and not calm and not systems
test-full:
	@scripts/install-deps build test full
	@+$(SUBMAKE) e2e MARKERS='$(FULL) and not alone' $(IN_PARALLEL)
	@+$(SUBMAKE) e2e MARKERS='$(FULL) and alone and not older'

# Every version of every language in tests/runtimes.txt.
test-runtimes:
	@scripts/install-deps build test full runtimes
	@+$(SUBMAKE) e2e MARKERS='full and not systems' PYTEST_ARGS='tests/pmp/runtime tests/pmp/core tests/pmp/watch/test_planted_stalls.py $(subst ','\'',$(PYTEST_ARGS))'

# Five minutes for each of five servers. CALM_SECONDS changes that.
test-calm:
	@scripts/install-deps build test full
	@+$(SUBMAKE) e2e MARKERS=calm

unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

e2e: $(PMP) $(STEPPERS)
	BUILD=$(abspath $(BUILD)) PMP=$(abspath $(PMP)) PYTHONDONTWRITEBYTECODE=1 $(PYTEST)

$(BUILD)/unit/%: tests/%.c $(ARCHIVE)
	@mkdir -p $(@D)
	$(call say,CC,$<) $(COMPILE) -MMD -MP $(LDFLAGS) -o $@ $< $(ARCHIVE) -lcmocka $(LIBS) $(LDLIBS)

-include $(UNIT_TESTS:=.d) $(STEPPERS:=.d)
