/* Java threads entering Python: in the order in which they came, and not once the process ends. */
#include <stdatomic.h>

#include "engine.h"
#include "host.h"
#include "os.h"

enum { WATCH_NANOSECONDS = 4000, TURN_MICROSECONDS = 100, CALLS_FOR_EACH_CLOCK = 16 };

bool is_forked;

static atomic_int calls_in_flight;
static atomic_bool refusing;

/* A count of the calls made, which needs only to change. */
static atomic_uint calls;

/* The caller whose turn it is. It takes the GIL without queueing. */
static _Atomic int64_t current_caller;

/* Python makes a thread state for each call from a foreign thread, which costs ten times the call
 * and wipes threading.local. One unmatched PyGILState_Ensure pins it until the thread ends. */
static _Thread_local void *pinned_state;

/* Threads that wait for the GIL poll it, get it in no order, and leave its holder no processor. So
 * only the head of this queue waits for the GIL, and the rest sleep. */
struct waiter {
  struct waiter *next;
  os_event is_head;
};
static os_mutex queue_lock = OS_MUTEX_INIT;
static struct waiter *queue_tail;

/* When the head should long have taken over, or 0 if nobody waits. A system may wake the head on the
 * busy thread's own processor, and leave it there for milliseconds. That thread then steps aside. */
static _Atomic int64_t overdue_at;

static void note_new_head(void) { overdue_at = os_nanoseconds() + 2000 * TURN_MICROSECONDS; }

static bool is_head_overdue(void) {
  int64_t limit = overdue_at;
  return limit != 0 && calls % CALLS_FOR_EACH_CLOCK == 0 && os_nanoseconds() > limit;
}

static void join_queue(struct waiter *self) {
  self->next = NULL;
  os_lock(&queue_lock);
  struct waiter *ahead = queue_tail;
  queue_tail = self;
  if (ahead != NULL) {
    os_event_init(&self->is_head);
    ahead->next = self;
  } else {
    note_new_head();
  }
  os_unlock(&queue_lock);
  if (ahead != NULL) os_event_wait(&self->is_head);
}

static void leave_queue(struct waiter *self) {
  os_lock(&queue_lock);
  struct waiter *behind = self->next;
  if (behind == NULL) {
    queue_tail = NULL;
    overdue_at = 0;
  } else {
    note_new_head();
  }
  os_unlock(&queue_lock);
  if (behind != NULL) os_event_set(&behind->is_head);
}

/* Handing the GIL to another thread costs several small calls, and two busy threads would do it
 * after each. So a thread that finds another making call after call gives it a short turn before
 * it takes over. Beside a thread that is idle or in a long op, it waits only WATCH. */
static void let_turn_end(void) {
  unsigned seen = calls;
  for (int64_t end = os_nanoseconds() + WATCH_NANOSECONDS; os_nanoseconds() < end;) continue;
  if (calls != seen) os_sleep_microseconds(TURN_MICROSECONDS);
}

/* Counts this thread in, unless the JVM or the interpreter is going away. */
static bool enter(void) {
  calls_in_flight++;
  if (!refusing && py.Py_IsInitialized()) return true;
  calls_in_flight--;
  return false;
}

static int ensure_pinned(void) {
  bool is_new = pinned_state == NULL && py.PyGILState_GetThisThreadState() == NULL;
  int state = py.PyGILState_Ensure();
  if (is_new) {
    py.PyGILState_Ensure();
    pinned_state = py.PyGILState_GetThisThreadState();
  }
  return state;
}

/* JPype keeps the GIL while it initializes a class, or calls toString and the like.
 * PyGILState_Check would say yes to every thread once the process has had a subinterpreter. */
bool gil_is_held(void) {
  if (!py.Py_IsInitialized()) return false;
  void *running = py.PyThreadState_GetUnchecked();
  return running != NULL && running == py.PyGILState_GetThisThreadState();
}

int gil_take(int64_t caller) {
  /* Only a daemon thread can arrive so late. It stops here, as the JVM is about to stop it. */
  if (!enter()) os_sleep_for_ever();
  struct waiter self;
  /* A thread that has the GIL must not queue: the head is waiting for it. */
  bool queues = (current_caller != caller || is_head_overdue()) && !gil_is_held();
  if (queues) {
    join_queue(&self);
    let_turn_end();
    current_caller = caller;
  }
  int state = ensure_pinned();
  atomic_store_explicit(&calls, atomic_load_explicit(&calls, memory_order_relaxed) + 1,
                        memory_order_relaxed);
  if (queues) leave_queue(&self);
  return state;
}

void gil_give_back(int state) {
  py.PyGILState_Release(state);
  calls_in_flight--;
}

jlong JNICALL host_release_gil(JNIEnv *env, jclass host) {
  return gil_is_held() ? (jlong)(intptr_t)py.PyEval_SaveThread() : 0;
}

void JNICALL host_restore_gil(JNIEnv *env, jclass host, jlong state) {
  if (state != 0) py.PyEval_RestoreThread((void *)(intptr_t)state);
}

/* Only the thread of Releases.java calls this. */
jboolean JNICALL releases_apply_if_idle(JNIEnv *env, jclass releases) {
  static unsigned seen;
  bool was_busy = calls != seen;
  seen = calls;
  bool waiting = handle_releases_wait();
  if (was_busy || (!waiting && calls_in_flight > 0) || !enter()) return was_busy;
  int state = ensure_pinned();
  handle_apply_releases();
  allocator_trim();
  gil_give_back(state);
  return waiting;
}

void JNICALL unpin_thread(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
  if (pinned_state == NULL || !enter()) return;
  py.PyEval_RestoreThread(pinned_state);
  py.PyGILState_Release(PyGILState_UNLOCKED);
  pinned_state = NULL;
  calls_in_flight--;
}

void note_fork(void) { is_forked = true; }

void refuse_calls(void) { refusing = true; }

bool calls_finish_within(int milliseconds) {
  for (; calls_in_flight > 0 && milliseconds > 0; milliseconds--) os_sleep_microseconds(1000);
  return calls_in_flight == 0;
}
