/* The tables of what Java and Python hold open, and the queue of handles that Java has closed.
 *
 * Closing only joins the queue, which takes no GIL. Whoever has the GIL next drops the entries. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "os.h"

/* Handles count up in steps, and leave their low bits for flags. */
enum { STEP = 8, EXPORT = 1, BATCH = 64 };

static Table *arrays, *exports;
static int64_t last_handle;

static os_mutex queue_lock = OS_MUTEX_INIT;
static int64_t *queue;
static size_t queue_capacity;
static atomic_size_t queue_length;

static PyObject *next_handle(PyObject *module, PyObject *unused) {
  return py.PyLong_FromLongLong(last_handle += STEP);
}

int64_t handle_new(PyObject *array) {
  int64_t handle = last_handle += STEP;
  return table_put(arrays, handle, array) ? handle : 0;
}

PyObject *handle_find(int64_t handle) {
  PyObject *array = table_find(arrays, handle);
  if (array != NULL) return py_hold(array);
  return py_raise(python_side.closed_error, "this NDArray was closed by another thread");
}

bool handle_rebind(int64_t handle, PyObject *array) {
  return table_find(arrays, handle) == NULL || table_put(arrays, handle, array);
}

void handle_release_later(int64_t handle) {
  os_lock(&queue_lock);
  size_t length = queue_length;
  if (length == queue_capacity) {
    int64_t *larger = realloc(queue, (2 * length + BATCH) * sizeof *queue);
    if (larger != NULL) queue = larger, queue_capacity = 2 * length + BATCH;
  }
  if (length < queue_capacity) { /* With no memory left, the array stays open. */
    queue[length] = handle;
    queue_length = length + 1; /* Java reads Releases.asleep next, and must not do so earlier. */
  }
  os_unlock(&queue_lock);
}

bool handle_releases_wait(void) { return queue_length > 0; }

/* Dropping an entry can run any Python code, so it happens outside the lock. */
void handle_apply_releases(void) {
  while (handle_releases_wait()) {
    int64_t batch[BATCH];
    os_lock(&queue_lock);
    size_t length = queue_length, count = length < BATCH ? length : BATCH;
    memcpy(batch, queue + length - count, count * sizeof *queue);
    atomic_store_explicit(&queue_length, length - count, memory_order_relaxed);
    os_unlock(&queue_lock);
    for (size_t i = 0; i < count; i++) {
      py.Py_DecRef(table_take(batch[i] & EXPORT ? exports : arrays, batch[i]));
    }
  }
}

static PyObject *apply_releases(PyObject *module, PyObject *unused) {
  if (!is_forked) handle_apply_releases(); /* A thread that is gone may hold the lock. */
  return py_hold(py.None);
}

static PyObject *hold_export(PyObject *module, PyObject *memory) {
  int64_t handle = (last_handle += STEP) | EXPORT;
  return table_put(exports, handle, memory) ? py.PyLong_FromLongLong(handle) : NULL;
}

bool handles_init(PyObject *module) {
  static PyMethodDef methods[] = {
      {"apply_releases", apply_releases, METH_NOARGS},
      {"hold_export", hold_export, METH_O},
      {"next_handle", next_handle, METH_NOARGS},
      {NULL},
  };
  return (arrays = table_new(module, "arrays")) != NULL &&
         (exports = table_new(module, "exports")) != NULL &&
         py.PyModule_AddFunctions(module, methods) == 0;
}
