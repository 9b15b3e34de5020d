/* What depends on the operating system. One file implements it for each. */
#ifndef NDBRIDGE_OS_H
#define NDBRIDGE_OS_H

#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdint.h>

typedef pthread_mutex_t os_mutex;
#define OS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
void os_lock(os_mutex *mutex);
void os_unlock(os_mutex *mutex);

/* Is set once, for one waiter, who may free it as soon as os_event_wait returns. */
typedef sem_t os_event;
void os_event_init(os_event *event);
void os_event_set(os_event *event);
void os_event_wait(os_event *event);

/* A monotonic clock. */
int64_t os_nanoseconds(void);
void os_sleep_microseconds(int count);
_Noreturn void os_sleep_for_ever(void);

/* Returns the lowest address of this thread's stack. It may be slow. */
uintptr_t os_stack_limit(void);

/* Returns a function or variable of the Python in this process, or NULL. */
void *os_python_symbol(const char *name);

#endif
