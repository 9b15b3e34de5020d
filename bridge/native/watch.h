/* What watches the JVM through JVMTI, apart from the call path. */
#ifndef NDBRIDGE_WATCH_H
#define NDBRIDGE_WATCH_H

#include <jni.h>
#include <jvmti.h>
#include <stdbool.h>

/* netty.c */
void JNICALL note_class(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jclass class);
void note_loaded_classes(jvmtiEnv *jvmti, JNIEnv *env);
jboolean JNICALL host_has_netty_pool(JNIEnv *env, jclass host);

/* guard.c. Both do nothing outside guard mode, and return false if this JVM does not allow it. */
bool guard_from_the_start(JavaVM *vm);
bool guard_from_now(JavaVM *vm, JNIEnv *env);

#endif
