#include <dlfcn.h>
#include <time.h>
#include <unistd.h>

#include "os.h"

void os_lock(os_mutex *mutex) { pthread_mutex_lock(mutex); }

void os_unlock(os_mutex *mutex) { pthread_mutex_unlock(mutex); }

void os_event_init(os_event *event) { sem_init(event, 0, 0); }

void os_event_set(os_event *event) { sem_post(event); }

void os_event_wait(os_event *event) {
  while (sem_wait(event) != 0) continue;
}

int64_t os_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void os_sleep_microseconds(int count) { nanosleep(&(struct timespec){0, count * 1000L}, NULL); }

void os_sleep_for_ever(void) {
  for (;;) pause();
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

void *os_python_symbol(const char *name) { return dlsym(RTLD_DEFAULT, name); }
