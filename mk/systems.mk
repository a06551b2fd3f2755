# Other kernels, gVisor, Debian 13 and arm64. `make test-systems` takes root, and stops at the first failure.

# Linux 5.10 and 6.12, side by side.
KERNELS ?= bullseye trixie
KERNEL_TESTS ?= tests/pmp/trace/test_safety.py tests/pmp/hang/test_dump_locks.py \
	tests/pmp/hang/test_dump_waits.py tests/pmp/record/test_record.py

.PHONY: test-systems test-kernels test-gvisor test-debian-13 $(KERNELS:%=kernel-%)

test-systems:
	@+$(SUBMAKE) test-new-libs
	@+$(SUBMAKE) test-gvisor
	@+$(SUBMAKE) test-kernels
	@+$(SUBMAKE) test-debian-13
	@+$(SUBMAKE) test-arm64
	@+$(SUBMAKE) test-arm64-16k
	@+$(SUBMAKE) test-arm64-packages
	@+$(SUBMAKE) test-arm64-native

test-kernels:
	@+set -e; for kernel in $(KERNELS); do $(SUBMAKE) guest-tools GUEST_KERNEL=$$kernel; done
	@+$(SUBMAKE) all $(STEPPERS)
	@+$(SUBMAKE) -j2 --output-sync=target $(KERNELS:%=kernel-%)

$(KERNELS:%=kernel-%): kernel-%:
	@+$(SUBMAKE) guest-e2e GUEST_KERNEL=$* GUEST_ARGS=--root MARKERS=systems PYTEST_ARGS=tests/systems
	@+$(SUBMAKE) guest-e2e GUEST_KERNEL=$* GUEST_ARGS=--root PYTEST_ARGS='$(KERNEL_TESTS)'

test-gvisor:
	@scripts/install-deps build test full
	@+$(SUBMAKE) e2e MARKERS=full PYTEST_ARGS=tests/pmp/trace/test_gvisor.py

test-debian-13:
	@scripts/install-deps build test full
	@+$(SUBMAKE) test-fresh FRESH_RELEASE=trixie FRESH_TARGETS='demo static test'
