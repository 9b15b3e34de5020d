/* Installs the package org.ndbridge.host, stands in for libjvm so that JPype joins a running JVM,
 * and ends the process safely. */
#include <stdint.h>

#include "host.h"
#include "os.h"
#include "watch.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { DRAIN_MILLISECONDS = 5000 };

/* The class files of org.ndbridge.host. */
static const struct {
  const unsigned char *bytes;
  jsize size;
} CLASS_FILES[] = {
#include "host_classes.inc"
};

static JavaVM *the_vm;
static jvmtiEnv *jvmti;
static jclass host_class;

static jobject JNICALL host_window(JNIEnv *env, jclass host, jlong address, jint size) {
  return (*env)->NewDirectByteBuffer(env, (void *)(intptr_t)address, size);
}

static jlong JNICALL host_address(JNIEnv *env, jclass host, jobject buffer) {
  return (jlong)(intptr_t)(*env)->GetDirectBufferAddress(env, buffer);
}

/* JNI reads private fields of the JDK, which reflection does only with --add-opens. */
static jobject JNICALL host_read(JNIEnv *env, jclass host, jobject field, jobject target) {
  return (*env)->GetObjectField(env, target, (*env)->FromReflectedField(env, field));
}

static void JNICALL host_write(JNIEnv *env, jclass host, jobject field, jobject target,
                               jobject value) {
  (*env)->SetObjectField(env, target, (*env)->FromReflectedField(env, field), value);
}

static jobject JNICALL host_read_static(JNIEnv *env, jclass host, jobject field, jclass owner) {
  return (*env)->GetStaticObjectField(env, owner, (*env)->FromReflectedField(env, field));
}

/* JVMTI's AddToSystemClassLoaderSearch calls the same method, but first puts the path through the
 * system's code page, which loses letters. */
static void append_to_system_loader(JNIEnv *env, jstring jar) {
  jclass loaders = (*env)->FindClass(env, "java/lang/ClassLoader");
  jmethodID get_loader =
      (*env)->GetStaticMethodID(env, loaders, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");
  jobject loader = (*env)->CallStaticObjectMethod(env, loaders, get_loader);
  if ((*env)->ExceptionCheck(env)) return;
  jmethodID append = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, loader),
                                         "appendToClassPathForInstrumentation",
                                         "(Ljava/lang/String;)V");
  if (append != NULL) (*env)->CallVoidMethod(env, loader, append, jar);
}

/* Python calls this through ctypes, because JPype cannot start until its own jar is there. */
JNIEXPORT int ndbridge_add_to_class_path(const jchar *jar, jsize length) {
  JNIEnv *env;
  JavaVMAttachArgs thread = {.version = JNI_VERSION_9, .name = "ndbridge-python"};
  if ((*the_vm)->AttachCurrentThreadAsDaemon(the_vm, (void **)&env, &thread) != JNI_OK) return false;
  if ((*env)->PushLocalFrame(env, 4) == JNI_OK) {
    jstring path = (*env)->NewString(env, jar, length);
    if (path != NULL) append_to_system_loader(env, path);
    (*env)->PopLocalFrame(env, NULL);
  }
  bool failed = (*env)->ExceptionCheck(env);
  (*env)->ExceptionClear(env);
  return !failed;
}

/* exit() would run the static destructors of Paddle and OpenBLAS under such threads. */
static bool threads_may_be_in_python(void) { return python_is_embedded || !calls_finish_within(0); }

/* Runs after the application's shutdown hooks, which may still use the engine. */
static void JNICALL on_vm_death(jvmtiEnv *unused, JNIEnv *env) {
  jmethodID close_models = (*env)->GetStaticMethodID(env, host_class, "closeModels", "()V");
  (*env)->CallStaticVoidMethod(env, host_class, close_models);
  (*env)->ExceptionClear(env);
  refuse_calls();
  if (!python_is_embedded) calls_finish_within(DRAIN_MILLISECONDS);
  jmethodID finish = (*env)->GetStaticMethodID(env, host_class, "finish", "()V");
  (*env)->CallStaticVoidMethod(env, host_class, finish);
  if (!os_protect_exit(threads_may_be_in_python)) calls_finish_within(DRAIN_MILLISECONDS);
}

static void JNICALL releases_force_collection(JNIEnv *env, jclass releases) {
  (*jvmti)->ForceGarbageCollection(jvmti);
}

static const JNINativeMethod RELEASES_METHODS[] = {
    {"enqueue", "(J)V", releases_enqueue},
    {"applyIfIdle", "()Z", releases_apply_if_idle},
    {"forceCollection", "()V", releases_force_collection},
};

static const JNINativeMethod HOST_METHODS[] = {
    {"newChannel", "()J", host_new_channel},
    {"call", "(JJI)I", host_call},
    {"releaseGil", "()J", host_release_gil},
    {"restoreGil", "(J)V", host_restore_gil},
    {"resize", "(JI)Ljava/nio/ByteBuffer;", host_resize},
    {"window", "(JI)Ljava/nio/ByteBuffer;", host_window},
    {"address", "(Ljava/nio/ByteBuffer;)J", host_address},
    {"read", "(Ljava/lang/reflect/Field;Ljava/lang/Object;)Ljava/lang/Object;", host_read},
    {"write", "(Ljava/lang/reflect/Field;Ljava/lang/Object;Ljava/lang/Object;)V", host_write},
    {"hasNettyPool", "()Z", host_has_netty_pool},
    {"readStatic", "(Ljava/lang/reflect/Field;Ljava/lang/Class;)Ljava/lang/Object;",
     host_read_static},
    {"startPython", "([B[B[B)Ljava/lang/String;", host_start_python},
};

/* In the bootstrap loader every other loader sees the classes, and none is kept alive. */
static bool define_classes(JNIEnv *env) {
  for (size_t i = 0; i < COUNT(CLASS_FILES); i++) {
    const jbyte *bytes = (const jbyte *)CLASS_FILES[i].bytes;
    if ((*env)->DefineClass(env, NULL, NULL, bytes, CLASS_FILES[i].size) == NULL) return false;
  }
  jclass releases = (*env)->FindClass(env, "org/ndbridge/host/Releases");
  jclass host = releases == NULL ? NULL : (*env)->FindClass(env, "org/ndbridge/host/Host");
  return host != NULL && (host_class = (*env)->NewGlobalRef(env, host)) != NULL &&
         (*env)->RegisterNatives(env, host, HOST_METHODS, COUNT(HOST_METHODS)) == JNI_OK &&
         (*env)->RegisterNatives(env, releases, RELEASES_METHODS, COUNT(RELEASES_METHODS)) == JNI_OK;
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
  JNIEnv *env;
  if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_9) != JNI_OK ||
      (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK) {
    return JNI_ERR;
  }
  /* The JVM unloads a library with the class loader that loaded it, but Host outlives that. */
  os_pin_library();
  the_vm = vm;
  os_after_fork(note_fork);
  if (!define_classes(env) || !guard_from_now(vm, env)) return JNI_ERR;

  jvmtiEventCallbacks callbacks = {
      .ThreadEnd = unpin_thread, .VMDeath = on_vm_death, .ClassPrepare = note_class};
  (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
  (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_THREAD_END, NULL);
  (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
  (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
  note_loaded_classes(jvmti, env);
  return JNI_VERSION_9;
}

/* JPype has no public way to join a JVM. Given this library as its libjvm, it "creates" the one
 * that is running. */
JNIEXPORT jint JNICALL JNI_CreateJavaVM(JavaVM **vm, void **env, void *args) {
  *vm = the_vm;
  return (*the_vm)->AttachCurrentThreadAsDaemon(the_vm, env, NULL);
}

JNIEXPORT jint JNICALL JNI_GetCreatedJavaVMs(JavaVM **vms, jsize capacity, jsize *count) {
  if (capacity > 0) vms[0] = the_vm;
  if (count != NULL) *count = 1;
  return JNI_OK;
}

JNIEXPORT jint JNICALL JNI_GetDefaultJavaVMInitArgs(void *args) { return JNI_OK; }
