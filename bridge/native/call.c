/* The one way from Java into Python: call a function of no arguments, which returns an integer. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#include "host.h"

enum { CALL_INTERRUPTED = -4, CALL_AFTER_FORK = -5, GIL_WAS_UNLOCKED = 1 };

static atomic_int calls_in_flight;
static atomic_bool refusing;
static bool forked;

/* Python makes a thread state for each call from a foreign thread, which costs ten times the call
 * and wipes threading.local. One unmatched PyGILState_Ensure pins it until the thread ends. */
static _Thread_local void *pinned_state;

/* Counts this thread in, unless the JVM or the interpreter is going away. */
static bool enter(void) {
  calls_in_flight++;
  if (!refusing && py.Py_IsInitialized()) return true;
  calls_in_flight--;
  return false;
}

static void sleep_microseconds(long count) { nanosleep(&(struct timespec){0, count * 1000}, NULL); }

static long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* A count of the calls made, which needs only to change. */
static atomic_ulong calls;

/* Handing the GIL to another thread costs several small calls, and two busy threads would do it
 * after each. So a thread that finds another making call after call gives it a short turn before
 * it takes over. Beside a thread that is idle or in a long op, it waits only WATCH. */
static void let_turn_end(void) {
  enum { WATCH_NANOSECONDS = 4000, TURN_MICROSECONDS = 250 };
  unsigned long seen = calls;
  for (long end = nanoseconds() + WATCH_NANOSECONDS; nanoseconds() < end;) continue;
  if (calls != seen) sleep_microseconds(TURN_MICROSECONDS);
}

/* Threads that wait for the GIL poll it, and hundreds of them leave its holder no processor. So
 * only the next in line waits for it, and the rest sleep in a queue. A thread that has the GIL, as
 * when JPype calls toString, must not join them: the head of the queue is waiting for it. */
static int take_gil(void) {
  static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
  static _Atomic(void *) leader;
  void *self = &pinned_state;
  bool queues = leader != self && !py.PyGILState_Check();
  if (queues) {
    pthread_mutex_lock(&queue);
    let_turn_end();
    leader = self;
  }
  int state = py.PyGILState_Ensure();
  atomic_store_explicit(&calls, atomic_load_explicit(&calls, memory_order_relaxed) + 1,
                        memory_order_relaxed);
  if (queues) pthread_mutex_unlock(&queue);
  return state;
}

/* The function lets out only what a signal handler raised on Python's main thread, such as
 * KeyboardInterrupt. It waits here, under the GIL, for Java to fetch it through JPype. */
static void *interruption[3];

JNIEXPORT void ndbridge_raise_interruption(void) {
  py.PyErr_Restore(interruption[0], interruption[1], interruption[2]);
  interruption[0] = interruption[1] = interruption[2] = NULL;
}

jlong JNICALL host_call(JNIEnv *env, jclass host, jlong function) {
  if (forked) return CALL_AFTER_FORK;
  /* Only a daemon thread can arrive so late. It stops here, as the JVM is about to stop it. */
  while (!enter()) pause();
  bool is_new = pinned_state == NULL && py.PyGILState_GetThisThreadState() == NULL;
  int state = take_gil();
  if (is_new) {
    py.PyGILState_Ensure();
    pinned_state = py.PyGILState_GetThisThreadState();
  }
  jlong status = CALL_INTERRUPTED;
  void *result = py.PyObject_CallNoArgs((void *)(intptr_t)function);
  if (result == NULL) {
    py.PyErr_Fetch(&interruption[0], &interruption[1], &interruption[2]);
  } else {
    status = py.PyLong_AsLongLong(result);
    py.Py_DecRef(result);
  }
  py.PyGILState_Release(state);
  calls_in_flight--;
  return status;
}

void JNICALL unpin_thread(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
  if (pinned_state == NULL || !enter()) return;
  py.PyEval_RestoreThread(pinned_state);
  py.PyGILState_Release(GIL_WAS_UNLOCKED);
  pinned_state = NULL;
  calls_in_flight--;
}

void note_fork(void) { forked = true; }

void refuse_calls(void) { refusing = true; }

bool calls_finish_within(int milliseconds) {
  for (; calls_in_flight > 0 && milliseconds > 0; milliseconds--) sleep_microseconds(1000);
  return calls_in_flight == 0;
}
