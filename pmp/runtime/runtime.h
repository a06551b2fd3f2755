// All that pmp knows of one language's runtime, as a row of the table in runtimes.h.
//
// To add a language, write a file that defines its row, and list that in rows.h and runtimes.c. Any
// member but `name` may be left out.
#pragma once

#include "collapse/base/text.h"
#include "collapse/profile/resolve.h"
#include "pmp/arch/frame.h"
#include "pmp/object/elf_file.h"
#include "pmp/runtime/patterns.h"
#include "pmp/runtime/task_reader.h"

enum runtime_kind {
    RUNTIME_COMPILED,    // its functions lie in ELF files
    RUNTIME_JIT,         // it generates them as it runs
    RUNTIME_INTERPRETER, // the native frames are its own, not the script's
};

// A runtime's answer to "how does one get from this frame to its caller's?"
struct runtime_step {
    enum runtime_step_kind {
        STEP_UNKNOWN, // the frame is not this runtime's
        STEP_BY_LAYOUT,
        STEP_NONE_AT_ROOT,  // nothing called it, so the stack is whole
        STEP_NONE_DEAD_END, // its caller cannot be found
    } kind;
    struct frame_layout layout;
    bool switches_stack; // the caller's frame may lie anywhere
};

// When a runtime is asked about a frame that has no unwind table.
enum runtime_turn {
    TURN_FIRST, // in generated code, before anything else is tried
    TURN_LAST,  // when neither the frame pointer nor the code itself leads on
    TURN_COUNT,
};

// Reads a table of functions that the language's compiler puts in each program.
struct function_table_reader {
    // NULL if the file has no such table. `file` must outlive the table.
    void *(*open)(const struct elf_file *file);
    void (*close)(void *table);
    struct runtime_step (*step_at)(const void *table, uint64_t elf_vaddr);
    // The function at the address and the calls inlined there, until the next call.
    struct resolution (*resolve)(void *table, uint64_t elf_vaddr);
    // For a file that has this section, but for which `open` fails.
    const char *section, *trouble;
};

// Plumbing is the code that does a program's waiting and system calls for it. It tells how a thread
// waits, and the first frame outside it tells why.
struct plumbing {
    const char *const *modules, *const *functions, *const *source_files;
    // For names that patterns cannot describe. It may change `function`.
    bool (*has_function)(char *function);
    bool (*has_source_file)(const char *path);
    bool has_built_ins; // the language's frames that have no file
};

// What a futex stands for.
enum futex_use {
    USE_UNKNOWN,
    USE_MUTEX,
    USE_RWLOCK,
    USE_STDIO_LOCK,
    USE_LOCK,       // any other
    USE_NAMED_LOCK, // the runtime's `named_lock`
    USE_JOIN,
    USE_CONDITION,
    USE_SEMAPHORE,
    USE_BARRIER,
    USE_ONCE,
};

// A function whose frame tells what the futex below it stands for.
struct futex_sign {
    const char *function; // a shell pattern
    enum futex_use use;
    // One kind of wait is often made of another, and then the outer one tells more.
    enum futex_layer { LAYER_INNER, LAYER_LIBRARY, LAYER_LANGUAGE } layer;
};

#define FUTEX_SIGNS(...) ((const struct futex_sign[]){__VA_ARGS__, {0}})

// How the runtime's threads wait, for explaining a hang.
struct runtime_waits {
    // A shell pattern for the function whose object has two futexes, in one aligned word.
    const char *two_futexes;
    const struct futex_sign *signs; // within a layer, the earlier wins
    // Code that makes futex calls for locks that are not glibc's, whatever they look like.
    const char *const *own_futex_functions, *const *own_futex_modules;
    // Modules that run the program but are not it, so that their frames do not say where it is.
    const char *const *host_modules;
    struct named_lock {
        const char *key;  // the wait's kind, in JSON
        const char *noun; // in a sentence
    } named_lock;
    // Where a thread sleeps when the runtime has no task for it, and a sentence to say that blocked
    // tasks cannot be seen.
    const char *const *scheduler_functions;
    const char *hidden_tasks_note;
    // The threads that it starts for itself: by their names, or by a function in their stacks.
    const char *const *housekeeping_threads, *const *housekeeping_functions;
    // A thread of one of its pools that waits right in such a function has no work.
    const char *const *idle_functions;
};

struct runtime {
    const char *name;
    // The module of the frames that its reader gives, such as "[python]". Without the brackets, it
    // is their language in JSON.
    const char *frames_module;
    enum runtime_kind kind;
    // Its program and libraries, by which a process or a frame is known to be its.
    const char *const *modules;
    struct plumbing plumbing;
    struct runtime_waits waits;

    // Walking stacks.
    const struct function_table_reader *function_table;
    struct runtime_step (*steps[TURN_COUNT])(const struct runtime_frame *frame);
    bool links_frames; // failing that, the frame pointer is the way out of any frame of its code

    // The language's own frames.
    const struct frame_reader *frames;
    const struct task_reader *tasks; // it needs `frames`
    const char *const *frame_names;  // where they can be known by their names alone
    const char *const *frame_files;  // for native frames that are in the language
    // Which native frames they stand for: those in these modules, and these functions wherever they
    // lie; but not its plumbing, or the functions that are worth seeing.
    struct {
        const char *const *modules, *const *functions, *const *worth_seeing;
    } interpreter;

    // Naming frames. `parse_map_name` reads a name from a perf map, in place or into `buffer`, and
    // returns false, leaving it as it was, if that is not this runtime's spelling.
    bool (*parse_map_name)(char *name, struct text *buffer, struct source_frame *frame);
    const char *stand_in; // a native function that stands for any code that has no name
    const char *advice;   // how to get the names of the language's own functions
};
