/* Windows 10 and later. */
#include <windows.h> /* Before the other headers of Windows. */

#include <process.h>
#include <psapi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "os.h"

enum { MAX_MODULES = 4096, MAX_TEXT = 32768 };

void os_lock(os_mutex *mutex) { AcquireSRWLockExclusive((SRWLOCK *)mutex); }

void os_unlock(os_mutex *mutex) { ReleaseSRWLockExclusive((SRWLOCK *)mutex); }

void os_event_init(os_event *event) { *event = false; }

void os_event_set(os_event *event) {
  *event = true;
  WakeByAddressSingle((void *)event); /* Only a key: the memory may be gone by now. */
}

void os_event_wait(os_event *event) {
  while (!*event) WaitOnAddress((void *)event, &(bool){false}, sizeof *event, INFINITE);
}

int64_t os_nanoseconds(void) {
  LARGE_INTEGER ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  int64_t seconds = ticks.QuadPart / rate.QuadPart, rest = ticks.QuadPart % rate.QuadPart;
  return seconds * 1000000000 + rest * 1000000000 / rate.QuadPart;
}

/* Sleep waits for the next tick of the system's clock, which can be 16 ms away. */
void os_sleep_microseconds(int count) {
  HANDLE timer =
      CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS);
  if (timer == NULL) { /* Before Windows 10 version 1803. */
    Sleep(count / 1000);
    return;
  }
  LARGE_INTEGER from_now = {.QuadPart = -10LL * count};
  if (SetWaitableTimer(timer, &from_now, 0, NULL, NULL, FALSE)) WaitForSingleObject(timer, INFINITE);
  CloseHandle(timer);
}

void os_sleep_for_ever(void) {
  for (;;) Sleep(INFINITE);
}

static unsigned __stdcall run_thread(void *function) {
  ((void (*)(void))function)();
  return 0;
}

bool os_start_thread(void (*function)(void), size_t stack_bytes) {
  uintptr_t thread = _beginthreadex(NULL, (unsigned)stack_bytes, run_thread, (void *)function,
                                    STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  return thread != 0 && CloseHandle((HANDLE)thread);
}

uintptr_t os_stack_limit(void) {
  ULONG_PTR lowest, highest;
  GetCurrentThreadStackLimits(&lowest, &highest);
  return lowest;
}

void *os_map_pages(size_t bytes) {
  return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void os_revoke_pages(void *start, size_t bytes) { VirtualFree(start, 0, MEM_DECOMMIT); }

void os_unmap_pages(void *start, size_t bytes) { VirtualFree(start, 0, MEM_RELEASE); }

void os_log_native_frames(const char *path, bool of_faults) {}

const char *os_load_python(const char *path) {
  static wchar_t wide[MAX_TEXT];
  static char reason[64];
  MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, MAX_TEXT);
  /* The libraries that it needs lie beside it, and not beside java.exe. */
  if (LoadLibraryExW(wide, NULL, LOAD_WITH_ALTERED_SEARCH_PATH)) return NULL;
  snprintf(reason, sizeof reason, "its DLL does not load (Windows error %lu)", GetLastError());
  return reason;
}

/* The DLL's name holds Python's version. python3.dll will not do, as it has only the stable ABI. */
static HMODULE find_python_dll(void) {
  HMODULE modules[MAX_MODULES];
  DWORD bytes;
  if (!EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &bytes)) return NULL;
  for (size_t i = 0; i < MAX_MODULES && i < bytes / sizeof *modules; i++) {
    if (GetProcAddress(modules[i], "PyContext_Enter") != NULL) return modules[i];
  }
  return NULL;
}

void *os_python_symbol(const char *name) {
  static HMODULE python;
  if (python == NULL) python = find_python_dll();
  return python == NULL ? NULL : (void *)GetProcAddress(python, name);
}

void os_pin_library(void) {
  HMODULE self;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     (LPCWSTR)os_pin_library, &self);
}

char *os_take_variable(const char *name) {
  wchar_t wide_name[MAX_PATH];
  MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, MAX_PATH);
  const wchar_t *value = _wgetenv(wide_name);
  if (value == NULL) return NULL;
  int size = WideCharToMultiByte(CP_UTF8, 0, value, -1, NULL, 0, NULL, NULL);
  char *copy = malloc(size);
  if (copy != NULL) WideCharToMultiByte(CP_UTF8, 0, value, -1, copy, size, NULL, NULL);
  _wputenv_s(wide_name, L"");
  return copy;
}

void os_keep_interrupt_handler(void (*function)(void)) {
  void (*handler)(int) = signal(SIGINT, SIG_GET);
  function();
  signal(SIGINT, handler);
}

void os_after_fork(void (*function)(void)) {}

/* Windows ends every other thread before it runs the destructors of a DLL. */
bool os_protect_exit(bool (*is_needed)(void)) { return true; }
