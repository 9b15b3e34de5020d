/* Guard mode for Java's own native memory, which direct buffers and Arenas get from Unsafe. Each
 * block has pages of its own, which fault once it is freed, whichever engine reads them.
 *
 * JVMTI lets an agent choose the function that a native method is bound to. */
#include <stdlib.h>
#include <string.h>

#include "os.h"
#include "watch.h"

/* A page is at least this large. The limits are those of ndbridge.memory.guard. */
enum { PAGE = 4096, QUARANTINE_BLOCKS = 8192 };
#define QUARANTINE_BYTES ((size_t)16 << 30)
#define SEAL ((uintptr_t)0x6e64627269646765)

/* What precedes a block. The seal tells it from one that is older than guard mode. */
struct header {
  uintptr_t seal;
  size_t bytes; /* With this header. */
};

typedef jlong(JNICALL *reallocator)(JNIEnv *, jobject, jlong, jlong);
typedef void(JNICALL *deallocator)(JNIEnv *, jobject, jlong);

enum { ALLOCATE, REALLOCATE, FREE, METHOD_COUNT };
static void *originals[METHOD_COUNT];

/* A ring of freed blocks, whose addresses are not handed out again soon. */
static os_mutex lock = OS_MUTEX_INIT;
static struct pages {
  void *start;
  size_t bytes;
} quarantine[QUARANTINE_BLOCKS];
static size_t oldest, kept_count, kept_bytes;

static struct header *header_of(jlong address) {
  struct header *header = (struct header *)(intptr_t)address - 1;
  bool is_ours = (uintptr_t)header % PAGE == 0 && header->seal == (SEAL ^ (uintptr_t)header);
  return is_ours ? header : NULL;
}

/* The lock makes a caller wait until guard_from_now has learnt the JVM's own functions. */
static void *original(int method) {
  os_lock(&lock);
  void *function = originals[method];
  os_unlock(&lock);
  return function;
}

static void retire(struct pages freed) {
  os_revoke_pages(freed.start, freed.bytes);
  os_lock(&lock);
  while (kept_count == QUARANTINE_BLOCKS || (kept_count > 0 && kept_bytes > QUARANTINE_BYTES)) {
    os_unmap_pages(quarantine[oldest].start, quarantine[oldest].bytes);
    kept_bytes -= quarantine[oldest].bytes;
    oldest = (oldest + 1) % QUARANTINE_BLOCKS;
    kept_count--;
  }
  quarantine[(oldest + kept_count++) % QUARANTINE_BLOCKS] = freed;
  kept_bytes += freed.bytes;
  os_unlock(&lock);
}

static jlong JNICALL allocate(JNIEnv *env, jobject unsafe, jlong size) {
  size_t bytes = sizeof(struct header) + (size_t)size;
  struct header *header = os_map_pages(bytes);
  if (header == NULL) return 0;
  *header = (struct header){SEAL ^ (uintptr_t)header, bytes};
  return (jlong)(intptr_t)(header + 1);
}

static void JNICALL release(JNIEnv *env, jobject unsafe, jlong address) {
  struct header *header = header_of(address);
  if (header == NULL) {
    ((deallocator)original(FREE))(env, unsafe, address);
  } else {
    retire((struct pages){header, header->bytes});
  }
}

static jlong JNICALL reallocate(JNIEnv *env, jobject unsafe, jlong address, jlong size) {
  struct header *header = header_of(address);
  if (header == NULL) return ((reallocator)original(REALLOCATE))(env, unsafe, address, size);
  jlong moved = allocate(env, unsafe, size);
  if (moved == 0) return 0;
  size_t before = header->bytes - sizeof *header;
  memcpy((void *)(intptr_t)moved, header + 1, before < (size_t)size ? before : (size_t)size);
  release(env, unsafe, address);
  return moved;
}

/* Of jdk.internal.misc.Unsafe. */
static const JNINativeMethod METHODS[METHOD_COUNT] = {
    [ALLOCATE] = {"allocateMemory0", "(J)J", allocate},
    [REALLOCATE] = {"reallocateMemory0", "(JJ)J", reallocate},
    [FREE] = {"freeMemory0", "(J)V", release},
};

static void JNICALL on_bind(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jmethodID method,
                            void *function, void **chosen) {
  char *name;
  if ((*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL) != JVMTI_ERROR_NONE) return;
  for (int i = 0; i < METHOD_COUNT; i++) {
    if (originals[i] == NULL && function != METHODS[i].fnPtr && !strcmp(name, METHODS[i].name)) {
      originals[i] = function;
      *chosen = METHODS[i].fnPtr;
    }
  }
  (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
}

static bool is_wanted(void) {
  const char *value = getenv("NDBRIDGE_GUARD");
  return value != NULL && strcmp(value, "") != 0 && strcmp(value, "0") != 0;
}

static bool watch_bindings(JavaVM *vm, bool is_starting) {
  jvmtiEnv *jvmti;
  jvmtiCapabilities needs = {.can_generate_native_method_bind_events = 1,
                             .can_generate_early_vmstart = is_starting};
  jvmtiEventCallbacks callbacks = {.NativeMethodBind = on_bind};
  return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_9) == JNI_OK &&
         !(*jvmti)->AddCapabilities(jvmti, &needs) &&
         !(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) &&
         !(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_NATIVE_METHOD_BIND,
                                             NULL);
}

bool guard_from_the_start(JavaVM *vm) { return !is_wanted() || watch_bindings(vm, true); }

/* Has Unsafe bind its methods again. The JVM reports only a change, so ours are bound first. */
bool guard_from_now(JavaVM *vm, JNIEnv *env) {
  if (!is_wanted() || originals[FREE] != NULL) return true;
  jclass unsafe = (*env)->FindClass(env, "jdk/internal/misc/Unsafe");
  jmethodID bind = unsafe ? (*env)->GetStaticMethodID(env, unsafe, "registerNatives", "()V") : NULL;
  if (bind == NULL || !watch_bindings(vm, false)) return false;
  os_lock(&lock);
  if ((*env)->RegisterNatives(env, unsafe, METHODS, METHOD_COUNT) == JNI_OK) {
    (*env)->CallStaticVoidMethod(env, unsafe, bind);
  }
  os_unlock(&lock);
  return !(*env)->ExceptionCheck(env);
}
