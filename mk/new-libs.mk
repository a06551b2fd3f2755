# The stack and name tests again, against libunwind 1.8 and libdwarf 2, as Fedora and Arch have them.

NEW_LIBS := $(abspath .tools/new-libs)
NEW_LIBS_TESTS := $(patsubst %,tests/pmp/symbol/test_%.py,names debug_files damaged_files) \
	tests/pmp/unwind
NEW_LIBS_MAKE = $(SUBMAKE) BUILD=$(BUILD)/new-libs DWARF_CFLAGS=-I$(NEW_LIBS)/include \
	LDFLAGS='-L$(NEW_LIBS)/lib -Wl,-rpath,$(NEW_LIBS)/lib'

.PHONY: test-new-libs

test-new-libs:
	@scripts/install-deps build test full
	@+$(NEW_LIBS_MAKE) all
	@test "$$(ldd $(BUILD)/new-libs/bin/pmp | grep -cE 'lib(dwarf|unwind)\.so.* => $(NEW_LIBS)/')" = 2 \
		|| { echo "test-new-libs: pmp was not linked against $(NEW_LIBS)" >&2; exit 1; }
	@+$(NEW_LIBS_MAKE) e2e MARKERS='full or not full' PYTEST_ARGS='$(NEW_LIBS_TESTS) $(PYTEST_ARGS)'
