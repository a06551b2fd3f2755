# Unit tests (cmocka) and end-to-end tests (pytest). `make e2e PYTEST_ARGS='-k name'` runs some.

# Debian's pytest belongs to Debian's Python, whichever comes first on PATH.
PYTHON ?= /usr/bin/python3
PYTEST = PMP=$(abspath $(PMP)) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -q
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/unit/%,$(sort $(shell find tests -name 'test_*.c')))
MARKERS ?= not full

.PHONY: test test-full unit e2e sanitized

test:
	@scripts/install-deps build test
	@+$(SUBMAKE) unit
	@+$(SUBMAKE) e2e
	@+$(SUBMAKE) sanitized

test-full:
	@scripts/install-deps build test full
	@+$(SUBMAKE) e2e MARKERS=full

sanitized:
	@+$(SUBMAKE) unit BUILD=$(BUILD)/sanitized VARIANT_FLAGS='$(SANITIZE)'
	@+$(SUBMAKE) e2e BUILD=$(BUILD)/sanitized VARIANT_FLAGS='$(SANITIZE)' \
		MARKERS='not full and not timing'

unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

e2e: $(PMP)
	$(PYTEST) -m '$(MARKERS)' $(PYTEST_ARGS)

$(BUILD)/unit/%: tests/%.c $(ARCHIVE)
	@mkdir -p $(@D)
	$(call say,CC,$<) $(COMPILE) -MMD -MP $(LDFLAGS) -o $@ $< $(ARCHIVE) -lcmocka $(LIBS) $(LDLIBS)

-include $(UNIT_TESTS:=.d)
