// Which members of a snapshot are saved, under which keys. The writer and the reader both go by it.
//
// A member that is all zeros is left out. A key, or the name of an enum's value, must never change.
#pragma once

#include "pmp/hang/snapshot.h"

struct field {
    const char *key; // NULL ends a table
    enum field_type {
        FIELD_FLAG,
        FIELD_SIGNED,
        FIELD_UNSIGNED,
        FIELD_NATURAL, // of a signed type, but never negative
        FIELD_ADDRESS, // in hex, as a string: JSON's tools round large numbers
        FIELD_REAL,
        FIELD_STRING, // a string_id of the snapshot
        FIELD_NAME,   // of PROC_NAME_SIZE
        FIELD_CHOICE, // an enum, by `names`
        FIELD_STACK,
        FIELD_SYSCALL,    // by name, since numbers differ between CPUs
        FIELD_TEXTS,      // a struct text, in which each ends in a NUL
        FIELD_LOCK_WORDS, // by key
        FIELD_TASK_KIND,  // by the name of its runtime
        FIELD_OBJECT,     // by `members`
        FIELD_HOLDERS,    // a holder_list, likewise
    } type;
    size_t offset, size;
    const char *const *names; // by value, up to a NULL
    const struct field *members;
};

// The first is for the snapshot itself, apart from its tables.
extern const struct field snapshot_fields[], process_fields[], thread_fields[], task_fields[];
