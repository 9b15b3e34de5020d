/* Starts CPython inside a running JVM, on a thread of its own that never ends. */
#include <stdlib.h>

#include "host.h"
#include "os.h"
#include "python_api.h"

enum { MAIN_STACK_BYTES = 16 << 20 };

/* Where the bootstrap script leaves its traceback. */
static const char FAILURE_VARIABLE[] = "NDBRIDGE_START_FAILURE";

bool python_is_embedded;

static char *program, *bootstrap, *failure;
static JavaVM *vm;
static os_event started;

static void initialize_python(void) {
  wchar_t *(*decode)(const char *, size_t *) = os_python_symbol("Py_DecodeLocale");
  void (*set_program_name)(const wchar_t *) = os_python_symbol("Py_SetProgramName");
  void (*set_executable)(const wchar_t *) = os_python_symbol("_Py_SetProgramFullPath");
  void (*initialize)(int) = os_python_symbol("Py_InitializeEx");
  int (*run)(const char *) = os_python_symbol("PyRun_SimpleString");
  int *utf8_mode = os_python_symbol("Py_UTF8Mode");

  if (utf8_mode != NULL) *utf8_mode = 1;
  /* Python finds its virtual environment from this. 3.10 on Windows ignores the program's name. */
  const wchar_t *path = decode(program, NULL);
  set_program_name(path);
  if (set_executable != NULL) set_executable(path);
  free(os_take_variable(FAILURE_VARIABLE));
  initialize(0);
  run(bootstrap);
  failure = os_take_variable(FAILURE_VARIABLE);
}

static void python_main(void) {
  /* Importing `signal` takes SIGINT if nobody has it, as under -Xrs. */
  os_keep_interrupt_handler(initialize_python);
  py.PyEval_SaveThread();
  (*vm)->DetachCurrentThread(vm); /* An exiting JVM would wait 300 ms for it. */
  os_event_set(&started);
  os_sleep_for_ever();
}

/* Returns the bytes as a C string, which the caller owns. */
static char *c_string(JNIEnv *env, jbyteArray bytes) {
  jsize length = (*env)->GetArrayLength(env, bytes);
  char *text = calloc(length + 1, 1);
  if (text == NULL) abort();
  (*env)->GetByteArrayRegion(env, bytes, 0, length, (jbyte *)text);
  return text;
}

/* Returns why Python could not start, or NULL. */
static const char *start(JNIEnv *env, jbyteArray library, jbyteArray executable, jbyteArray script) {
  find_python();
  if (py.Py_IsInitialized != NULL && py.Py_IsInitialized()) {
    return "this process already has a Python: call ndbridge.start_jvm() from it first";
  }
  char *path = c_string(env, library);
  const char *load_error = os_load_python(path);
  free(path);
  if (load_error != NULL) return load_error;
  find_python();
  (*env)->GetJavaVM(env, &vm);
  program = c_string(env, executable);
  bootstrap = c_string(env, script);

  os_event_init(&started);
  if (!os_start_thread(python_main, MAIN_STACK_BYTES)) return "no thread could be created";
  python_is_embedded = true;
  os_event_wait(&started);
  return failure;
}

jstring JNICALL host_start_python(JNIEnv *env, jclass host, jbyteArray library,
                                  jbyteArray executable, jbyteArray script) {
  const char *reason = python_is_embedded ? failure : start(env, library, executable, script);
  return reason == NULL ? NULL : (*env)->NewStringUTF(env, reason);
}
