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
    FRAME_EXECUTABLE,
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

    RUNTIME_GIL,     // to 3.11, where it lies
    INTERPRETER_GIL, // later, a pointer to it
    GIL_HOLDER,
    GIL_IS_LOCKED,
    GIL_SIZE,
    METHOD_SELF,

    // A frame's values lie at a pointer to 3.10, and later after its variables.
    FRAME_VALUES,
    FRAME_VARIABLES,
    CODE_VARIABLE_COUNT,
    // How many of them are in use, as a count or as a pointer to their end.
    FRAME_VALUE_COUNT,
    FRAME_VALUES_END,
    AWAITED_DEPTH, // of what a coroutine awaits, from that end
    // How many an exception would keep: in the frame's blocks to 3.10, and later in a table.
    FRAME_BLOCK_COUNT,
    FRAME_BLOCKS,
    BLOCK_SIZE,
    BLOCK_LEVEL,
    CODE_HANDLERS,
    CODE_FLAGS,

    COROUTINE_FRAME, // a pointer to 3.10, and later the frame itself
    COROUTINE_STATE,
    FRAME_STATE,     // in its place, in 3.10
    STATE_CREATED,   // a value of either, from 3.10
    STATE_EXECUTING, // the same in all; those above it have ended
    SET_MASK,
    SET_TABLE,
    WEAK_TARGET,
    TYPE_BASE,
    THREAD_TASKS, // a ring, from 3.14
    INTERPRETER_TASKS,
    THREAD_CURRENT_TASK,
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
