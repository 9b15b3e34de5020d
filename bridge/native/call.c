/* The one way from Java into Python: call a function of no arguments, which returns an integer. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "host.h"

enum { CALL_INTERRUPTED = -4, GIL_WAS_UNLOCKED = 1 };

static atomic_int calls_in_flight;
static atomic_bool refusing;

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

static int raise_again(void *saved) {
  void **error = saved;
  py.PyErr_Restore(error[0], error[1], error[2]);
  free(error);
  return -1;
}

/* The function lets out only what a signal handler raised on Python's main thread, such as
 * KeyboardInterrupt. Java cannot carry that, so it is raised again when Python next runs. */
static void defer_exception(void) {
  void **error = malloc(3 * sizeof *error);
  if (error == NULL) abort();
  py.PyErr_Fetch(&error[0], &error[1], &error[2]);
  py.Py_AddPendingCall(raise_again, error);
}

jlong JNICALL host_call(JNIEnv *env, jclass host, jlong function) {
  /* Only a daemon thread can arrive so late. It stops here, as the JVM is about to stop it. */
  while (!enter()) pause();
  if (pinned_state == NULL && py.PyGILState_GetThisThreadState() == NULL) {
    py.PyGILState_Ensure();
    pinned_state = py.PyEval_SaveThread();
  }
  int state = py.PyGILState_Ensure();
  jlong status = CALL_INTERRUPTED;
  void *result = py.PyObject_CallNoArgs((void *)(intptr_t)function);
  if (result == NULL) {
    defer_exception();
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

void refuse_calls(void) { refusing = true; }

bool calls_finish_within(int milliseconds) {
  for (; calls_in_flight > 0 && milliseconds > 0; milliseconds--) sleep_microseconds(1000);
  return calls_in_flight == 0;
}
