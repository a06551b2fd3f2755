# The tests on arm64, in QEMU guests: Debian 12 with Linux 6.1, and Debian 13 with 6.12, whose libc
# signs its return addresses. ARM64_RELEASES chooses between them.

ARM64_RELEASES ?= bookworm trixie
ARM64_STACK_TESTS := $(patsubst %,tests/pmp/unwind/test_%.py,every_instruction toolchains libc_waits \
	unwinding)
ARM64_TESTS ?= $(ARM64_STACK_TESTS) tests/pmp/record/test_record.py tests/pmp/core \
	$(patsubst %,tests/pmp/trace/test_%.py,safety interrupted_calls) \
	$(patsubst %,tests/pmp/hang/test_dump_%.py,locks waits proof) \
	tests/pmp/sample/test_servers.py::test_redis_draws_in_flamegraph
ARM64_LANGUAGE_TESTS ?= $(patsubst %,tests/pmp/runtime/test_%.py,known_stacks running tasks locks)
ARM64_SHARE_TESTS := $(patsubst %,tests/pmp/sample/test_shares.py::test_%,seventy_and_thirty \
	periodic_work_does_not_fall_into_step sleepers_get_nothing_with_state_running)
# Debian 12's Node is older than pmp reads, and 13's Go would compile all its library in the guest.
lacking_in_release = $$([ $$release = bookworm ] && echo node || echo go)
ON_ARM64 = $(SUBMAKE) ARCH=arm64 GUEST_ARGS=--root

.PHONY: test-arm64 test-arm64-short test-arm64-native test-arm64-16k

test-arm64:
	@+set -e; for release in $(ARM64_RELEASES); do export ARM64_RELEASE=$$release; \
		lacking=$(lacking_in_release); \
		$(ON_ARM64) guest-unit; \
		$(ON_ARM64) guest-e2e MARKERS='not full' PYTEST_ARGS='$(ARM64_TESTS)'; \
		$(ON_ARM64) guest-e2e MARKERS=full PYTEST_ARGS="tests/pmp/unwind/test_toolchains.py -k 'not go'"; \
		$(ON_ARM64) guest-e2e MARKERS=full PYTEST_ARGS='$(ARM64_LANGUAGE_TESTS) -k "debian and not sbcl and not '$$lacking'"'; \
		$(ON_ARM64) guest-e2e MARKERS=full PYTEST_ARGS='$(ARM64_SHARE_TESTS)' \
			GUEST_ARGS='--root --counted-clock'; \
	done
	@+$(SUBMAKE) test-arm64-16k
	@+$(SUBMAKE) test-arm64-native

test-arm64-16k:
	@+$(ON_ARM64) guest-e2e ARM64_RELEASE=trixie GUEST_KERNEL=trixie-16k \
		PYTEST_ARGS='$(ARM64_STACK_TESTS) tests/pmp/core/test_crashes.py'

# `make` in the guest itself, and a few tests of what it has built.
test-arm64-native:
	@+$(ON_ARM64) guest-run ARM64_RELEASE=trixie \
		GUEST_COMMAND='sh -ec "rm -r build; make CFLAGS=-O0 e2e MARKERS=arm64"'

# It needs only gcc in the guest.
test-arm64-short:
	@+$(ON_ARM64) guest-short ARM64_RELEASE=trixie GUEST_NEEDS='arm64-build arm64-guest' \
		GUEST_ARGS='--root --limit 900'
