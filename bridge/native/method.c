/* An op as a method of the class that composites and gradient rules are written against.
 *
 * It does what the forwarder of ops/table/declare.py does, and leaves to that all but the routine
 * call: one by position, whose operands are of that very class, numbers or None. */
#include "engine.h"

/* It lives as long as its op, which is for good. */
typedef struct {
  PyObject head;
  PyObject *class, *run, *new_context, *forwarder;
  long long operands; /* A bit for each position that takes an array. */
  int writes;
} Method;

static PyObject *method_type, *bound_method_type, *value_name;

static PyObject *wrap(PyObject *class, PyObject *value) {
  PyObject *wrapper = py.PyType_GenericAlloc(class, 0);
  if (wrapper == NULL || py.PyObject_SetAttr(wrapper, value_name, value) == 0) return wrapper;
  py.Py_DecRef(wrapper);
  return NULL;
}

static PyObject *wrap_each(PyObject *class, PyObject *result) {
  if (!(py.PyType_GetFlags(result->type) & Py_TPFLAGS_LIST_SUBCLASS)) return wrap(class, result);
  Py_ssize_t count = py.PyList_Size(result);
  PyObject *wrappers = py.PyList_New(count);
  for (Py_ssize_t at = 0; wrappers != NULL && at < count; at++) {
    PyObject *wrapper = wrap(class, py.PyList_GetItem(result, at));
    if (wrapper == NULL || py.PyList_SetItem(wrappers, at, wrapper) != 0) {
      py.Py_DecRef(wrappers);
      wrappers = NULL;
    }
  }
  return wrappers;
}

static bool is_routine(const Method *self, PyObject *args, Py_ssize_t count) {
  for (Py_ssize_t at = 0; at < count && self->operands >> at != 0; at++) {
    PyObject *arg = py.PyTuple_GetItem(args, at);
    if (arg->type == self->class || !(self->operands >> at & 1)) continue;
    bool is_plain = arg == py.None || arg->type == py.Float || arg->type == py.Long;
    if (at == 0 || !is_plain) return false;
  }
  return count > 0;
}

static PyObject *unwrapped(const Method *self, PyObject *args, Py_ssize_t count) {
  PyObject *values = py.PyTuple_New(count);
  for (Py_ssize_t at = 0; values != NULL && at < count; at++) {
    PyObject *arg = py.PyTuple_GetItem(args, at);
    bool is_wrapped = arg->type == self->class && at < 63 && self->operands >> at & 1;
    PyObject *value = is_wrapped ? py.PyObject_GetAttr(arg, value_name) : py_hold(arg);
    if (value == NULL || py.PyTuple_SetItem(values, at, value) != 0) {
      py.Py_DecRef(values);
      values = NULL;
    }
  }
  return values;
}

static PyObject *run_quietly(const Method *self, PyObject *values) {
  PyObject *context = py.PyObject_CallObject(self->new_context, NULL), *result = NULL;
  if (context != NULL && py.PyContext_Enter(context) == 0) {
    result = py.PyObject_CallObject(self->run, values);
    py.PyContext_Exit(context);
  }
  py.Py_DecRef(context);
  return result;
}

static PyObject *call_method(Method *self, PyObject *args, PyObject *named) {
  Py_ssize_t count = py.PyTuple_Size(args);
  if (named != NULL || !is_routine(self, args, count)) {
    return py.PyObject_Call(self->forwarder, args, named);
  }
  PyObject *values = unwrapped(self, args, count), *answer = NULL;
  PyObject *result = values == NULL ? NULL : run_quietly(self, values);
  if (result != NULL && !self->writes) {
    answer = wrap_each(self->class, result);
  } else if (result != NULL) {
    PyObject *target = py.PyTuple_GetItem(args, 0);
    if (py.PyObject_SetAttr(target, value_name, result) == 0) answer = py_hold(target);
  }
  py.Py_DecRef(result);
  py.Py_DecRef(values);
  return answer;
}

static PyObject *bind_method(PyObject *self, PyObject *object, PyObject *class) {
  if (object == NULL || object == py.None) return py_hold(self);
  return py.PyObject_CallFunctionObjArgs(bound_method_type, self, object, NULL);
}

static PyObject *method(PyObject *module, PyObject *args) {
  Method *self = (Method *)py.PyType_GenericAlloc(method_type, 0);
  if (self == NULL || !py.PyArg_ParseTuple(args, "OOLpOO", &self->class, &self->run, &self->operands,
                                           &self->writes, &self->new_context, &self->forwarder)) {
    py.Py_DecRef((PyObject *)self);
    return NULL;
  }
  py.Py_IncRef(args);
  return &self->head;
}

bool method_init(PyObject *module) {
  static PyMethodDef methods[] = {{"method", method, METH_VARARGS}, {NULL}};
  static PyType_Slot slots[] = {{Py_tp_call, call_method}, {Py_tp_descr_get, bind_method}, {0}};
  static PyType_Spec spec = {
      "ndbridge._native.Method", sizeof(Method), 0,
      Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_METHOD_DESCRIPTOR,
      slots};
  PyObject *types = py.PyImport_ImportModule("types");
  bound_method_type = types == NULL ? NULL : py.PyObject_GetAttrString(types, "MethodType");
  py.Py_DecRef(types);
  return bound_method_type != NULL &&
         (value_name = py.PyUnicode_InternFromString("_value")) != NULL &&
         (method_type = py.PyType_FromSpec(&spec)) != NULL &&
         py.PyModule_AddFunctions(module, methods) == 0;
}
