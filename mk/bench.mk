# Speed and memory against peers in the same run. `make bench BENCHES=pause` runs one.

BENCHES ?= $(patsubst scripts/bench/bench_%.py,%,$(sort $(wildcard scripts/bench/bench_*.py)))

.PHONY: bench stress

bench:
	@scripts/install-deps build test full
	@+$(SUBMAKE) all
	@status=0; for name in $(BENCHES); do \
		PMP=$(abspath $(PMP)) $(PYTHON) -B scripts/bench/bench_$$name.py || status=1; \
	done; exit $$status

# STRESS_ARGS='RUNS SEED' changes those.
stress:
	@scripts/install-deps build test
	@+$(SUBMAKE) all
	PMP=$(abspath $(PMP)) $(PYTHON) -B scripts/bench/stress.py $(STRESS_ARGS)
