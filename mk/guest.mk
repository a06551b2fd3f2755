# The tests in a QEMU guest, as an ordinary user under Yama's ptrace_scope 1.
# GUEST_ARGS goes to scripts/run-in-guest; MARKERS and PYTEST_ARGS choose tests as for `make e2e`.

# The release of Debian whose kernel is booted; by default, this machine's.
export GUEST_KERNEL
IN_GUEST = BUILD=$(BUILD) scripts/run-in-guest $(GUEST_ARGS)

.PHONY: test-guest test-guest-short guest-tools guest-unit guest-e2e

test-guest:
	@+$(SUBMAKE) guest-unit
	@+$(SUBMAKE) guest-e2e

test-guest-short:
	@+$(SUBMAKE) guest-e2e MARKERS=yama

guest-tools:
	@scripts/install-deps build test guest

guest-unit: guest-tools
	@+$(SUBMAKE) $(UNIT_TESTS)
	$(IN_GUEST) sh -ec 'for test in $(UNIT_TESTS:$(BUILD)/%=build/%); do $$test; done'

guest-e2e: guest-tools
	@+$(SUBMAKE) all
	$(IN_GUEST) $(PYTEST)
