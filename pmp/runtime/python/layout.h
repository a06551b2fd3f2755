// Where one CPython keeps things. scripts/python-layout.c says what each field is in its headers.
#pragma once

#include "pmp/runtime/frame_reader.h"

// An offset, unless its comment says otherwise. One that a version lacks is 0.
enum python_field {
    RUNTIME_NEWEST, // interpreter
    NEWEST_TO_MAIN,
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    INTERPRETER_MODULES,
    THREAD_NEXT,
    THREAD_ID,
    THREAD_NATIVE_ID,
    THREAD_FRAME,
    THREAD_CFRAME, // a record on the native stack, one for each call of the evaluator
    CFRAME_FRAME,
    CFRAME_PREVIOUS,

    FRAME_PREVIOUS,
    FRAME_CODE,
    FRAME_POSITION,
    FRAME_OWNER,
    FRAME_IS_ENTRY,
    FRAME_COPY,      // which copy of the bytecode it runs, in a free-threaded build
    OWNER_GENERATOR, // a value of the owner
    OWNER_ENTRY,     // from this value up, the frame only marks a call of the evaluator

    CODE_NAME,
    CODE_FILE,
    CODE_FIRST_LINE,
    CODE_LINES,
    CODE_BYTECODE,
    CODE_FIRST_TRACEABLE,
    CODE_COPIES,
    COPIES_ENTRIES,
    CODE_SIZE,

    OBJECT_TYPE,
    OBJECT_LENGTH,
    BYTES_DATA,
    STRING_LENGTH,
    STRING_STATE,
    STATE_KIND_BIT,
    STATE_COMPACT_BIT,
    STATE_ASCII_BIT,
    STRING_ASCII_DATA,
    STRING_WIDE_DATA,
    INT_DIGITS,
    INT_LENGTH_SHIFT,

    TYPE_NAME,
    TYPE_FLAGS,
    TYPE_BASIC_SIZE,
    TYPE_DICT_OFFSET,
    TYPE_KEYS,
    FLAG_MANAGED_DICT,
    FLAG_INLINE_VALUES,
    MANAGED_DICT,
    MANAGED_VALUES,
    VALUES_ITEMS,
    DICT_USED,
    DICT_KEYS,
    DICT_VALUES,
    KEYS_SLOTS,
    KEYS_INDEX_BITS,
    KEYS_KIND,
    KEYS_COUNT,
    KEYS_INDEX,
    PYTHON_FIELD_COUNT,
};

struct python_layout {
    int minor;
    int64_t at[PYTHON_FIELD_COUNT];
};

// From the table, overruled by what the process says of itself at `runtime_addr`. False if the
// table has no such version.
bool python_layout_read(struct peek *memory, uint64_t runtime_addr, int minor,
                        struct python_layout *layout);
// The minor versions that the table begins and ends with.
int python_layout_oldest(void);
int python_layout_newest(void);
