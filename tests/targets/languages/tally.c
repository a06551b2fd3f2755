// A C extension for shop.py. It lets go of the GIL, and works under a mutex of its own.
#include <Python.h>

#include "tests/targets/target.h"

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

// It goes by the clock, so that a faster CPU does not change the server's mix of work and calls.
__attribute__((noinline)) static long tally_locked(long length_us)
{
    volatile long total = 0;
    pthread_mutex_lock(&ledger);
    for (int64_t end_ns = now_ns() + 1000 * length_us; now_ns() < end_ns;)
        for (long i = 0; i < 100000; i++)
            total += i;
    pthread_mutex_unlock(&ledger);
    return total;
}

static PyObject *tally_add_up(PyObject *self, PyObject *argument)
{
    (void)self;
    long length_us = PyLong_AsLong(argument);
    PyThreadState *state = PyEval_SaveThread();
    long total = tally_locked(length_us);
    PyEval_RestoreThread(state);
    PyObject *result = PyLong_FromLong(total);
    __asm__ volatile("" ::: "memory"); // no tail call
    return result;
}

PyMODINIT_FUNC PyInit_tally(void);
PyMODINIT_FUNC PyInit_tally(void)
{
    static PyMethodDef methods[] = {{"add_up", tally_add_up, METH_O, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "tally", .m_methods = methods};
    return PyModule_Create(&module);
}
