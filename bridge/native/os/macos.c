/* macOS. The rest is in posix.c. */
#include <dlfcn.h>

#include "os.h"

void os_event_init(os_event *event) {
  *event = (os_event){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false};
}

void os_event_set(os_event *event) {
  pthread_mutex_lock(&event->mutex);
  event->is_set = true;
  pthread_cond_signal(&event->condition);
  pthread_mutex_unlock(&event->mutex);
}

void os_event_wait(os_event *event) {
  pthread_mutex_lock(&event->mutex);
  while (!event->is_set) pthread_cond_wait(&event->condition, &event->mutex);
  pthread_mutex_unlock(&event->mutex);
  pthread_cond_destroy(&event->condition);
  pthread_mutex_destroy(&event->mutex);
}

uintptr_t os_stack_limit(void) {
  pthread_t self = pthread_self();
  return (uintptr_t)pthread_get_stackaddr_np(self) - pthread_get_stacksize_np(self);
}

const char *os_load_python(const char *path) {
  return dlopen(path, RTLD_NOW | RTLD_GLOBAL) ? NULL : dlerror();
}

/* No exit handler learns the status here, so none can end the process with it. */
bool os_protect_exit(bool (*is_needed)(void)) { return false; }
