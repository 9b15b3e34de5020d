/* Runs an op by the plan that Python chose for operands of the same kinds: see ops/plans.py. */
#include <stdlib.h>
#include <string.h>

#include "engine.h"

enum { MAX_ARRAYS = 8, MAX_PLANS = 32 };

/* The count of a call's arguments, and the kind of each that may be an array: the address of an
 * array's dtype, plus one if it has no axis, or else that of the argument's type. */
struct key {
  Py_ssize_t count, era;
  uintptr_t kinds[MAX_ARRAYS];
};

struct plan {
  struct key key; /* Holds the dtypes and types, so that no other takes their addresses. */
  PyObject *compute, *keep;
};

/* It lives as long as its op, which is for good. */
typedef struct {
  PyObject head;
  PyObject *choose, *run_checked, *state;
  int writes, array_count, plan_count, oldest;
  Py_ssize_t positions[MAX_ARRAYS];
  struct plan *plans;
} Dispatcher;

/* Two kernels of one op. It holds both. */
typedef struct {
  PyObject head;
  PyObject *first, *second;
  Py_ssize_t least;
} Either;

static PyObject *dispatcher_type, *either_type, *recorder_name, *sees_all_name;

/* No plan of an earlier era is followed. */
static Py_ssize_t era;

static PyObject *object_of(uintptr_t kind) { return (PyObject *)(kind & ~(uintptr_t)1); }

static struct key key_of(const Dispatcher *self, PyObject *args) {
  struct key key = {.count = py.PyTuple_Size(args), .era = era};
  for (int i = 0; i < self->array_count && self->positions[i] < key.count; i++) {
    NumpyArray *array = (NumpyArray *)py.PyTuple_GetItem(args, self->positions[i]);
    bool is_plain = array->head.type == ndarray_type;
    key.kinds[i] = is_plain ? (uintptr_t)array->dtype + (array->ndim == 0) : (uintptr_t)array->head.type;
  }
  return key;
}

/* Keeps a plan, in place of the oldest if there are too many. */
static void remember(Dispatcher *self, struct plan plan) {
  struct plan dropped = {0};
  if (self->plans == NULL && (self->plans = calloc(MAX_PLANS, sizeof plan)) == NULL) return;
  for (int i = 0; i < MAX_ARRAYS; i++) py.Py_IncRef(object_of(plan.key.kinds[i]));
  py.Py_IncRef(plan.compute);
  py.Py_IncRef(plan.keep);
  if (self->plan_count < MAX_PLANS) {
    self->plans[self->plan_count++] = plan;
  } else {
    dropped = self->plans[self->oldest];
    self->plans[self->oldest] = plan;
    self->oldest = (self->oldest + 1) % MAX_PLANS;
  }
  for (int i = 0; i < MAX_ARRAYS; i++) py.Py_DecRef(object_of(dropped.key.kinds[i]));
  py.Py_DecRef(dropped.compute);
  py.Py_DecRef(dropped.keep);
}

static PyObject *follow(const struct plan *plan, PyObject *args) {
  /* Another thread may replace the plan while this one runs it. */
  PyObject *compute = py_hold(plan->compute), *keep = py_hold(plan->keep);
  PyObject *result = py.PyObject_CallObject(compute, args);
  PyObject *kept = result == NULL ? NULL : py.PyObject_CallFunctionObjArgs(keep, result, NULL);
  py.Py_DecRef(result);
  py.Py_DecRef(compute);
  py.Py_DecRef(keep);
  return kept;
}

/* Tells whether a gradient collector must see this call whatever its operands are. */
static bool is_recorded(const Dispatcher *self) {
  PyObject *recorder = py.PyDict_GetItemWithError(self->state, recorder_name);
  return recorder != py.None &&
         (self->writes || py.PyDict_GetItemWithError(self->state, sees_all_name) != py.False);
}

static PyObject *run(Dispatcher *self, PyObject *args, PyObject *named) {
  if (named != NULL) return py_raise(*py.TypeError, "an op takes its arguments by position");
  if (self->array_count > MAX_ARRAYS || is_recorded(self)) {
    return py.PyObject_CallObject(self->run_checked, args);
  }
  struct plan plan = {key_of(self, args)};
  for (int i = 0; i < self->plan_count; i++) {
    if (memcmp(&self->plans[i].key, &plan.key, sizeof plan.key) == 0) {
      return follow(&self->plans[i], args);
    }
  }
  PyObject *result = NULL, *chosen = py.PyObject_CallFunctionObjArgs(self->choose, args, NULL);
  if (chosen != NULL && py.PyArg_ParseTuple(chosen, "OO", &plan.compute, &plan.keep)) {
    plan.key = key_of(self, args); /* Python code has run, and the first may be out of date. */
    remember(self, plan);
    result = follow(&plan, args);
  }
  py.Py_DecRef(chosen);
  return result;
}

static PyObject *dispatcher(PyObject *module, PyObject *args) {
  PyObject *positions;
  Dispatcher *self = (Dispatcher *)py.PyType_GenericAlloc(dispatcher_type, 0);
  if (self == NULL || !py.PyArg_ParseTuple(args, "OpOOO", &positions, &self->writes, &self->choose,
                                           &self->run_checked, &self->state)) {
    py.Py_DecRef((PyObject *)self);
    return NULL;
  }
  py.Py_IncRef(args);
  self->array_count = (int)py.PyTuple_Size(positions);
  for (int i = 0; i < self->array_count && i < MAX_ARRAYS; i++) {
    self->positions[i] = py.PyLong_AsLongLong(py.PyTuple_GetItem(positions, i));
  }
  return &self->head;
}

static PyObject *forget_plans(PyObject *module, PyObject *unused) {
  era++;
  return py_hold(py.None);
}

static bool has_array_of(PyObject *args, Py_ssize_t least) {
  for (Py_ssize_t at = 0, count = py.PyTuple_Size(args); at < count; at++) {
    NumpyArray *array = (NumpyArray *)py.PyTuple_GetItem(args, at);
    if (array->head.type != ndarray_type) continue;
    Py_ssize_t size = 1;
    for (int axis = 0; axis < array->ndim; axis++) size *= array->shape[axis];
    if (size >= least) return true;
  }
  return false;
}

static PyObject *run_either(Either *self, PyObject *args, PyObject *named) {
  if (self->least == 0 || has_array_of(args, self->least)) {
    PyObject *result = py.PyObject_CallObject(self->first, args);
    if (result != py.NotImplemented) return result;
    py.Py_DecRef(result);
  }
  return py.PyObject_CallObject(self->second, args);
}

static void free_either(Either *self) {
  py.Py_DecRef(self->first);
  py.Py_DecRef(self->second);
  py.Py_DecRef(self->head.type);
  py.PyObject_Free(self);
}

static PyObject *either(PyObject *module, PyObject *args) {
  PyObject *first, *second;
  Py_ssize_t least;
  if (!py.PyArg_ParseTuple(args, "OnO", &first, &least, &second)) return NULL;
  Either *self = (Either *)py.PyType_GenericAlloc(either_type, 0);
  if (self == NULL) return NULL;
  self->first = py_hold(first);
  self->second = py_hold(second);
  self->least = least;
  return &self->head;
}

bool dispatcher_init(PyObject *module) {
  static PyMethodDef methods[] = {{"dispatcher", dispatcher, METH_VARARGS},
                                  {"either", either, METH_VARARGS},
                                  {"forget_plans", forget_plans, METH_NOARGS},
                                  {NULL}};
  static PyType_Slot either_slots[] = {{Py_tp_call, run_either}, {Py_tp_dealloc, free_either}, {0}};
  static PyType_Spec either_spec = {"ndbridge._native.Either", sizeof(Either), 0,
                                    Py_TPFLAGS_DISALLOW_INSTANTIATION, either_slots};
  static PyType_Slot slots[] = {{Py_tp_call, run}, {0}};
  static PyType_Spec spec = {"ndbridge._native.Dispatcher", sizeof(Dispatcher), 0,
                             Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  return (recorder_name = py.PyUnicode_InternFromString("recorder")) != NULL &&
         (sees_all_name = py.PyUnicode_InternFromString("recorder_sees_all")) != NULL &&
         (dispatcher_type = py.PyType_FromSpec(&spec)) != NULL &&
         (either_type = py.PyType_FromSpec(&either_spec)) != NULL &&
         py.PyModule_AddFunctions(module, methods) == 0;
}
