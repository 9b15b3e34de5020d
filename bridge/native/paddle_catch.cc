// Calls into Paddle from a thread that has let go of the GIL. Paddle reports errors with C++
// exceptions, and one that nothing catches aborts the process.
//
// This file includes no C++ header and links no C++ library. Whichever compiler builds it, it must
// catch with the runtime that Paddle throws with, so it finds that one as it is loaded.

#include <stdio.h>

namespace std {
// As the Itanium C++ ABI lays it out.
class exception {
 public:
  virtual ~exception() noexcept;
  virtual const char *what() const noexcept;
};
}  // namespace std

// Returns what `method(object)` does. If that throws, returns false and fills in `message`.
extern "C" __attribute__((visibility("default"))) bool ndbridge_call_catching(
    bool (*method)(void *), void *object, char *message, size_t capacity) {
  try {
    return method(object);
  } catch (const std::exception &error) {
    snprintf(message, capacity, "%s", error.what());
  } catch (...) {
    snprintf(message, capacity, "an unknown C++ exception");
  }
  return false;
}
