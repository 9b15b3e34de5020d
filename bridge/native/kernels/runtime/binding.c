/* The library as a Python module, with a function for each KERNEL. */
#include <jni_md.h>
#include <stdio.h>

#include "../../python_api.h"
#include "runtime.h"

enum { NUMPY_C_ORDER = 1, NUMPY_ALIGNED = 0x100 };
enum { ELEMENTS_WORTH_THE_GIL = 1 << 13, KEPT_BLOCKS = 8 };
enum { NEW_ARRAY = 93 }; /* Where NumPy's table of C functions has PyArray_New. */

typedef struct {
  PyObject head;
  const struct kernel *kernel;
} Function;

/* The memory of one call. Only the pages that a kernel touches cost anything. */
struct block {
  struct array arguments[MAX_ARGUMENTS + 1]; /* Room for any kernel's, off Java's small stacks. */
  void *scratch, *shared;
};

/* One call, while its kernel runs. */
struct visit {
  struct workspace work;
  int64_t elements;
  void *thread;   /* Set once the GIL is released. */
  PyObject *made; /* The result, if the caller gave none. */
};

const char DECLINED[] = "";

static struct kernel *kernels;
static PyObject *ndarray;
static PyObject *(*new_array)(PyObject *type, int rank, const int64_t *shape, int dtype,
                              const int64_t *strides, void *data, int bytes, int flags, void *like);
static struct block *kept[KEPT_BLOCKS]; /* The GIL guards these. */
static int kept_count;

void register_kernel(struct kernel *kernel) {
  kernel->next = kernels;
  kernels = kernel;
}

static void free_block(struct block *block) {
  free(block->scratch);
  free(block->shared);
  free(block);
}

/* Returns a block, which the caller owns until it gives it back, or NULL. */
static struct block *take_block(void) {
  if (kept_count > 0) return kept[--kept_count];
  struct block *block = malloc(sizeof *block);
  if (block == NULL) return NULL;
  block->scratch = malloc(SCRATCH_FLOATS * sizeof(float) + ALIGNMENT);
  block->shared = malloc(SHARED_FLOATS * sizeof(float) + ALIGNMENT);
  if (block->scratch != NULL && block->shared != NULL) return block;
  free_block(block);
  return NULL;
}

static void give_back(struct block *block) {
#ifdef __SANITIZE_ADDRESS__ /* A kernel that counts on what was there gets NaN. */
  memset(aligned(block->scratch), 0xff, SCRATCH_FLOATS * sizeof(float));
  memset(aligned(block->shared), 0xff, SHARED_FLOATS * sizeof(float));
#endif
  if (kept_count < KEPT_BLOCKS) {
    kept[kept_count++] = block;
  } else {
    free_block(block);
  }
}

static bool refuse(PyObject *type, const struct kernel *kernel, const char *what, const char *why) {
  char message[512];
  snprintf(message, sizeof message, "the kernel %s needs %s%s", kernel->name, what, why);
  py.PyErr_SetString(type, message);
  return false;
}

static int kind_of(const NumpyDtype *dtype) {
  if (dtype->byte_order == '>' || dtype->number > 23) return 0;
  switch (dtype->letter) {
    case 'f': return FLOAT32;
    case 'd': return FLOAT64;
    case 'i': return INT32;
    case 'l': return sizeof(long) == 8 ? INT64 : INT32;
    case 'q': return INT64;
    case 'B': return UINT8;
    case '?': return BOOL;
    case 'b': return INT8;
    case 'e': return FLOAT16;
    default: return 0;
  }
}

static bool read_number(PyObject *value, struct array *to) {
  to->number = (float)py.PyFloat_AsDouble(value);
  to->data = &to->number, to->size = 1, to->type = FLOAT32;
  bool is_vast = __builtin_fabsf(to->number) >= 0x1p63f; /* NumPy's kernel refuses such an int. */
  if (is_vast && py.PyType_GetFlags(value->type) & Py_TPFLAGS_LONG_SUBCLASS) return false;
  return to->number != -1 || !py.PyErr_Occurred();
}

/* Describes an array. If it has to copy it, the caller owns the copy. To decline, it fails without
 * an exception. */
static bool read_array(const struct kernel *kernel, const struct parameter *parameter,
                       PyObject *value, struct array *to, PyObject **copy) {
  const NumpyArray *from = (NumpyArray *)value;
  int kind = parameter->kind, needs = NUMPY_ALIGNED | (kind & STRIDED ? 0 : NUMPY_C_ORDER);
  to->data = NULL, to->size = to->rank = 0;
  if (value == py.None && (kind & OPTIONAL)) return true;
  bool is_array = value->type == ndarray || py.PyType_IsSubtype(value->type, ndarray);
  bool is_any = (kind & KIND_BITS) == ANY;
  to->type = is_array ? kind_of(from->dtype) : 0;
  if (is_any && !is_array && !(kind & WRITTEN)) return read_number(value, to);
  if (to->type == 0 || (!is_any && to->type != (kind & KIND_BITS))) {
    if (is_any) return false;
    return refuse(*py.TypeError, kernel, parameter->name, " to be an array of another dtype");
  }
  if ((kind & WRITTEN) && (~from->flags & (needs | NUMPY_WRITEABLE))) {
    if (is_any) return false;
    return refuse(*py.ValueError, kernel, parameter->name, " to be writable, and in order");
  }
  if (~from->flags & needs) {
    PyObject *method = py.PyObject_GetAttrString(ndarray, "copy");
    *copy = method == NULL ? NULL : py.PyObject_CallFunctionObjArgs(method, value, NULL);
    py.Py_DecRef(method);
    if ((from = (NumpyArray *)*copy) == NULL) return false;
  }
  to->data = from->data, to->size = 1, to->rank = from->ndim;
  for (int axis = from->ndim - 1, shift = __builtin_ctz(bytes_of(to->type)); axis >= 0; axis--) {
    to->strides[axis] = kind & STRIDED ? from->strides[axis] >> shift : to->size;
    to->size *= to->shape[axis] = from->shape[axis];
  }
  return true;
}

static bool read_integers(const struct kernel *kernel, const struct parameter *parameter,
                          PyObject *value, struct integers *to) {
  PyObject *tuple = py.PySequence_Tuple(value);
  if (tuple == NULL) return false;
  to->count = py.PyTuple_Size(tuple);
  if (to->count > MAX_RANK) refuse(*py.ValueError, kernel, parameter->name, " to be shorter");
  for (int i = 0; i < to->count && !py.PyErr_Occurred(); i++) {
    to->values[i] = py.PyLong_AsLongLong(py.PyTuple_GetItem(tuple, i));
  }
  py.Py_DecRef(tuple);
  return !py.PyErr_Occurred();
}

/* Fills the kernel's struct, and returns how many elements its arrays have, or -1. */
static int64_t read_arguments(const struct kernel *kernel, PyObject *args, char *call,
                              PyObject *copies[]) {
  int64_t elements = 0, given = py.PyTuple_Size(args);
  for (int i = 0; kernel->parameters[i].kind != 0; i++) {
    const struct parameter *parameter = &kernel->parameters[i];
    PyObject *value = i < given ? py.PyTuple_GetItem(args, i) : py.None;
    void *field = call + parameter->offset;
    if (parameter->kind == AN_INTEGER) {
      if ((*(int64_t *)field = py.PyLong_AsLongLong(value)) == -1 && py.PyErr_Occurred()) return -1;
    } else if (parameter->kind == A_REAL) {
      if ((*(double *)field = py.PyFloat_AsDouble(value)) == -1 && py.PyErr_Occurred()) return -1;
    } else if (parameter->kind == SOME_INTEGERS) {
      if (!read_integers(kernel, parameter, value, field)) return -1;
    } else {
      if (!read_array(kernel, parameter, value, field, &copies[i])) return -1;
      elements += least(((struct array *)field)->size, ELEMENTS_WORTH_THE_GIL);
    }
  }
  return elements;
}

static void release_gil_if_large(struct visit *visit) {
  if (visit->elements >= ELEMENTS_WORTH_THE_GIL) visit->thread = py.PyEval_SaveThread();
}

bool provide_result(struct workspace *work, struct array *result) {
  /* NumPy's numbers for the dtypes. */
  static const int DTYPES[] = {[FLOAT32] = 11, [INT64] = sizeof(long) == 8 ? 7 : 9, [FLOAT64] = 12,
                               [INT32] = sizeof(long) == 8 ? 5 : 7, [UINT8] = 2, [BOOL] = 0,
                               [INT8] = 1, [FLOAT16] = 23};
  struct visit *visit = (struct visit *)work;
  if (result->data == NULL) {
    int64_t strides[MAX_RANK];
    for (int axis = 0; axis < result->rank; axis++) { /* NumPy refuses a shape that overflows. */
      strides[axis] = (uint64_t)result->strides[axis] * bytes_of(result->type);
    }
    visit->made = new_array(ndarray, result->rank, result->shape, DTYPES[result->type], strides,
                            NULL, 0, 0, NULL);
    if (visit->made == NULL) return false;
    result->data = ((NumpyArray *)visit->made)->data, result->size = 1;
    for (int axis = 0; axis < result->rank; axis++) result->size *= result->shape[axis];
    visit->elements += least(result->size, ELEMENTS_WORTH_THE_GIL);
  }
  release_gil_if_large(visit);
  return true;
}

static bool run(const struct kernel *kernel, void *call, struct visit *visit, bool has_result) {
  if (!has_result) release_gil_if_large(visit);
  const char *unmet = kernel->run(call, &visit->work);
  if (visit->thread != NULL) py.PyEval_RestoreThread(visit->thread);
  return unmet == NULL || (unmet != DECLINED && refuse(*py.ValueError, kernel, unmet, ""));
}

static PyObject *call(Function *self, PyObject *args, PyObject *named) {
  const struct kernel *kernel = self->kernel;
  int count = 0;
  while (kernel->parameters[count].kind != 0) count++;
  bool has_result = kernel->parameters[count - 1].kind & RETURNED;
  Py_ssize_t given = py.PyTuple_Size(args);
  if (named != NULL || given > count || given < count - has_result) {
    refuse(*py.TypeError, kernel, "each of its arguments, by position", "");
    return NULL;
  }
  struct block *block = take_block();
  if (block == NULL) return py.PyErr_NoMemory();
  PyObject *copies[MAX_ARGUMENTS] = {NULL};
  struct visit visit = {{aligned(block->scratch), aligned(block->shared)},
                        read_arguments(kernel, args, (char *)block->arguments, copies)};
  bool is_done = visit.elements >= 0 && run(kernel, block->arguments, &visit, has_result);
  give_back(block);
  for (int i = 0; i < count; i++) py.Py_DecRef(copies[i]);
  if (is_done && visit.made != NULL) return visit.made;
  if (is_done) return py_hold(has_result ? py.PyTuple_GetItem(args, count - 1) : py.None);
  py.Py_DecRef(visit.made);
  return py.PyErr_Occurred() ? NULL : py_hold(py.NotImplemented);
}

static PyObject *set_threads(PyObject *module, PyObject *value) {
  long long count = py.PyLong_AsLongLong(value);
  if (py.PyErr_Occurred()) return NULL;
  threads_set_count((int)most(1, least(count, MAX_THREADS)));
  return py_hold(py.None);
}

static bool add_functions(PyObject *module) {
  static PyType_Slot slots[] = {{Py_tp_call, call}, {0}};
  static PyType_Spec spec = {"ndbridge._kernels.Kernel", sizeof(Function), 0,
                             Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  PyObject *type = py.PyType_FromSpec(&spec);
  bool is_well = type != NULL;
  for (const struct kernel *kernel = kernels; is_well && kernel != NULL; kernel = kernel->next) {
    Function *function = (Function *)py.PyType_GenericAlloc(type, 0);
    if (function != NULL) function->kernel = kernel;
    is_well = py.PyModule_AddObjectRef(module, kernel->name, (PyObject *)function) == 0;
    py.Py_DecRef((PyObject *)function);
  }
  py.Py_DecRef(type);
  return is_well;
}

static bool find_numpy(void) {
  PyObject *numpy = py.PyImport_ImportModule("numpy._core._multiarray_umath");
  ndarray = numpy == NULL ? NULL : py.PyObject_GetAttrString(numpy, "ndarray");
  PyObject *api = ndarray == NULL ? NULL : py.PyObject_GetAttrString(numpy, "_ARRAY_API");
  void **functions = api == NULL ? NULL : py.PyCapsule_GetPointer(api, NULL);
  if (functions != NULL) new_array = functions[NEW_ARRAY];
  py.Py_DecRef(api);
  py.Py_DecRef(numpy);
  return functions != NULL;
}

JNIEXPORT PyObject *PyInit__kernels(void) {
  static PyMethodDef methods[] = {{"set_threads", set_threads, METH_O}, {NULL}};
  static PyModuleDef definition = {
      .head = {.refcount = 1}, .name = "_kernels", .state_size = -1, .methods = methods};
  find_python();
  threads_init();
  PyObject *module = find_numpy() ? py.PyModule_Create2(&definition, PYTHON_ABI_VERSION) : NULL;
  if (module != NULL && add_functions(module)) return module;
  py.Py_DecRef(module);
  return NULL;
}
