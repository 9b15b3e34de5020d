/* The native methods of the package org.ndbridge.host, and what ending the process needs. */
#ifndef NDBRIDGE_HOST_H
#define NDBRIDGE_HOST_H

#include <jni.h>
#include <jvmti.h>
#include <stdbool.h>

/* call.c */
jlong JNICALL host_new_channel(JNIEnv *env, jclass host);
jint JNICALL host_call(JNIEnv *env, jclass host, jlong address, jlong caller, jint stack_bytes);
jobject JNICALL host_resize(JNIEnv *env, jclass host, jlong address, jint capacity);
void JNICALL releases_enqueue(JNIEnv *env, jclass releases, jlong handle);

/* gil.c */
jlong JNICALL host_release_gil(JNIEnv *env, jclass host);
void JNICALL host_restore_gil(JNIEnv *env, jclass host, jlong state);
jboolean JNICALL releases_apply_if_idle(JNIEnv *env, jclass releases);
void JNICALL unpin_thread(jvmtiEnv *jvmti, JNIEnv *env, jthread thread);
void note_fork(void);
void refuse_calls(void);
bool calls_finish_within(int milliseconds);

/* python.c */
extern bool python_is_embedded;
jstring JNICALL host_start_python(JNIEnv *env, jclass host, jbyteArray library,
                                  jbyteArray executable, jbyteArray script);

#endif
