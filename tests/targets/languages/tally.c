// A C extension for shop.py. It lets go of the GIL, and works under a mutex of its own.
#include <Python.h>
#include <pthread.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) static long tally_locked(long turns)
{
    volatile long total = 0;
    pthread_mutex_lock(&ledger);
    for (long i = 0; i < turns * 10; i++)
        total += i;
    pthread_mutex_unlock(&ledger);
    return total;
}

static PyObject *tally_add_up(PyObject *self, PyObject *argument)
{
    (void)self;
    long turns = PyLong_AsLong(argument);
    PyThreadState *state = PyEval_SaveThread();
    long total = tally_locked(turns);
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
