# The tests in a QEMU guest, as an ordinary user under Yama's ptrace_scope 1.
# GUEST_ARGS goes to scripts/run-in-guest; MARKERS and PYTEST_ARGS choose tests as for `make e2e`.

# The release of Debian whose kernel is booted; by default, this machine's.
export GUEST_KERNEL
ifdef CROSS_TOOLS
export GUEST_ARCH := $(ARCH)
GUEST_KERNEL := $(or $(GUEST_KERNEL),$(ARM64_RELEASE))
GUEST_NEEDS ?= arm64-build arm64-guest arm64-tests
else
GUEST_NEEDS ?= build test guest
endif
IN_GUEST = BUILD=$(BUILD) scripts/run-in-guest $(SYSROOT:%=--system %) $(GUEST_ARGS)
run_each = for test in $(1:$(BUILD)/%=build/%); do $$test; done

.PHONY: test-guest test-guest-short test-guests-short guest-tools guest-unit guest-e2e guest-run guest-short

test-guest:
	@+$(SUBMAKE) guest-unit
	@+$(SUBMAKE) guest-e2e

test-guest-short:
	@+$(SUBMAKE) guest-e2e MARKERS=yama

# A guest keeps one CPU busy, and has a clock of its own.
test-guests-short:
	@scripts/install-deps build test guest
	@ARM64_RELEASE=trixie GUEST_KERNEL=trixie scripts/install-deps arm64-build arm64-guest
	@+$(SUBMAKE) --output-sync=target test-guest-short test-arm64-short

guest-tools:
	@scripts/install-deps $(GUEST_NEEDS)

guest-unit: guest-tools
	@+$(SUBMAKE) $(UNIT_TESTS)
	$(IN_GUEST) sh -ec '$(call run_each,$(UNIT_TESTS))'

guest-run: guest-tools
	@+$(SUBMAKE) all
	$(IN_GUEST) $(GUEST_COMMAND)

# The CPU's own unit tests, and the end-to-end ones that bear its name, in one boot.
guest-short: guest-tools
	@+$(SUBMAKE) all $(STEPPERS) $(call of_cpu,$(CPU),$(UNIT_TESTS))
	$(IN_GUEST) sh -ec '$(call run_each,$(call of_cpu,$(CPU),$(UNIT_TESTS))); \
		$(PYTHON) -m pytest -q -m $(ARCH) $$(grep -rl mark.$(ARCH) tests/pmp)'

guest-e2e: guest-tools
	@+$(SUBMAKE) all $(STEPPERS)
	$(IN_GUEST) $(PYTEST)
