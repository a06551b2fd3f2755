# Builds pmp, records examples/indexer.c, and shows the result as a table and as a page.

DEMO := $(BUILD)/demo

.PHONY: demo

demo:
	@scripts/install-deps build demo
	@+$(SUBMAKE) $(PMP) $(DEMO)/indexer
	cd $(DEMO) && ../bin/pmp -F 199 -o indexer.json -- ./indexer
	$(PMP) report -n 5 $(DEMO)/indexer.json
	$(PMP) collapse $(DEMO)/indexer.json -o $(DEMO)/indexer.html

$(DEMO)/indexer: examples/indexer.c
	@mkdir -p $(@D)
	$(call say,CC,$<) $(CC) -D_GNU_SOURCE $(PMP_CFLAGS) -O2 -g -fno-optimize-sibling-calls \
		-ffile-prefix-map=$(CURDIR)=. -o $@ $<
