# libFuzzer runs of tests/fuzz/NAME.c, from the inputs that tests/fuzz/NAME.seeds writes into the
# folder it is given; what both need besides lies in $FUZZ_DATA. `make fuzz-NAME` runs one, and
# FUZZ_ARGS='-max_total_time=600' makes it long.

FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_ARGS ?= -seed=1 -runs=20000 -max_total_time=20
FUZZ_BUILD := $(BUILD)/fuzzing
IMAGER := $(BUILD)/unit/support/imager

.PHONY: fuzz fuzzers

fuzz:
	@scripts/install-deps build test full
	@+$(SUBMAKE) $(FUZZERS:%=fuzz-%)

fuzzers:
	@+$(SUBMAKE) $(PMP) $(IMAGER)
	@+$(SUBMAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g' \
		VARIANT_FLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' $(FUZZERS:%=$(FUZZ_BUILD)/fuzzers/%)

fuzz-%: export FUZZ_DATA = $(abspath $(FUZZ_BUILD))/data/$*
fuzz-%: fuzzers
	@rm -rf $(FUZZ_BUILD)/corpus/$* $(FUZZ_DATA) && mkdir -p $(FUZZ_BUILD)/corpus/$* $(FUZZ_DATA)
	@BUILD=$(abspath $(BUILD)) PMP=$(abspath $(PMP)) tests/fuzz/$*.seeds $(FUZZ_BUILD)/corpus/$*
	@$(FUZZ_BUILD)/fuzzers/$* $(FUZZ_ARGS) -timeout=10 -artifact_prefix=$(FUZZ_BUILD)/$*- \
		$(FUZZ_BUILD)/corpus/$* 2> $(FUZZ_BUILD)/$*.log || { tail -n 60 $(FUZZ_BUILD)/$*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(FUZZ_BUILD)/$*.log)"

$(BUILD)/fuzzers/languages: WRAPPED = -Wl,--wrap=peek_uint,--wrap=peek_bytes,--wrap=stack_memory_read
$(BUILD)/fuzzers/%: tests/fuzz/%.c $(wildcard tests/fuzz/*.h) tests/support/process_image.h $(ARCHIVE)
	@mkdir -p $(@D)
	$(call say,CC,$<) $(COMPILE) -fsanitize=fuzzer $(WRAPPED) $(LDFLAGS) -o $@ $< $(ARCHIVE) $(LIBS)

-include $(IMAGER).d
