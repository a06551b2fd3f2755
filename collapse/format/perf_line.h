// Takes apart the lines of `perf script`.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct perf_word {
    char *text;
    size_t len;
};

// "COMMAND [PID/]TID [[CPU]] [MODE] [TIME:] [PERIOD] [EVENT:] REST"
struct perf_header {
    struct perf_word command, event;
    int32_t pid, tid;
    bool has_time, has_period;
    int64_t time_ns;
    uint64_t period;
    char *rest;
};

// Needs a time or an event, unless `may_be_bare`. Changes nothing in the text.
bool perf_parse_header(char *text, bool may_be_bare, struct perf_header *header);

// In "ADDRESS SYMBOL+0xOFFSET (MODULE)", what follows the address; or NULL if there is none.
char *perf_skip_address(char *text);
// The bracket that opens the final "(MODULE)" of such a text, or NULL.
char *perf_find_module(char *text);
