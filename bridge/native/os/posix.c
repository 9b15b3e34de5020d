/* What Linux and macOS have in common. */
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <jni_md.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "os.h"

void os_lock(os_mutex *mutex) { pthread_mutex_lock(mutex); }

void os_unlock(os_mutex *mutex) { pthread_mutex_unlock(mutex); }

int64_t os_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void os_sleep_microseconds(int count) { nanosleep(&(struct timespec){0, count * 1000L}, NULL); }

void os_sleep_for_ever(void) {
  for (;;) pause();
}

static void *run_thread(void *function) {
  ((void (*)(void))function)();
  return NULL;
}

bool os_start_thread(void (*function)(void), size_t stack_bytes) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  int error = pthread_create(&thread, &attributes, run_thread, (void *)function);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

void *os_map_pages(size_t bytes) {
  void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return start == MAP_FAILED ? NULL : start;
}

void os_revoke_pages(void *start, size_t bytes) {
  mmap(start, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void os_unmap_pages(void *start, size_t bytes) { munmap(start, bytes); }

static char *frames_path;
static struct sigaction earlier_handlers[NSIG];

static void log_frames(int number) {
  void *frames[64];
  int file = open(frames_path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (file >= 0) {
    backtrace_symbols_fd(frames + 1, backtrace(frames, sizeof frames / sizeof *frames) - 1, file);
    close(file);
  }
  sigaction(number, &earlier_handlers[number], NULL);
  raise(number);
}

void os_log_native_frames(const char *path, bool of_faults) {
  static const int signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  if (frames_path != NULL || (frames_path = strdup(path)) == NULL) return;
  backtrace(&(void *){NULL}, 1); /* Its first call loads a library, which a handler must not. */
  struct sigaction handler = {.sa_handler = log_frames, .sa_flags = SA_ONSTACK};
  for (size_t i = 0; i < (of_faults ? sizeof signals / sizeof *signals : 1); i++) {
    sigaction(signals[i], &handler, &earlier_handlers[signals[i]]);
  }
}

void *os_python_symbol(const char *name) { return dlsym(RTLD_DEFAULT, name); }

void os_pin_library(void) {
  Dl_info self;
  if (dladdr((void *)os_pin_library, &self)) dlopen(self.dli_fname, RTLD_NOW | RTLD_NODELETE);
}

char *os_take_variable(const char *name) {
  const char *value = getenv(name);
  if (value == NULL) return NULL;
  char *copy = strdup(value);
  unsetenv(name);
  return copy;
}

void os_keep_interrupt_handler(void (*function)(void)) {
  struct sigaction handler;
  sigaction(SIGINT, NULL, &handler);
  function();
  sigaction(SIGINT, &handler, NULL);
}

void os_after_fork(void (*function)(void)) { pthread_atfork(NULL, NULL, function); }
