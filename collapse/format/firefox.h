// What the files for the Firefox Profiler's processed format share.
//
// The viewer's own tables cannot hold a profile exactly, so pmp adds a member "pmp" to the
// document and to each thread. Viewers ignore it. docs/formats.md describes it.
#pragma once

#include "collapse/base/json_writer.h"
#include "collapse/format/json_table.h"
#include "collapse/format/reader.h"
#include "collapse/format/tracks.h"

enum {
    FIREFOX_WRITTEN_VERSION = 56,
    FIREFOX_OLDEST_VERSION = 41,
    FIREFOX_NEWEST_VERSION = 75,
    FIREFOX_EXTENSION_VERSION = 1,
    FIREFOX_SHARED_TRACKS_VERSION = 2, // in its place, if tasks share a track
};

// Writes the column `key` from `expression`, for each `row` below `count`.
#define FIREFOX_COLUMN(json, key, count, put, expression) \
    do {                                                  \
        json_begin_array((json), (key));                  \
        for (size_t row = 0; row < (count); row++)        \
            put((json), NULL, (expression));              \
        json_end_array(json);                             \
    } while (0)

// The order of meta.categories. A blocked frame's subcategory is its state, less STATE_RUNNING,
// and a running one's is its part.
enum { FIREFOX_OTHER, FIREFOX_RUNNING, FIREFOX_BLOCKED };

// A state and a part as one number, which stands for a category and a subcategory. 0 is neither.
typedef uint32_t firefox_state;
enum { FIREFOX_STATE_COUNT = STATE_COUNT * PART_COUNT };

static inline firefox_state firefox_state_of(enum thread_state state, enum running_part part)
{
    return part * STATE_COUNT + state;
}

static inline enum thread_state firefox_thread_state(firefox_state both)
{
    return both % STATE_COUNT;
}

static inline enum running_part firefox_running_part(firefox_state both)
{
    return both / STATE_COUNT;
}

// `life` counts the earlier threads that had the same id.
void firefox_write_thread(struct json_writer *json, const struct profile *profile,
                          const struct track *track, uint64_t life);

// Each writes the member "pmp". Strings are indexes into shared.stringArray, which is the
// profile's own table.
void firefox_write_extension(struct json_writer *json, const struct profile *profile, int version);
void firefox_write_thread_extension(struct json_writer *json, const struct profile *profile,
                                    const struct track *track);
MUST_USE struct error *firefox_read_extension(struct reader *reader, struct json root);

// The same without any of the viewer's tables, as a member of another document. Stacks and threads
// keep their ids; `stacks` gets what each stack of the file has become, and the caller frees it.
void firefox_write_own_tables(struct json_writer *json, const char *key,
                              const struct profile *profile);
MUST_USE struct error *firefox_read_own_tables(struct reader *reader, struct json root,
                                               id_list *stacks);

// Names frames from the file that `samply --unstable-presymbolicate` leaves beside a profile.
void firefox_apply_sidecar(struct reader *reader);

// The 33 digits by which Breakpad knows the ELF file with this build id.
struct breakpad_id {
    char text[34];
};

struct breakpad_id breakpad_id_of(const char *build_id);
