// CPython.
#include "pmp/runtime/python/reader.h"
#include "pmp/runtime/python/tasks.h"
#include "pmp/runtime/rows.h"

static bool is_standard_library(const char *path)
{
    return patterns_match(PATTERNS("*/lib*/python3*/*.py", "<frozen *>"), path) &&
           !patterns_match(PATTERNS("*/site-packages/*", "*/dist-packages/*"), path);
}

// "py::Parser.read:/app/parser.py"
static bool parse_map_name(char *name, struct text *buffer, struct source_frame *frame)
{
    (void)buffer;
    char *colon = text_starts_with(name, "py::") ? strchr(name + strlen("py::"), ':') : NULL;
    if (!colon)
        return false;
    *colon = '\0';
    *frame = (struct source_frame){.function = name, .file = colon + 1};
    return true;
}

const struct runtime python_runtime = {
    .name = "Python",
    .frames_module = "[python]",
    .kind = RUNTIME_INTERPRETER,
    .modules = PATTERNS("python", "python[23]*", "libpython[23]*"),
    .plumbing.functions =
        PATTERNS("PyThread_acquire_lock*", "PyCOND_*", "PyMUTEX_*", "_PyMutex_*", "PyMutex_Lock",
                 "_PyParkingLot_*", "_PySemaphore_*", "PyEvent_Wait*", "acquire_timed",
                 "lock_PyThread_acquire_lock", "rlock_acquire", "take_gil", "PyEval_RestoreThread",
                 "PyEval_AcquireThread", "_PyEval_AcquireLock", "_PyThreadState_Attach", "pysleep"),
    .plumbing.modules =
        PATTERNS("select.cpython-*", "_socket.cpython-*", "_queue.cpython-*", "_ssl.cpython-*",
                 "_asyncio.cpython-*", "_multiprocessing.cpython-*", "_posixsubprocess.cpython-*",
                 "fcntl.cpython-*"),
    .plumbing.has_source_file = is_standard_library,
    .waits.signs = FUTEX_SIGNS({"py::*_wait_for_tstate_lock", USE_JOIN, LAYER_LANGUAGE},
                               {"py::Thread.join", USE_JOIN, LAYER_LANGUAGE},
                               {"py::_shutdown", USE_JOIN, LAYER_LANGUAGE},
                               {"py::*_acquire_restore", USE_NAMED_LOCK, LAYER_LANGUAGE},
                               {"py::Condition.wait", USE_CONDITION, LAYER_LANGUAGE},
                               {"py::wait", USE_CONDITION, LAYER_LANGUAGE},
                               {"_queue_SimpleQueue_get*", USE_CONDITION, LAYER_LANGUAGE},
                               {"py::_WorkItem.run", USE_NAMED_LOCK, LAYER_LANGUAGE},
                               {"py::_worker", USE_CONDITION, LAYER_LANGUAGE},
                               {"take_gil", USE_NAMED_LOCK, LAYER_LANGUAGE},
                               {"PyEval_RestoreThread", USE_NAMED_LOCK, LAYER_LANGUAGE},
                               {"PyThread_acquire_lock*", USE_NAMED_LOCK, LAYER_LANGUAGE},
                               {"_PyMutex_Lock*", USE_NAMED_LOCK, LAYER_LANGUAGE}),
    .waits.idle_functions = PATTERNS("py::_worker"),
    .waits.host_modules = PATTERNS("python*", "libpython*"),
    .waits.named_lock = {"python_lock", "Python lock"},
    .frames = &python_frame_reader,
    .tasks = &python_task_reader,
    .frame_names = PATTERNS("py::*"),
    .interpreter.modules = PATTERNS("python", "python[23]*", "libpython[23]*"),
    .interpreter.functions = PATTERNS("Py[A-Z_]*", "_Py[A-Z_]*"),
    .interpreter.worth_seeing = PATTERNS("gc_collect_main", "_PyGC_Collect"),
    .parse_map_name = parse_map_name,
};
