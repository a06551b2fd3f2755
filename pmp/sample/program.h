// The program that one process runs, and how far its maps can be trusted. An exec replaces it, and
// all that is known of it.
#pragma once

#include "pmp/unwind/unwinder.h"

// A check of the maps that took longer than its result is trusted for.
struct slow_check {
    int64_t from_ns, until_ns;
    long sleeps; // how often pmp waited in it: for a lock, or while it was stopped or frozen
};

// Initialise `space`, and leave the rest zero.
struct program {
    struct address_space space;
    struct languages languages;
    bool hides_calls; // its threads' syscall files are forbidden; whoever finds that sets it
    int64_t checked_ns, tables_read_for_ns, swept_ns;
    struct slow_check slow_check; // the last
    // As last read, if that is wanted; process.c keeps these three.
    struct text command;
    pid_t parent;
    uint64_t command_changes;
};

void program_deinit(struct program *program);

// Whether pmp first saw it only a moment ago.
bool program_is_new(const struct program *program, int64_t now_ns);
// Whether it is in doubt, or new, and so may exit or load libraries at once.
bool program_is_young(const struct program *program, int64_t now_ns);

// Whether the maps still hold for a stack from that time. It reads nothing if it has just done so.
enum space_change program_check(struct program *program, const struct target *target,
                                int64_t as_of_ns);
// Whether the last check was over so soon after that time that no library can have come and gone.
bool program_check_covers(const struct program *program, int64_t since_ns);
// Call it if the check has found a change.
void program_update(struct program *program, const struct target *target, enum space_change change);
// Makes the next check a real one.
void program_doubt(struct program *program);

// Reads all its unwind tables now, so that no held thread waits for that.
void program_read_tables(struct program *program, struct unwinder *unwinder);
