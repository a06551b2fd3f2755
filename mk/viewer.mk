# The page and the picture: embedding them, which needs no Node, and checking their JavaScript,
# which does.

VIEWER_SOURCES := $(wildcard collapse/viewer/page/* collapse/viewer/picture/*)

$(BUILD)/obj/collapse/viewer/html_write.o: $(BUILD)/generated/viewer_page.inc
$(BUILD)/obj/collapse/viewer/svg_write.o: $(BUILD)/generated/viewer_picture.inc

$(BUILD)/generated/viewer_%.inc: scripts/embed-page $(VIEWER_SOURCES)
	@mkdir -p $(@D)
	$(call say,EMBED,collapse/viewer/$*) scripts/embed-page $* > $@

.PHONY: lint-js

lint-all: lint-js

lint-js:
	$(call say,LINT,eslint) node_modules/.bin/eslint --max-warnings 0 .
	$(call say,LINT,tsc) node_modules/.bin/tsc
