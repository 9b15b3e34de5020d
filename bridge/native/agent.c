/* The library as the test kit's agent, in a process that need not use the engine. */
#include <stdio.h>
#include <stdlib.h>

#include "os.h"
#include "watch.h"

/* The JVM logs the native frames of every fault, but not those of an abort. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
  const char *path = getenv("NDBRIDGE_FRAMES");
  if (path != NULL) os_log_native_frames(path, false);
  if (guard_from_the_start(vm)) return JNI_OK;
  fputs("This JVM does not let ndbridge guard its direct buffers.\n", stderr);
  return JNI_ERR;
}

/* For the pytest plugin, whose process may have no JVM to write a log. */
JNIEXPORT void ndbridge_log_native_frames(const char *path) { os_log_native_frames(path, true); }
