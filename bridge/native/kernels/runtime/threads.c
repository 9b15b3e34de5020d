/* The helpers: threads that join one caller's work at a time. They start when first needed.
 *
 * The caller works too, and takes over what a helper has not begun. So a helper that gets no core
 * costs nothing, and a caller that finds the helpers taken simply works alone. */
#include <fenv.h>
#include <stdatomic.h>

#include "os.h"
#include "runtime.h"

#ifdef _WIN32
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define yield_core SwitchToThread
#else
#include <sched.h>
#define yield_core sched_yield
#endif

enum {
  STACK_BYTES = 512 << 10,
  COST_OF_A_THREAD = 24 << 10, /* Less work than this is done before another core has the data. */
  RANGES_OF_A_SHARE = 8,
  /* Waking a thread takes longer than Python does between two kernels. */
  WAKEFUL_NANOSECONDS = 300000,
};

enum { IDLE, ASLEEP, INVITED, WORKING };

/* Helper i is number i + 1 in a job, whose caller is number 0. */
static struct helper {
  _Alignas(128) atomic_int state;
  os_event alarm;
  float *scratch;
} helpers[MAX_THREADS - 1];

/* Each thread begins with a share of its own, so that the next kernel finds it in the same cache. */
static struct {
  task *run;
  const void *context;
  int64_t step;
  int threads;
  struct share {
    _Alignas(128) _Atomic int64_t next;
    int64_t end;
  } shares[MAX_THREADS];
} job;

static atomic_bool is_taken; /* Guards `job` and `started`. */
static int started;
static atomic_int thread_count = 1, callers, numbered;

static void work_on_job(int number, float *scratch) {
  for (int i = 0; i < job.threads; i++) {
    struct share *share = &job.shares[(number + i) % job.threads];
    for (int64_t begin; (begin = atomic_fetch_add(&share->next, job.step)) < share->end;) {
      job.run(job.context, begin, least(begin + job.step, share->end), scratch);
    }
  }
}

static bool changes(atomic_int *state, int from, int to) {
  return atomic_compare_exchange_strong(state, &from, to);
}

/* Tells whether a state ended soon. An idle helper leaves its core to any thread that wants it. A
 * caller does not, since it would not get the core back for milliseconds. */
static bool ends_soon(atomic_int *state, int value) {
  for (int64_t start = os_nanoseconds(); os_nanoseconds() - start < WAKEFUL_NANOSECONDS;) {
    for (int look = 0; look < 2000; look++) {
      if (atomic_load(state) != value) return true;
    }
    if (value == IDLE) yield_core();
  }
  return false;
}

static void help(void) {
  int index = numbered++;
  struct helper *self = &helpers[index];
  fesetenv(FE_DFL_ENV); /* A thread inherits its maker's, which may flush small numbers to zero. */
  for (;;) {
    if (!ends_soon(&self->state, IDLE)) {
      os_event_init(&self->alarm);
      if (changes(&self->state, IDLE, ASLEEP)) os_event_wait(&self->alarm);
    }
    if (changes(&self->state, INVITED, WORKING)) {
      work_on_job(index + 1, self->scratch);
      self->state = IDLE;
    }
  }
}

/* Returns how many of the wanted helpers there are. Each keeps its scratch memory for good. */
static int start_helpers(int wanted) {
  for (; started < wanted; started++) {
    struct helper *helper = &helpers[started];
    if (helper->scratch == NULL) {
      helper->scratch = aligned(malloc(SCRATCH_FLOATS * sizeof(float) + ALIGNMENT));
    }
    helper->state = IDLE;
    if (helper->scratch == NULL || !os_start_thread(help, STACK_BYTES)) return started;
  }
  return wanted;
}

static void share_out(int threads, int64_t count) {
  job.threads = threads;
  job.step = divided_up(count, threads * RANGES_OF_A_SHARE);
  for (int i = 0; i < threads; i++) {
    job.shares[i].next = count * i / threads;
    job.shares[i].end = count * (i + 1) / threads;
  }
  for (struct helper *helper = helpers; helper < helpers + threads - 1; helper++) {
    if (atomic_exchange(&helper->state, INVITED) == ASLEEP) os_event_set(&helper->alarm);
  }
}

static void dismiss_helpers(void) {
  for (struct helper *helper = helpers; helper < helpers + job.threads - 1; helper++) {
    if (changes(&helper->state, INVITED, IDLE)) continue;
    while (!ends_soon(&helper->state, WORKING)) os_sleep_microseconds(20);
  }
}

int threads_for(double cost) {
  int count = thread_count;
  return cost >= (double)count * COST_OF_A_THREAD ? count : (int)most(1, cost / COST_OF_A_THREAD);
}

void parallel(struct workspace *work, int64_t count, int64_t cost, task *run, const void *context) {
  int64_t threads = least(count, threads_for((double)count * cost));
  if (threads <= 1) {
    if (count > 0) run(context, 0, count, work->scratch);
    return;
  }
  threads = least(threads, thread_count - callers++); /* Each other caller has a core in use. */
  if (threads > 1 && !atomic_exchange(&is_taken, true)) {
    job.run = run, job.context = context;
    share_out(1 + start_helpers((int)threads - 1), count);
    work_on_job(0, work->scratch);
    dismiss_helpers();
    is_taken = false;
  } else {
    run(context, 0, count, work->scratch);
  }
  callers--;
}

/* A forked child has only the thread that forked, which was in no kernel. */
static void forget_helpers(void) {
  started = numbered = callers = 0;
  is_taken = false;
}

void threads_init(void) { os_after_fork(forget_helpers); }

void threads_set_count(int count) { thread_count = count; }
