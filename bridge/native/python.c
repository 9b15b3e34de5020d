/* Starts CPython inside a running JVM, on a thread of its own that never ends. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

#include "host.h"
#include "python_api.h"

enum { MAIN_STACK_BYTES = 16 << 20 };

bool python_is_embedded;

static char *program, *bootstrap;
static JavaVM *vm;
static sem_t started;

static void *python_main(void *library) {
  wchar_t *(*decode)(const char *, size_t *) = dlsym(library, "Py_DecodeLocale");
  void (*set_program_name)(const wchar_t *) = dlsym(library, "Py_SetProgramName");
  void (*initialize)(int) = dlsym(library, "Py_InitializeEx");
  int (*run)(const char *) = dlsym(library, "PyRun_SimpleString");
  int *utf8_mode = dlsym(library, "Py_UTF8Mode");

  /* Importing `signal` takes SIGINT if nobody has it, as under -Xrs. */
  struct sigaction interrupt;
  sigaction(SIGINT, NULL, &interrupt);
  if (utf8_mode != NULL) *utf8_mode = 1;
  set_program_name(decode(program, NULL)); /* From which Python finds its virtual environment. */
  initialize(0);
  run(bootstrap);
  sigaction(SIGINT, &interrupt, NULL);

  py.PyEval_SaveThread();
  (*vm)->DetachCurrentThread(vm); /* An exiting JVM would wait 300 ms for it. */
  sem_post(&started);
  for (;;) pause();
  return NULL;
}

/* Returns the bytes as a C string, which the caller owns. */
static char *c_string(JNIEnv *env, jbyteArray bytes) {
  jsize length = (*env)->GetArrayLength(env, bytes);
  char *text = calloc(length + 1, 1);
  if (text == NULL) abort();
  (*env)->GetByteArrayRegion(env, bytes, 0, length, (jbyte *)text);
  return text;
}

static jstring start_failure(JNIEnv *env) {
  const char *reason = getenv("NDBRIDGE_START_FAILURE");
  return reason == NULL ? NULL : (*env)->NewStringUTF(env, reason);
}

jstring JNICALL host_start_python(JNIEnv *env, jclass host, jbyteArray library,
                                  jbyteArray executable, jbyteArray script) {
  if (python_is_embedded) return start_failure(env);
  find_python();
  if (py.Py_IsInitialized != NULL && py.Py_IsInitialized()) {
    return (*env)->NewStringUTF(
        env, "this process already has a Python: call ndbridge.start_jvm() from it first");
  }
  char *path = c_string(env, library);
  void *handle = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* Extension modules need its symbols. */
  free(path);
  if (handle == NULL) return (*env)->NewStringUTF(env, dlerror());
  find_python();
  (*env)->GetJavaVM(env, &vm);
  program = c_string(env, executable);
  bootstrap = c_string(env, script);

  unsetenv("NDBRIDGE_START_FAILURE");
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, MAIN_STACK_BYTES);
  sem_init(&started, 0, 0);
  int failed = pthread_create(&thread, &attributes, python_main, handle);
  pthread_attr_destroy(&attributes);
  if (failed) return (*env)->NewStringUTF(env, "no thread could be created");
  python_is_embedded = true;
  while (sem_wait(&started) != 0) continue;
  return start_failure(env);
}
