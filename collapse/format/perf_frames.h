// Turns perf's "SYMBOL+0xOFFSET (MODULE)" into frames, parsing each distinct text once.
#pragma once

#include "collapse/format/reader.h"

struct perf_frames {
    struct reader *reader;
    struct strings texts;
    VEC(uint32_t) starts; // by a text's id, where its list starts in `frames`
    frame_list frames;    // innermost first, each list ended by 0
    bool has_modules;     // some text named one
};

void perf_frames_init(struct perf_frames *known, struct reader *reader);
void perf_frames_deinit(struct perf_frames *known);
// Appends to `out` the frames that the text stands for, innermost first. May change the text.
void perf_frames_append(struct perf_frames *known, char *text, size_t len, frame_list *out);
