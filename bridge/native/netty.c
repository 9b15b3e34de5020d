/* Notices that Netty has begun to pool memory, in any class loader and under any shaded name. */
#include <stdatomic.h>
#include <string.h>

#include "watch.h"

static atomic_bool has_pool;

void JNICALL note_class(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jclass class) {
  char *name;
  if (has_pool || (*jvmti)->GetClassSignature(jvmti, class, &name, NULL) != JVMTI_ERROR_NONE) return;
  if (strstr(name, "/buffer/PoolChunk;") || strstr(name, "/AdaptivePoolingAllocator$Chunk;")) {
    jint status = 0;
    (*jvmti)->GetClassStatus(jvmti, class, &status);
    if (status & JVMTI_CLASS_STATUS_PREPARED) has_pool = true;
  }
  (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
}

void note_loaded_classes(jvmtiEnv *jvmti, JNIEnv *env) {
  jint count;
  jclass *classes;
  if ((*jvmti)->GetLoadedClasses(jvmti, &count, &classes) != JVMTI_ERROR_NONE) return;
  (*env)->EnsureLocalCapacity(env, count); /* Only so that -Xcheck:jni does not warn. */
  for (jint i = 0; i < count; i++) {
    note_class(jvmti, env, NULL, classes[i]);
    (*env)->DeleteLocalRef(env, classes[i]);
  }
  (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
}

jboolean JNICALL host_has_netty_pool(JNIEnv *env, jclass host) { return has_pool; }
