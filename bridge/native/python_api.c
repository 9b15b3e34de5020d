#include "python_api.h"

#include "os.h"

struct python_api py;

void find_python(void) {
#define X(result, name, parameters) py.name = (result(*) parameters)os_python_symbol(#name);
  PYTHON_FUNCTIONS(X)
#undef X
#define X(type, name, symbol) py.name = os_python_symbol(#symbol);
  PYTHON_VARIABLES(X)
#undef X
  if (py.PyThreadState_GetUnchecked == NULL) { /* Its name before Python 3.13. */
    py.PyThreadState_GetUnchecked = (void *(*)(void))os_python_symbol("_PyThreadState_UncheckedGet");
  }
}
