/* The record of each block of memory that the engine holds, and the sum of their bytes.
 *
 * A block belongs to a root array, which every view of it keeps alive. Its Storage is the callback
 * of a weak reference to that root, and so leaves the count exactly when the memory goes.
 * ndbridge.memory.context decides all that is not routine. */
#include "engine.h"

typedef struct {
  PyObject head;
  PyObject *root_reference, *origin;
  PyObject *readers, *checksum, *writer, *constants; /* For gradients. NULL reads as None. */
  long long key, version;
  Py_ssize_t nbytes;
  char borrowed, exposed, holds_result;
} Storage;

PyObject *ndarray_type;

static Table *storages;
static PyObject *storage_type, *base_name, *no_origin, *adopt_otherwise;
static Py_ssize_t owned, borrowed, peak;

/* `adopt` leaves to Python whatever would take `owned` past this. */
static long long routine_bytes = -1;

/* The engine needs NumPy 2, but a worker has the NumPy that its model asks for. */
static bool is_numpy_1;

Py_ssize_t array_nbytes(const NumpyArray *array) {
  Py_ssize_t nbytes = is_numpy_1 ? array->dtype->itemsize_in_numpy_1 : array->dtype->itemsize;
  for (int axis = 0; axis < array->ndim; axis++) nbytes *= array->shape[axis];
  return nbytes;
}

static bool is_array(PyObject *object) {
  return object->type == ndarray_type || py.PyType_IsSubtype(object->type, ndarray_type);
}

static PyObject *on_root_death(Storage *self, PyObject *args, PyObject *named) {
  PyObject *reference = self->root_reference;
  if (reference == NULL) return py_hold(py.None);
  self->root_reference = NULL;
  *(self->borrowed ? &borrowed : &owned) -= self->nbytes;
  py.Py_DecRef(table_take(storages, self->key));
  py.Py_DecRef(reference);
  return py_hold(py.None);
}

static void free_storage(Storage *self) {
  py.Py_DecRef(self->origin);
  py.Py_DecRef(self->readers);
  py.Py_DecRef(self->checksum);
  py.Py_DecRef(self->writer);
  py.Py_DecRef(self->constants);
  py.Py_DecRef(self->head.type);
  py.PyObject_Free(self);
}

static Storage *record_of(PyObject *root) { return (Storage *)table_find(storages, (intptr_t)root); }

/* Counts a root that has no record yet. The result is borrowed. */
static Storage *count(PyObject *root, Py_ssize_t nbytes, bool is_borrowed) {
  Storage *storage = (Storage *)py.PyType_GenericAlloc(storage_type, 0);
  if (storage == NULL) return NULL;
  storage->key = (intptr_t)root;
  storage->origin = py_hold(no_origin);
  storage->nbytes = nbytes;
  storage->borrowed = storage->exposed = is_borrowed;
  PyObject *reference = py.PyWeakref_NewRef(root, &storage->head);
  bool counted = reference != NULL && table_put(storages, storage->key, &storage->head);
  if (counted) {
    storage->root_reference = reference;
    *(is_borrowed ? &borrowed : &owned) += nbytes;
    if (owned > peak) peak = owned;
  } else {
    py.Py_DecRef(reference);
  }
  py.Py_DecRef(&storage->head);
  return counted ? storage : NULL;
}

static PyObject *root_of(PyObject *module, PyObject *array) {
  if (!is_array(array)) return py_raise(*py.TypeError, "only a NumPy array has a root");
  PyObject *root = py_hold(array), *link = py_hold(((NumpyArray *)array)->base);
  while (link != NULL && link != py.None) {
    PyObject *passed = link;
    if (is_array(link)) {
      passed = root;
      root = link;
      link = py_hold(((NumpyArray *)root)->base);
    } else {
      link = py.PyObject_HasAttr(link, base_name) ? py.PyObject_GetAttr(link, base_name) : NULL;
    }
    py.Py_DecRef(passed);
  }
  py.Py_DecRef(link);
  return root;
}

static PyObject *storage_of(PyObject *module, PyObject *array) {
  PyObject *root = root_of(module, array);
  if (root == NULL) return NULL;
  Storage *storage = record_of(root);
  PyObject *found = py_hold(storage == NULL ? py.None : &storage->head);
  py.Py_DecRef(root);
  return found;
}

static PyObject *adopt(PyObject *module, PyObject *result) {
  NumpyArray *array = (NumpyArray *)result;
  if (result->type == ndarray_type && array->base == NULL && array->flags & NUMPY_WRITEABLE) {
    Py_ssize_t nbytes = array_nbytes(array);
    if (nbytes <= routine_bytes - owned && record_of(result) == NULL) {
      return count(result, nbytes, false) == NULL ? NULL : py_hold(result);
    }
  }
  return py.PyObject_CallFunctionObjArgs(adopt_otherwise, result, NULL);
}

static PyObject *adopt_view(PyObject *module, PyObject *result) {
  if (result->type != ndarray_type) return adopt(module, result);
  PyObject *storage = storage_of(module, result);
  if (storage == NULL) return NULL;
  bool is_view = storage != py.None;
  py.Py_DecRef(storage);
  return is_view ? py_hold(result) : adopt(module, result);
}

static PyObject *add_storage(PyObject *module, PyObject *args) {
  PyObject *root;
  Py_ssize_t nbytes;
  int is_borrowed;
  if (!py.PyArg_ParseTuple(args, "O!np", ndarray_type, &root, &nbytes, &is_borrowed)) return NULL;
  if (record_of(root) != NULL) return py_raise(*py.ValueError, "this memory is counted already");
  return py_hold((PyObject *)count(root, nbytes, is_borrowed));
}

static PyObject *byte_counts(PyObject *module, PyObject *unused) {
  return py.Py_BuildValue("nnn", owned, borrowed, peak);
}

static PyObject *set_routine(PyObject *module, PyObject *args) {
  PyObject *otherwise, *before = adopt_otherwise;
  if (!py.PyArg_ParseTuple(args, "LO", &routine_bytes, &otherwise)) return NULL;
  adopt_otherwise = py_hold(otherwise);
  py.Py_DecRef(before);
  return py_hold(py.None);
}

static PyObject *expect_numpy_1(PyObject *module, PyObject *unused) {
  is_numpy_1 = true;
  return py_hold(py.None);
}

static PyObject *layout_of(PyObject *module, PyObject *object) {
  if (!is_array(object)) return py_raise(*py.TypeError, "only a NumPy array has a layout");
  NumpyArray *array = (NumpyArray *)object;
  return py.Py_BuildValue("inNNi", array->ndim, array_nbytes(array),
                          py.PyLong_FromVoidPtr(array->base),
                          py.PyLong_FromVoidPtr(array->dtype->scalar_type), array->flags);
}

bool storage_init(PyObject *module) {
  static PyMethodDef methods[] = {
      {"add_storage", add_storage, METH_VARARGS}, {"adopt", adopt, METH_O},
      {"adopt_view", adopt_view, METH_O},         {"byte_counts", byte_counts, METH_NOARGS},
      {"layout_of", layout_of, METH_O},           {"root_of", root_of, METH_O},
      {"set_routine", set_routine, METH_VARARGS}, {"storage_of", storage_of, METH_O},
      {"expect_numpy_1", expect_numpy_1, METH_NOARGS},
      {NULL},
  };
  static PyMemberDef members[] = {
      {"key", T_LONGLONG, offsetof(Storage, key), READONLY},
      {"nbytes", T_PYSSIZET, offsetof(Storage, nbytes), READONLY},
      {"borrowed", T_BOOL, offsetof(Storage, borrowed), READONLY},
      {"exposed", T_BOOL, offsetof(Storage, exposed)},
      {"origin", T_OBJECT_EX, offsetof(Storage, origin)},
      {"version", T_LONGLONG, offsetof(Storage, version)},
      {"holds_result", T_BOOL, offsetof(Storage, holds_result)},
      {"readers", T_OBJECT, offsetof(Storage, readers)},
      {"checksum", T_OBJECT, offsetof(Storage, checksum)},
      {"writer", T_OBJECT, offsetof(Storage, writer)},
      {"constants", T_OBJECT, offsetof(Storage, constants)},
      {NULL},
  };
  static PyType_Slot slots[] = {
      {Py_tp_call, on_root_death}, {Py_tp_dealloc, free_storage}, {Py_tp_members, members}, {0}};
  static PyType_Spec spec = {"ndbridge._native.Storage", sizeof(Storage), 0,
                             Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  PyObject *numpy = py.PyImport_ImportModule("numpy");
  ndarray_type = numpy == NULL ? NULL : py.PyObject_GetAttrString(numpy, "ndarray");
  py.Py_DecRef(numpy);
  return ndarray_type != NULL && (base_name = py.PyUnicode_InternFromString("base")) != NULL &&
         (no_origin = py.PyUnicode_InternFromString("")) != NULL &&
         (storages = table_new(module, "storages")) != NULL &&
         py.PyModule_AddFunctions(module, methods) == 0 &&
         py.PyModule_AddObjectRef(module, "Storage", storage_type = py.PyType_FromSpec(&spec)) == 0;
}
