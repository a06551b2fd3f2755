# The tests on arm64, in QEMU guests: Debian 12 with Linux 6.1, and Debian 13 with 6.12, whose libc
# signs its return addresses. The two run side by side. ARM64_RELEASES and ARM64_PARTS choose less.

ARM64_RELEASES ?= bookworm trixie
ARM64_PARTS ?= unit stacks chains safety dumps languages shares
tests_in = $(patsubst %,tests/pmp/$(1)/test_%.py,$(2))
ARM64_STACK_TESTS := $(call tests_in,unwind,toolchains libc_waits unwinding)
ON_ARM64 = $(SUBMAKE) $(FOR_ARM64) GUEST_ARGS=--root
# With markers, pytest's arguments and those of the guest.
e2e_on_arm64 = $(ON_ARM64) guest-e2e MARKERS='$(1)' PYTEST_ARGS='$(strip $(2))' GUEST_ARGS='--root $(3)'
# Debian 12's Node is older than pmp reads, and 13's Go would compile all its library in the guest.
LACKING = $(if $(filter bookworm,$(ARM64_RELEASE)),node,go)

.PHONY: test-arm64 test-arm64-short test-arm64-steps test-arm64-native test-arm64-16k test-arm64-packages \
	$(ARM64_RELEASES:%=arm64-release-%) $(ARM64_PARTS:%=arm64-part-%)

test-arm64:
	@+set -e; for release in $(ARM64_RELEASES); do $(ON_ARM64) guest-tools ARM64_RELEASE=$$release; done
	@+$(SUBMAKE) -j2 --output-sync=target $(ARM64_RELEASES:%=arm64-release-%)

$(ARM64_RELEASES:%=arm64-release-%): arm64-release-%:
	@+set -e; for part in $(ARM64_PARTS); do $(SUBMAKE) arm64-part-$$part ARM64_RELEASE=$*; done

arm64-part-unit:
	@+$(ON_ARM64) guest-unit

arm64-part-stacks:
	@+$(call e2e_on_arm64,not full,$(ARM64_STACK_TESTS))

arm64-part-chains:
	@+$(call e2e_on_arm64,full,$(call tests_in,unwind,toolchains) -k "not $(LACKING)")

arm64-part-safety:
	@+$(call e2e_on_arm64,not full,$(call tests_in,trace,safety interrupted_calls))

arm64-part-dumps:
	@+$(call e2e_on_arm64,not full,$(call tests_in,record,record) tests/pmp/core \
		$(call tests_in,hang,dump_locks dump_waits dump_proof) \
		$(call tests_in,sample,servers)::test_redis_draws_in_flamegraph,--slow)

arm64-part-languages:
	@+$(call e2e_on_arm64,full,$(call tests_in,runtime,known_stacks running tasks locks) \
		-k "debian and not $(LACKING)-debian")

arm64-part-shares:
	@+$(call e2e_on_arm64,full,$(addprefix $(call tests_in,sample,shares)::test_,seventy_and_thirty \
		periodic_work_does_not_fall_into_step sleepers_get_nothing_with_state_running),--counted-clock)

# The stack at every instruction of C and of each language.
test-arm64-steps:
	@+$(call e2e_on_arm64,not full or runtimes,$(call tests_in,unwind,every_instruction) \
		$(call tests_in,runtime,each_instruction) -k "every_instruction or debian") ARM64_RELEASE=trixie

test-arm64-16k:
	@+$(call e2e_on_arm64,not full,$(ARM64_STACK_TESTS) $(call tests_in,core,crashes)) \
		ARM64_RELEASE=trixie GUEST_KERNEL=trixie-16k

# The static binary, and the one in the package, each in the place of the one that the tests run.
ARM64_TRIAL := build/arm64-trial
test-arm64-packages:
	@+$(ON_ARM64) guest-tools
	@+$(ON_ARM64) static deb
	@rm -rf $(ARM64_TRIAL) && mkdir -p $(ARM64_TRIAL)/static/bin
	@cp build/packages/static-arm64/pmp $(ARM64_TRIAL)/static/bin/
	@dpkg-deb -x build/packages/pmp_$(VERSION)*_arm64.deb $(ARM64_TRIAL)
	@set -e; for folder in static usr; do \
		BUILD=$(ARM64_TRIAL)/$$folder GUEST_ARCH=arm64 GUEST_KERNEL=$(ARM64_RELEASE) \
		scripts/run-in-guest --system .tools/arm64-$(ARM64_RELEASE) --root --slow \
		$(PYTHON) -m pytest -q -m arm64 $(call tests_in,unwind,toolchains libc_waits); \
	done

# `make` in the guest itself, and a few tests of what it has built.
test-arm64-native:
	@+$(ON_ARM64) guest-run ARM64_RELEASE=trixie \
		GUEST_COMMAND='sh -ec "rm -r build; make CFLAGS=-O0 e2e MARKERS=arm64"'

# It needs only gcc in the guest.
test-arm64-short:
	@+$(ON_ARM64) guest-short ARM64_RELEASE=trixie GUEST_NEEDS='arm64-build arm64-guest' \
		GUEST_ARGS='--root --limit 900'
