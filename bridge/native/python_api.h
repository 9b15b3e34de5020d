/* The part of CPython's and NumPy's binary interfaces that this library uses.
 *
 * Java loads the library before there is a Python, so every name is looked up at run time, and one
 * build serves every version. All is in CPython's stable ABI but PyThreadState_GetUnchecked and
 * PyContext_*, which every supported version exports. */
#ifndef NDBRIDGE_PYTHON_API_H
#define NDBRIDGE_PYTHON_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef intptr_t Py_ssize_t;

typedef struct PyObject {
  Py_ssize_t refcount;
  struct PyObject *type;
} PyObject;

/* The start of a NumPy array and dtype. ndbridge._native checks both as it loads. */
typedef struct {
  PyObject head;
  PyObject *scalar_type;
  char kind, letter, byte_order, unused;
  int number;
  int itemsize_in_numpy_1, unused_too;
  Py_ssize_t itemsize;
} NumpyDtype;

typedef struct {
  PyObject head;
  char *data;
  int ndim;
  Py_ssize_t *shape, *strides;
  PyObject *base;
  NumpyDtype *dtype;
  int flags;
} NumpyArray;

enum { NUMPY_WRITEABLE = 0x400 };

typedef struct {
  const char *name;
  PyObject *(*function)(PyObject *self, PyObject *argument);
  int flags;
  const char *doc;
} PyMethodDef;

enum { METH_VARARGS = 1, METH_NOARGS = 4, METH_O = 8 };

typedef struct {
  const char *name;
  int type;
  Py_ssize_t offset;
  int flags;
  const char *doc;
} PyMemberDef;

enum { T_OBJECT = 6, T_BOOL = 14, T_OBJECT_EX = 16, T_LONGLONG = 17, T_PYSSIZET = 19, READONLY = 1 };

typedef struct {
  int slot;
  void *value;
} PyType_Slot;

enum {
  Py_mp_ass_subscript = 3,
  Py_mp_length = 4,
  Py_mp_subscript = 5,
  Py_sq_contains = 41,
  Py_tp_call = 50,
  Py_tp_dealloc = 52,
  Py_tp_descr_get = 54,
  Py_tp_methods = 64,
  Py_tp_members = 72,
};

typedef struct {
  const char *name;
  int basicsize, itemsize;
  unsigned flags;
  PyType_Slot *slots;
} PyType_Spec;

enum {
  Py_TPFLAGS_DISALLOW_INSTANTIATION = 1 << 7,
  Py_TPFLAGS_IMMUTABLETYPE = 1 << 8,
  Py_TPFLAGS_METHOD_DESCRIPTOR = 1 << 17,
  Py_TPFLAGS_LONG_SUBCLASS = 1 << 24,
  Py_TPFLAGS_LIST_SUBCLASS = 1 << 25,
  Py_TPFLAGS_TUPLE_SUBCLASS = 1 << 26,
  Py_TPFLAGS_BYTES_SUBCLASS = 1 << 27,
  Py_TPFLAGS_UNICODE_SUBCLASS = 1 << 28,
  Py_TPFLAGS_DICT_SUBCLASS = 1 << 29,
};

typedef struct {
  PyObject head;
  void *base[3];
  const char *name, *doc;
  Py_ssize_t state_size;
  PyMethodDef *methods;
  void *hooks[4];
} PyModuleDef;

enum { PYTHON_ABI_VERSION = 3, PyGILState_UNLOCKED = 1 };

#define PYTHON_FUNCTIONS(X)                                                             \
  X(int, PyArg_ParseTuple, (PyObject *, const char *, ...))                             \
  X(int, PyBytes_AsStringAndSize, (PyObject *, char **, Py_ssize_t *))                  \
  X(PyObject *, PyBytes_FromStringAndSize, (const char *, Py_ssize_t))                  \
  X(void *, PyCapsule_GetPointer, (PyObject *, const char *))                           \
  X(PyObject *, PyCapsule_New, (void *, const char *, void *))                          \
  X(int, PyContext_Enter, (PyObject *))                                                 \
  X(int, PyContext_Exit, (PyObject *))                                                  \
  X(PyObject *, PyDict_GetItemWithError, (PyObject *, PyObject *))                      \
  X(PyObject *, PyDict_Items, (PyObject *))                                             \
  X(PyObject *, PyDict_New, (void))                                                     \
  X(int, PyDict_SetItem, (PyObject *, PyObject *, PyObject *))                          \
  X(void, PyErr_Fetch, (PyObject **, PyObject **, PyObject **))                         \
  X(PyObject *, PyErr_NoMemory, (void))                                                 \
  X(void, PyErr_NormalizeException, (PyObject **, PyObject **, PyObject **))            \
  X(PyObject *, PyErr_Occurred, (void))                                                 \
  X(void, PyErr_Restore, (PyObject *, PyObject *, PyObject *))                          \
  X(void, PyErr_SetString, (PyObject *, const char *))                                  \
  X(void, PyEval_RestoreThread, (void *))                                               \
  X(void *, PyEval_SaveThread, (void))                                                  \
  X(double, PyFloat_AsDouble, (PyObject *))                                             \
  X(PyObject *, PyFloat_FromDouble, (double))                                           \
  X(int, PyGILState_Ensure, (void))                                                     \
  X(void *, PyGILState_GetThisThreadState, (void))                                      \
  X(void, PyGILState_Release, (int))                                                    \
  X(PyObject *, PyImport_ImportModule, (const char *))                                  \
  X(int, PyList_Append, (PyObject *, PyObject *))                                       \
  X(PyObject *, PyList_GetItem, (PyObject *, Py_ssize_t))                               \
  X(PyObject *, PyList_New, (Py_ssize_t))                                               \
  X(int, PyList_SetItem, (PyObject *, Py_ssize_t, PyObject *))                          \
  X(Py_ssize_t, PyList_Size, (PyObject *))                                              \
  X(long long, PyLong_AsLongLong, (PyObject *))                                         \
  X(PyObject *, PyLong_FromLongLong, (long long))                                       \
  X(PyObject *, PyLong_FromVoidPtr, (void *))                                           \
  X(int, PyModule_AddFunctions, (PyObject *, PyMethodDef *))                            \
  X(int, PyModule_AddObjectRef, (PyObject *, const char *, PyObject *))                 \
  X(PyObject *, PyModule_Create2, (PyModuleDef *, int))                                 \
  X(PyObject *, PyObject_Call, (PyObject *, PyObject *, PyObject *))                    \
  X(PyObject *, PyObject_CallFunctionObjArgs, (PyObject *, ...))                        \
  X(PyObject *, PyObject_CallObject, (PyObject *, PyObject *))                          \
  X(void, PyObject_Free, (void *))                                                      \
  X(PyObject *, PyObject_GetAttr, (PyObject *, PyObject *))                             \
  X(PyObject *, PyObject_GetAttrString, (PyObject *, const char *))                     \
  X(int, PyObject_HasAttr, (PyObject *, PyObject *))                                    \
  X(int, PyObject_SetAttr, (PyObject *, PyObject *, PyObject *))                        \
  X(PyObject *, PySequence_GetItem, (PyObject *, Py_ssize_t))                           \
  X(PyObject *, PySequence_Tuple, (PyObject *))                                         \
  X(PyObject *, PySlice_New, (PyObject *, PyObject *, PyObject *))                      \
  X(void *, PyThreadState_GetUnchecked, (void))                                         \
  X(PyObject *, PyTuple_GetItem, (PyObject *, Py_ssize_t))                              \
  X(PyObject *, PyTuple_New, (Py_ssize_t))                                              \
  X(int, PyTuple_SetItem, (PyObject *, Py_ssize_t, PyObject *))                         \
  X(Py_ssize_t, PyTuple_Size, (PyObject *))                                             \
  X(PyObject *, PyType_FromSpec, (PyType_Spec *))                                       \
  X(PyObject *, PyType_GenericAlloc, (PyObject *, Py_ssize_t))                          \
  X(unsigned long, PyType_GetFlags, (PyObject *))                                       \
  X(int, PyType_IsSubtype, (PyObject *, PyObject *))                                    \
  X(PyObject *, PyUnicode_AsEncodedString, (PyObject *, const char *, const char *))    \
  X(PyObject *, PyUnicode_DecodeUTF16, (const char *, Py_ssize_t, const char *, int *)) \
  X(PyObject *, PyUnicode_InternFromString, (const char *))                             \
  X(PyObject *, PyWeakref_NewRef, (PyObject *, PyObject *))                             \
  X(PyObject *, Py_BuildValue, (const char *, ...))                                     \
  X(void, Py_DecRef, (PyObject *))                                                      \
  X(void, Py_IncRef, (PyObject *))                                                      \
  X(int, Py_IsInitialized, (void))

#define PYTHON_VARIABLES(X)                             \
  X(PyObject, Ellipsis, _Py_EllipsisObject)             \
  X(PyObject, False, _Py_FalseStruct)                   \
  X(PyObject, Float, PyFloat_Type)                      \
  X(PyObject, Long, PyLong_Type)                        \
  X(PyObject, None, _Py_NoneStruct)                     \
  X(PyObject, NotImplemented, _Py_NotImplementedStruct) \
  X(PyObject, True, _Py_TrueStruct)                     \
  X(PyObject *, KeyError, PyExc_KeyError)               \
  X(PyObject *, TypeError, PyExc_TypeError)             \
  X(PyObject *, ValueError, PyExc_ValueError)

struct python_api {
#define X(result, name, parameters) result(*name) parameters;
  PYTHON_FUNCTIONS(X)
#undef X
#define X(type, name, symbol) type *name;
  PYTHON_VARIABLES(X)
#undef X
};

extern struct python_api py;

/* Fills `py`. Its entries are NULL while the process has no Python. */
void find_python(void);

/* Returns a new reference to `object`. */
static inline PyObject *py_hold(PyObject *object) {
  py.Py_IncRef(object);
  return object;
}

/* Sets an exception, and returns NULL. */
static inline PyObject *py_raise(PyObject *type, const char *message) {
  py.PyErr_SetString(type, message);
  return NULL;
}

#endif
