/* What depends on the operating system. windows.c implements it, and so does posix.c together with
 * linux.c or macos.c. Paths and other text are UTF-8. */
#ifndef NDBRIDGE_OS_H
#define NDBRIDGE_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
typedef void *os_mutex; /* An SRWLOCK, without the macros of windows.h. */
#define OS_MUTEX_INIT NULL
typedef _Atomic bool os_event;
#else
#include <pthread.h>
typedef pthread_mutex_t os_mutex;
#define OS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#ifdef __APPLE__ /* Which has no unnamed semaphores. */
typedef struct {
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  bool is_set;
} os_event;
#else
#include <semaphore.h>
typedef sem_t os_event;
#endif
#endif

void os_lock(os_mutex *mutex);
void os_unlock(os_mutex *mutex);

/* An event is set once, for one waiter, who may free it as soon as os_event_wait returns. */
void os_event_init(os_event *event);
void os_event_set(os_event *event);
void os_event_wait(os_event *event);

/* A monotonic clock. */
int64_t os_nanoseconds(void);
void os_sleep_microseconds(int count);
_Noreturn void os_sleep_for_ever(void);

/* Returns false if the system has no room for another thread. */
bool os_start_thread(void (*function)(void), size_t stack_bytes);

/* Returns the lowest address of this thread's stack. It may be slow. */
uintptr_t os_stack_limit(void);

/* Returns zeroed pages, which the caller owns until it unmaps them, or NULL. */
void *os_map_pages(size_t bytes);
/* Returns their memory to the system, and keeps their addresses. Any use of them then faults. */
void os_revoke_pages(void *start, size_t bytes);
void os_unmap_pages(void *start, size_t bytes);

/* Has an abort, and if asked a fault, append its thread's native frames to a file, and then go on
 * as it would have. Does nothing on Windows. */
void os_log_native_frames(const char *path, bool of_faults);

/* Loads libpython so that extension modules find it. Returns why it could not, or NULL. */
const char *os_load_python(const char *path);

/* Returns a function or variable of the Python in this process, or NULL. */
void *os_python_symbol(const char *name);

/* Keeps this library loaded until the process ends. */
void os_pin_library(void);

/* Removes an environment variable. Returns its value, which the caller owns, or NULL. */
char *os_take_variable(const char *name);

/* Calls `function`, and then puts back the handler that Ctrl-C had. */
void os_keep_interrupt_handler(void (*function)(void));

/* Has each forked child call `function`. */
void os_after_fork(void (*function)(void));

/* Keeps `exit` from running static destructors beside other threads, if `is_needed` says so then.
 * Returns false where that cannot be done. */
bool os_protect_exit(bool (*is_needed)(void));

#endif
