// Prints a row of pmp/runtime/python/layouts.inc, from the headers of the CPython that it is
// compiled with. scripts/add-python runs it.
#define Py_BUILD_CORE 1
#include <Python.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))

#include <stddef.h>

#include <frameobject.h>
#include <internal/pycore_pystate.h>
#if SINCE(9)
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if SINCE(11)
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if SINCE(14)
#include <internal/pycore_interpframe.h>
#endif

static void put(const char *field, long value, long described_at)
{
    printf(" [%s] = {%ld, %ld},", field, value, described_at);
}

#define VALUE(field, value) put(#field, (long)(value), 0)
#define OFFSET(field, type, member) VALUE(field, offsetof(type, member))
// From 3.13 the process says it too, in a block at the start of _PyRuntime.
#if SINCE(13)
#define DESCRIBED(field, type, member, description) \
    put(#field, offsetof(type, member), offsetof(_Py_DebugOffsets, description))
#else
#define DESCRIBED(field, type, member, description) OFFSET(field, type, member)
#endif

static void put_threads(void)
{
    DESCRIBED(RUNTIME_NEWEST, _PyRuntimeState, interpreters.head, runtime_state.interpreters_head);
    VALUE(NEWEST_TO_MAIN, offsetof(_PyRuntimeState, interpreters.main) -
                              offsetof(_PyRuntimeState, interpreters.head));
    DESCRIBED(INTERPRETER_NEXT, PyInterpreterState, next, interpreter_state.next);
#if SINCE(11)
    DESCRIBED(INTERPRETER_THREADS, PyInterpreterState, threads.head,
              interpreter_state.threads_head);
    DESCRIBED(THREAD_NATIVE_ID, PyThreadState, native_thread_id, thread_state.native_thread_id);
#else
    OFFSET(INTERPRETER_THREADS, PyInterpreterState, tstate_head);
#endif
#if SINCE(12)
    DESCRIBED(INTERPRETER_MODULES, PyInterpreterState, imports.modules,
              interpreter_state.imports_modules);
#else
    OFFSET(INTERPRETER_MODULES, PyInterpreterState, modules);
#endif
    DESCRIBED(THREAD_NEXT, PyThreadState, next, thread_state.next);
    DESCRIBED(THREAD_ID, PyThreadState, thread_id, thread_state.thread_id);
#if SINCE(13)
    DESCRIBED(THREAD_FRAME, PyThreadState, current_frame, thread_state.current_frame);
#elif SINCE(11)
    OFFSET(THREAD_CFRAME, PyThreadState, cframe);
    OFFSET(CFRAME_FRAME, _PyCFrame, current_frame);
    OFFSET(CFRAME_PREVIOUS, _PyCFrame, previous);
#else
    OFFSET(THREAD_FRAME, PyThreadState, frame);
#endif
}

static void put_frames(void)
{
#if SINCE(13)
    DESCRIBED(FRAME_EXECUTABLE, _PyInterpreterFrame, f_executable, interpreter_frame.executable);
    DESCRIBED(FRAME_POSITION, _PyInterpreterFrame, instr_ptr, interpreter_frame.instr_ptr);
#elif SINCE(11)
    OFFSET(FRAME_EXECUTABLE, _PyInterpreterFrame, f_code);
    OFFSET(FRAME_POSITION, _PyInterpreterFrame, prev_instr);
#else
    OFFSET(FRAME_EXECUTABLE, PyFrameObject, f_code);
    OFFSET(FRAME_POSITION, PyFrameObject, f_lasti);
    OFFSET(FRAME_PREVIOUS, PyFrameObject, f_back);
#endif
#if SINCE(11)
    DESCRIBED(FRAME_PREVIOUS, _PyInterpreterFrame, previous, interpreter_frame.previous);
    DESCRIBED(FRAME_OWNER, _PyInterpreterFrame, owner, interpreter_frame.owner);
    VALUE(OWNER_GENERATOR, FRAME_OWNED_BY_GENERATOR);
#endif
#if SINCE(14)
    VALUE(OWNER_ENTRY, FRAME_OWNED_BY_INTERPRETER);
#elif SINCE(12)
    VALUE(OWNER_ENTRY, FRAME_OWNED_BY_CSTACK);
#elif SINCE(11)
    OFFSET(FRAME_IS_ENTRY, _PyInterpreterFrame, is_entry);
#endif
#if SINCE(14) && defined(Py_GIL_DISABLED)
    DESCRIBED(FRAME_COPY, _PyInterpreterFrame, tlbc_index, interpreter_frame.tlbc_index);
    DESCRIBED(CODE_COPIES, PyCodeObject, co_tlbc, code_object.co_tlbc);
    OFFSET(COPIES_ENTRIES, _PyCodeArray, entries);
#endif
}

static void put_code(void)
{
    DESCRIBED(CODE_FILE, PyCodeObject, co_filename, code_object.filename);
    DESCRIBED(CODE_FIRST_LINE, PyCodeObject, co_firstlineno, code_object.firstlineno);
#if SINCE(11)
    DESCRIBED(CODE_NAME, PyCodeObject, co_qualname, code_object.qualname);
    DESCRIBED(CODE_BYTECODE, PyCodeObject, co_code_adaptive, code_object.co_code_adaptive);
    OFFSET(CODE_FIRST_TRACEABLE, PyCodeObject, _co_firsttraceable);
#else
    OFFSET(CODE_NAME, PyCodeObject, co_name);
    OFFSET(CODE_BYTECODE, PyCodeObject, co_code);
#endif
#if SINCE(10)
    DESCRIBED(CODE_LINES, PyCodeObject, co_linetable, code_object.linetable);
#else
    OFFSET(CODE_LINES, PyCodeObject, co_lnotab);
#endif
    VALUE(CODE_SIZE, sizeof(PyCodeObject));
}

static long lowest_bit_of_state(const PyASCIIObject *string)
{
    uint32_t bits;
    memcpy(&bits, &string->state, sizeof(bits));
    return __builtin_ctz(bits);
}

#define STATE_BIT(field, member) \
    VALUE(field, lowest_bit_of_state(&(PyASCIIObject){.state.member = 1}))

static void put_objects(void)
{
    DESCRIBED(OBJECT_TYPE, PyObject, ob_type, pyobject.ob_type);
    DESCRIBED(OBJECT_LENGTH, PyVarObject, ob_size, bytes_object.ob_size);
    DESCRIBED(TYPE_NAME, PyTypeObject, tp_name, type_object.tp_name);
    DESCRIBED(BYTES_DATA, PyBytesObject, ob_sval, bytes_object.ob_sval);
    DESCRIBED(STRING_LENGTH, PyASCIIObject, length, unicode_object.length);
    DESCRIBED(STRING_STATE, PyASCIIObject, state, unicode_object.state);
    STATE_BIT(STATE_KIND_BIT, kind);
    STATE_BIT(STATE_COMPACT_BIT, compact);
    STATE_BIT(STATE_ASCII_BIT, ascii);
    VALUE(STRING_ASCII_DATA, sizeof(PyASCIIObject));
    VALUE(STRING_WIDE_DATA, sizeof(PyCompactUnicodeObject));
#if SINCE(12)
    DESCRIBED(INT_DIGITS, PyLongObject, long_value.ob_digit, long_object.ob_digit);
    VALUE(INT_LENGTH_SHIFT, _PyLong_NON_SIZE_BITS);
#else
    OFFSET(INT_DIGITS, PyLongObject, ob_digit);
#endif
}

static void put_attributes(void)
{
    OFFSET(TYPE_DICT_OFFSET, PyTypeObject, tp_dictoffset);
#if SINCE(11)
    DESCRIBED(TYPE_FLAGS, PyTypeObject, tp_flags, type_object.tp_flags);
    OFFSET(TYPE_KEYS, PyHeapTypeObject, ht_cached_keys);
    OFFSET(VALUES_ITEMS, PyDictValues, values);
    VALUE(FLAG_MANAGED_DICT, Py_TPFLAGS_MANAGED_DICT);
    static PyObject *room[16];
    PyObject *object = (PyObject *)&room[8];
#endif
#if SINCE(13)
    (void)object;
    OFFSET(TYPE_BASIC_SIZE, PyTypeObject, tp_basicsize);
    VALUE(FLAG_INLINE_VALUES, Py_TPFLAGS_INLINE_VALUES);
    VALUE(MANAGED_DICT, MANAGED_DICT_OFFSET);
#elif SINCE(12)
    VALUE(MANAGED_DICT, (char *)_PyObject_DictOrValuesPointer(object) - (char *)object);
#elif SINCE(11)
    VALUE(MANAGED_DICT, (char *)_PyObject_ManagedDictPointer(object) - (char *)object);
    VALUE(MANAGED_VALUES, (char *)_PyObject_ValuesPointer(object) - (char *)object);
#endif
}

static void put_dictionaries(void)
{
    OFFSET(DICT_USED, PyDictObject, ma_used);
    DESCRIBED(DICT_KEYS, PyDictObject, ma_keys, dict_object.ma_keys);
    DESCRIBED(DICT_VALUES, PyDictObject, ma_values, dict_object.ma_values);
#if SINCE(11)
    OFFSET(KEYS_INDEX_BITS, PyDictKeysObject, dk_log2_index_bytes);
    OFFSET(KEYS_KIND, PyDictKeysObject, dk_kind);
    OFFSET(KEYS_COUNT, PyDictKeysObject, dk_nentries);
    OFFSET(KEYS_INDEX, PyDictKeysObject, dk_indices);
#else
    // These versions do not install the header: a count, a size, a function and two more numbers.
    VALUE(KEYS_SLOTS, sizeof(Py_ssize_t));
    VALUE(KEYS_COUNT, 4 * sizeof(Py_ssize_t));
    VALUE(KEYS_INDEX, 5 * sizeof(Py_ssize_t));
#endif
}

static void put_locks(void)
{
#if SINCE(12)
    OFFSET(INTERPRETER_GIL, PyInterpreterState, ceval.gil);
#else
    OFFSET(RUNTIME_GIL, _PyRuntimeState, ceval.gil);
#endif
    OFFSET(GIL_HOLDER, struct _gil_runtime_state, last_holder);
    OFFSET(GIL_IS_LOCKED, struct _gil_runtime_state, locked);
    VALUE(GIL_SIZE, sizeof(struct _gil_runtime_state));
    OFFSET(METHOD_SELF, PyCFunctionObject, m_self);
}

static void put_values(void)
{
#if SINCE(11)
    OFFSET(FRAME_VARIABLES, _PyInterpreterFrame, localsplus);
    OFFSET(CODE_VARIABLE_COUNT, PyCodeObject, co_nlocalsplus);
    OFFSET(CODE_HANDLERS, PyCodeObject, co_exceptiontable);
#else
    OFFSET(FRAME_VALUES, PyFrameObject, f_valuestack);
    OFFSET(FRAME_VARIABLES, PyFrameObject, f_localsplus);
    OFFSET(FRAME_BLOCK_COUNT, PyFrameObject, f_iblock);
    OFFSET(FRAME_BLOCKS, PyFrameObject, f_blockstack);
    VALUE(BLOCK_SIZE, sizeof(PyTryBlock));
    OFFSET(BLOCK_LEVEL, PyTryBlock, b_level);
#endif
#if SINCE(14)
    OFFSET(FRAME_VALUES_END, _PyInterpreterFrame, stackpointer);
#elif SINCE(11)
    OFFSET(FRAME_VALUE_COUNT, _PyInterpreterFrame, stacktop);
#elif SINCE(10)
    OFFSET(FRAME_VALUE_COUNT, PyFrameObject, f_stackdepth);
#else
    OFFSET(FRAME_VALUES_END, PyFrameObject, f_stacktop);
#endif
    VALUE(AWAITED_DEPTH, 1 + SINCE(15));
    OFFSET(CODE_FLAGS, PyCodeObject, co_flags);
}

static void put_tasks(void)
{
#if SINCE(11)
    OFFSET(COROUTINE_FRAME, PyCoroObject, cr_iframe);
    OFFSET(COROUTINE_STATE, PyCoroObject, cr_frame_state);
#else
    OFFSET(COROUTINE_FRAME, PyCoroObject, cr_frame);
#endif
#if PY_MINOR_VERSION == 10
    OFFSET(FRAME_STATE, PyFrameObject, f_state);
#endif
#if SINCE(10)
    VALUE(STATE_CREATED, FRAME_CREATED);
    VALUE(STATE_EXECUTING, FRAME_EXECUTING);
#else
    OFFSET(COROUTINE_STATE, PyCoroObject, cr_running);
    VALUE(STATE_EXECUTING, 1);
#endif
    OFFSET(SET_MASK, PySetObject, mask);
    OFFSET(SET_TABLE, PySetObject, table);
    OFFSET(WEAK_TARGET, PyWeakReference, wr_object);
    OFFSET(TYPE_BASE, PyTypeObject, tp_base);
#if SINCE(14)
    OFFSET(THREAD_TASKS, _PyThreadStateImpl, asyncio_tasks_head);
    OFFSET(THREAD_CURRENT_TASK, _PyThreadStateImpl, asyncio_running_task);
    OFFSET(INTERPRETER_TASKS, PyInterpreterState, asyncio_tasks_head);
#endif
}

int main(void)
{
#ifdef Py_GIL_DISABLED
    printf("{%d, true, {", PY_MINOR_VERSION);
#else
    printf("{%d, false, {", PY_MINOR_VERSION);
#endif
    put_threads();
    put_frames();
    put_code();
    put_objects();
    put_attributes();
    put_dictionaries();
    put_locks();
    put_values();
    put_tasks();
    puts("}},");
    return 0;
}
