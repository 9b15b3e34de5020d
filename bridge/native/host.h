/* The native methods of org.ndbridge.host.Host: what only JNI can do. No engine logic is here. */
#ifndef NDBRIDGE_HOST_H
#define NDBRIDGE_HOST_H

#include <jni.h>
#include <jvmti.h>
#include <stdbool.h>

/* call.c: Java threads entering Python. */
jlong JNICALL host_call(JNIEnv *env, jclass host, jlong function);
void JNICALL unpin_thread(jvmtiEnv *jvmti, JNIEnv *env, jthread thread);
void note_fork(void);
void refuse_calls(void);
bool calls_finish_within(int milliseconds);

/* python.c: finding the interpreter, or starting one. Each name is CPython's, and all but
 * PyGILState_Check are in its stable ABI. They are looked up at run time, so one build serves every
 * Python version. */
struct python_api {
  int (*Py_IsInitialized)(void);
  void (*Py_DecRef)(void *);
  int (*PyGILState_Check)(void);
  int (*PyGILState_Ensure)(void);
  void (*PyGILState_Release)(int);
  void *(*PyGILState_GetThisThreadState)(void);
  void *(*PyEval_SaveThread)(void);
  void (*PyEval_RestoreThread)(void *);
  void *(*PyObject_CallNoArgs)(void *);
  long long (*PyLong_AsLongLong)(void *);
  void (*PyErr_Fetch)(void **, void **, void **);
  void (*PyErr_Restore)(void *, void *, void *);
};
extern struct python_api py;
extern bool python_is_embedded;
void find_python(void);
jstring JNICALL host_start_python(JNIEnv *env, jclass host, jbyteArray library,
                                  jbyteArray executable, jbyteArray script);

#endif
