/* The library as the Python module ndbridge._native. _native.pyi describes its functions. */
#include <jni.h>

#include "engine.h"

JNIEXPORT PyObject *PyInit__native(void) {
  static PyModuleDef definition = {.head = {.refcount = 1}, .name = "_native", .state_size = -1};
  find_python();
  PyObject *module = py.PyModule_Create2(&definition, PYTHON_ABI_VERSION);
  if (module != NULL && storage_init(module) && handles_init(module) && dispatcher_init(module) &&
      method_init(module) && allocator_init(module) && call_init(module)) {
    return module;
  }
  py.Py_DecRef(module);
  return NULL;
}
