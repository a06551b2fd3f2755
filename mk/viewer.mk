# The interactive page: embedding it, which needs no Node, and checking its JavaScript, which does.

PAGE_SOURCES := $(wildcard collapse/viewer/page/*)
PAGE_BYTES := $(BUILD)/generated/viewer_page.inc

$(BUILD)/obj/collapse/viewer/html_write.o: $(PAGE_BYTES)

$(PAGE_BYTES): scripts/embed-page $(PAGE_SOURCES)
	@mkdir -p $(@D)
	$(call say,EMBED,collapse/viewer/page) scripts/embed-page > $@

.PHONY: lint-js

lint-all: lint-js

lint-js:
	$(call say,LINT,eslint) node_modules/.bin/eslint --max-warnings 0 .
	$(call say,LINT,tsc) node_modules/.bin/tsc
