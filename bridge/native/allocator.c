/* NumPy's allocator for the engine's kernels. It keeps a few large blocks that were freed, because
 * malloc would return their pages to the system, and touching new pages costs more than most ops.
 *
 * A block comes here only when NumPy frees it, so no array can still be looking at it. */
#include <string.h>

#include "engine.h"
#include "os.h"

enum { LEAST_BYTES = 64 << 10, KEPT_BYTES = 64 << 20, KEPT_BLOCKS = 64 };

/* Where NumPy 2's table of C functions has PyDataMem_SetHandler and PyDataMem_DefaultHandler. */
enum { SET_HANDLER = 304, DEFAULT_HANDLER = 306 };

/* NumPy's PyDataMem_Handler. */
struct handler {
  char name[127];
  uint8_t version;
  void *context;
  void *(*malloc)(void *context, size_t size);
  void *(*calloc)(void *context, size_t count, size_t size);
  void *(*realloc)(void *context, void *block, size_t size);
  void (*free)(void *context, void *block, size_t size);
};

static struct handler numpy, ours;

static os_mutex lock = OS_MUTEX_INIT;
static struct block {
  void *address;
  size_t size;
} kept[KEPT_BLOCKS]; /* The oldest is first. */
static size_t kept_count, kept_bytes;

static bool is_kept(size_t size) {
  return size >= LEAST_BYTES && size <= KEPT_BYTES / 4 && !is_forked;
}

static struct block take(size_t at) {
  struct block block = kept[at];
  memmove(kept + at, kept + at + 1, (--kept_count - at) * sizeof block);
  kept_bytes -= block.size;
  return block;
}

static void free_oldest(void) {
  struct block oldest = take(0);
  numpy.free(numpy.context, oldest.address, oldest.size);
}

static void *allocate(void *context, size_t size) {
  void *address = NULL;
  if (is_kept(size)) {
    os_lock(&lock);
    for (size_t at = kept_count; address == NULL && at-- > 0;) {
      if (kept[at].size == size) address = take(at).address;
    }
    os_unlock(&lock);
  }
  return address == NULL ? numpy.malloc(context, size) : address;
}

static void release(void *context, void *address, size_t size) {
  if (address == NULL || !is_kept(size)) {
    numpy.free(context, address, size);
    return;
  }
  os_lock(&lock);
  while (kept_count == KEPT_BLOCKS || kept_bytes + size > KEPT_BYTES) free_oldest();
  kept[kept_count++] = (struct block){address, size};
  kept_bytes += size;
  os_unlock(&lock);
}

void allocator_trim(void) {
  os_lock(&lock);
  while (kept_count > 0) free_oldest();
  os_unlock(&lock);
}

static PyObject *use_allocator(PyObject *module, PyObject *api) {
  void **functions = py.PyCapsule_GetPointer(api, NULL);
  PyObject *standard = functions == NULL ? NULL : *(PyObject **)functions[DEFAULT_HANDLER];
  struct handler *found = standard == NULL ? NULL : py.PyCapsule_GetPointer(standard, "mem_handler");
  if (found == NULL) return NULL;
  ours = numpy = *found;
  strcpy(ours.name, "ndbridge");
  ours.malloc = allocate;
  ours.free = release;
  PyObject *capsule = py.PyCapsule_New(&ours, "mem_handler", NULL);
  if (capsule == NULL) return NULL;
  PyObject *previous = ((PyObject * (*)(PyObject *)) functions[SET_HANDLER])(capsule);
  py.Py_DecRef(capsule);
  return previous;
}

bool allocator_init(PyObject *module) {
  static PyMethodDef methods[] = {{"use_allocator", use_allocator, METH_O}, {NULL}};
  return py.PyModule_AddFunctions(module, methods) == 0;
}
