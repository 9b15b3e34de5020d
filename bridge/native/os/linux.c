/* Linux with glibc. The rest is in posix.c. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os.h"

void os_event_init(os_event *event) { sem_init(event, 0, 0); }

void os_event_set(os_event *event) { sem_post(event); }

void os_event_wait(os_event *event) {
  while (sem_wait(event) != 0) continue;
}

uintptr_t os_stack_limit(void) {
  pthread_attr_t attributes;
  void *lowest;
  size_t size;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return UINTPTR_MAX;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return (uintptr_t)lowest;
}

/* How glibc's record of a loaded library goes on after its public part, as it has since 2.4. */
struct loaded_library {
  struct link_map public;
  struct loaded_library *self;
  Lmid_t namespace;
  struct alias {
    const char *name;
    struct alias *next;
  } *aliases;
  ElfW(Dyn) *entries[DT_NUM];
};

/* Leaves a library to those that use it, but keeps the loader from finding it by name again. No
 * API does that. Changes nothing if the record is not as expected. */
static bool hide(struct loaded_library *library, const char *name) {
  if (library->self != library || library->namespace != LM_ID_BASE) return false;
  ElfW(Dyn) *soname = library->public.l_ld;
  while (soname->d_tag != DT_SONAME && soname->d_tag != DT_NULL) soname++;
  if (library->entries[DT_SONAME] != soname) return false;
  for (struct alias *alias = library->aliases; alias != NULL; alias = alias->next) {
    if (strcmp(alias->name, name) == 0) alias->name = library->public.l_name;
  }
  library->entries[DT_SONAME] = NULL;
  return true;
}

/* Compares the files' real names, which end in their versions, as libstdc++.so.6.0.30 does. */
static bool is_newer(const char *path, const char *other) {
  char real[PATH_MAX], other_real[PATH_MAX];
  return realpath(path, real) && realpath(other, other_real) &&
         strverscmp(basename(real), basename(other_real)) > 0;
}

/* A conda environment has a libstdc++ beside its libpython, and its packages need that version.
 * But a Linux distribution's JVM has loaded the system's, and the loader never looks for a name
 * twice. So the newer one is loaded too, and takes over the name. The older one stays first in the
 * search for symbols, so the process keeps one C++ runtime, and gains only what that lacked. */
static void use_newer_cxx_runtime(const char *libpython) {
  const char *name = "libstdc++.so.6", *file = strrchr(libpython, '/');
  void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  struct loaded_library *loaded;
  if (file == NULL || handle == NULL || dlinfo(handle, RTLD_DI_LINKMAP, &loaded) != 0) return;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/%s", (int)(file - libpython), libpython, name);
  if (is_newer(path, loaded->public.l_name) && dlopen(path, RTLD_NOW)) hide(loaded, name);
}

const char *os_load_python(const char *path) {
  use_newer_cxx_runtime(path);
  return dlopen(path, RTLD_NOW | RTLD_GLOBAL) ? NULL : dlerror();
}

static void exit_at_once(int status, void *is_needed) {
  if (((bool (*)(void))is_needed)()) {
    fflush(NULL);
    _exit(status);
  }
}

/* Registered last, the handler runs first. */
bool os_protect_exit(bool (*is_needed)(void)) {
  return on_exit(exit_at_once, (void *)is_needed) == 0;
}
