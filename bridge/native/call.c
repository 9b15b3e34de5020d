/* The one way from Java into Python: decode a request, call the function it names, and reply. */
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "host.h"
#include "os.h"

/* One call uses it at a time. It is never freed: Java keeps it in a pool. */
struct channel {
  struct message message;
  PyObject *context; /* The context variables that the function sees. */
};

struct python_side python_side;

/* What a signal handler raised on Python's main thread, such as KeyboardInterrupt. It waits here,
 * under the GIL, for Java to fetch it through JPype. */
static PyObject *interruption[3];

/* The Java thread that this thread is answering, or 0. */
static _Thread_local int64_t java_caller;

/* A function that writes returns what its first argument has become, and Java gets nothing. */
static PyObject *rebind_first(int64_t first, PyObject *args, PyObject *result) {
  bool done = result == py.PyTuple_GetItem(args, 0) || handle_rebind(first, result);
  py.Py_DecRef(result);
  return done ? py_hold(py.None) : NULL;
}

static PyObject *answer(struct message *request) {
  int64_t number;
  PyObject *args = decode_request(request, &number);
  PyObject *entry = args == NULL ? NULL : py.PyList_GetItem(python_side.functions, number);
  PyObject *result = entry == NULL ? NULL : py.PyObject_CallObject(py.PyTuple_GetItem(entry, 0), args);
  if (result != NULL && py.PyTuple_GetItem(entry, 1) == py.True) {
    result = rebind_first(request->words[2], args, result);
  }
  py.Py_DecRef(args);
  return result;
}

/* Takes the pending exception. Fails only with one that must reach Java as it is. */
static PyObject *describe_failure(void) {
  PyObject *type, *error, *traceback;
  py.PyErr_Fetch(&type, &error, &traceback);
  py.PyErr_NormalizeException(&type, &error, &traceback);
  PyObject *description = py.PyObject_CallFunctionObjArgs(
      python_side.describe_failure, error, traceback == NULL ? py.None : traceback, NULL);
  py.Py_DecRef(type);
  py.Py_DecRef(error);
  py.Py_DecRef(traceback);
  return description;
}

static bool reply(struct message *message, int64_t status, PyObject *value) {
  bool done = value != NULL && encode_reply(message, status, value);
  py.Py_DecRef(value);
  return done;
}

static bool equip(struct channel *channel) {
  PyObject *address = py.PyLong_FromVoidPtr(channel), *parts = NULL;
  if (address != NULL) parts = py.PyObject_CallFunctionObjArgs(python_side.equip, address, NULL);
  py.Py_DecRef(address);
  /* The channel holds `parts` for good. */
  return parts != NULL && py.PyArg_ParseTuple(parts, "OO", &channel->message.slot, &channel->context);
}

static bool serve(struct channel *channel) {
  struct message *message = &channel->message;
  handle_apply_releases();
  if (channel->context == NULL && !equip(channel)) {
    return reply(message, PROTOCOL(RAISED), describe_failure());
  }
  if (py.PyContext_Enter(channel->context) != 0) return false;
  bool done = reply(message, PROTOCOL(RETURNED), answer(message)) ||
              reply(message, PROTOCOL(RAISED), describe_failure());
  py.PyContext_Exit(channel->context);
  return done;
}

/* `limit` is where the calling thread keeps the end of its stack, which is slow to find. */
static bool has_stack(uintptr_t *limit, jint bytes) {
  if (*limit == 0) *limit = os_stack_limit();
  uintptr_t here = (uintptr_t)&bytes;
  return bytes == 0 || (here > *limit && here - *limit >= (uintptr_t)bytes);
}

jlong JNICALL host_new_channel(JNIEnv *env, jclass host) {
  return (jlong)(intptr_t)calloc(1, sizeof(struct channel));
}

jint JNICALL host_call(JNIEnv *env, jclass host, jlong address, jlong caller, jint stack_bytes) {
  static _Thread_local uintptr_t limit;
  struct channel *channel = (struct channel *)(intptr_t)address;
  if (is_forked) return PROTOCOL(FORKED);
  /* No other thread could make the call while this one has the GIL. */
  if (!has_stack(&limit, stack_bytes) && !gil_is_held()) return PROTOCOL(STACK_TOO_SMALL);
  int state = gil_take(caller);
  int64_t outer = java_caller;
  java_caller = caller;
  bool done = serve(channel);
  java_caller = outer;
  if (!done) py.PyErr_Fetch(&interruption[0], &interruption[1], &interruption[2]);
  gil_give_back(state);
  return done ? (jint)(channel->message.capacity * 8) : PROTOCOL(INTERRUPTED);
}

jobject JNICALL host_resize(JNIEnv *env, jclass host, jlong address, jint capacity) {
  struct message *message = &((struct channel *)(intptr_t)address)->message;
  if (message_resize(message, capacity / 8)) {
    return (*env)->NewDirectByteBuffer(env, message->words, capacity);
  }
  jclass error = (*env)->FindClass(env, "java/lang/OutOfMemoryError");
  if (error != NULL) (*env)->ThrowNew(env, error, "There is no native memory for a call");
  return NULL;
}

void JNICALL releases_enqueue(JNIEnv *env, jclass releases, jlong handle) {
  if (!is_forked) handle_release_later(handle);
}

static PyObject *set_python_side(PyObject *module, PyObject *args) {
  struct python_side *side = &python_side;
  if (!py.PyArg_ParseTuple(args, "OOOOOO", &side->functions, &side->dtypes, &side->equip,
                           &side->describe_array, &side->describe_failure, &side->closed_error)) {
    return NULL;
  }
  py.Py_IncRef(args);
  return py_hold(py.None);
}

static PyObject *raise_interruption(PyObject *module, PyObject *unused) {
  if (interruption[0] == NULL) return py_hold(py.None);
  py.PyErr_Restore(interruption[0], interruption[1], interruption[2]);
  memset(interruption, 0, sizeof interruption);
  return NULL;
}

static PyObject *get_java_caller(PyObject *module, PyObject *unused) {
  return py.PyLong_FromLongLong(java_caller);
}

/* It keeps a limit apart from host_call's: a JVM that starts later may shorten the stack. */
static PyObject *has_deep_stack(PyObject *module, PyObject *unused) {
  static _Thread_local uintptr_t limit;
  return py_hold(has_stack(&limit, PROTOCOL(DEEP)) ? py.True : py.False);
}

/* Lets a fuzzer reach the decoder without a JVM. */
static PyObject *decode_bytes(PyObject *module, PyObject *bytes) {
  char *data;
  Py_ssize_t size;
  int64_t function;
  struct message request = {.slot = bytes};
  if (py.PyBytes_AsStringAndSize(bytes, &data, &size) != 0) return NULL;
  if (size >= 8) {
    if (!message_resize(&request, size / 8)) return py.PyErr_NoMemory();
    memcpy(request.words, data, size / 8 * 8);
  }
  PyObject *args = decode_request(&request, &function);
  free(request.words);
  return args;
}

bool call_init(PyObject *module) {
  static PyMethodDef methods[] = {
      {"decode_request", decode_bytes, METH_O},
      {"has_deep_stack", has_deep_stack, METH_NOARGS},
      {"java_caller", get_java_caller, METH_NOARGS},
      {"raise_interruption", raise_interruption, METH_NOARGS},
      {"set_python_side", set_python_side, METH_VARARGS},
      {NULL},
  };
  return py.PyModule_AddFunctions(module, methods) == 0;
}
