// Why a goroutine waits. Each version numbers the reasons anew, so their words are read from it.
#pragma once

#include "pmp/runtime/task_reader.h"

struct go_reason {
    char word[48];
    enum task_wait wait;
    const char *aim;
};

enum { MOST_GO_REASONS = 64 };

// Those that are not found have the word "waiting".
void go_reasons_read(const struct runtime_module *module, struct peek *memory,
                     struct go_reason reasons[MOST_GO_REASONS]);
