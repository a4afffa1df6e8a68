#ifndef DMDError_h
#define DMDError_h

#include "dmd/context.h"

#include <cstdio>
#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

namespace dmd {

// A fault that a filter catches and reports once.
class Error : public std::runtime_error {
public:
  Error(dmd_status status, const std::string& message) : std::runtime_error(message), status(status) {}
  dmd_status status;
};

// Joins words and numbers into a message.
template <typename... Parts> std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.precision(10);
  (stream << ... << parts);
  return stream.str();
}

template <typename... Parts> [[noreturn]] void fail(dmd_status status, const Parts&... parts) {
  throw Error(status, text(parts...));
}

// Turns a failed call of the core into an Error.
inline void check(const dmd_context& context, dmd_status status) {
  if (status != DMD_OK) {
    throw Error(status, context.message);
  }
}

// Collective. Runs work that does not communicate; if it throws on any rank, every rank throws the same
// Error.
template <typename Work> void agree(dmd_context& context, const Work& work) {
  dmd_status status = DMD_OK;
  try {
    work();
  } catch (const Error& error) {
    status = error.status;
    std::snprintf(context.message, sizeof context.message, "%s", error.what());
  } catch (const std::bad_alloc&) {
    status = DMD_NO_MEMORY;
    std::snprintf(context.message, sizeof context.message, "Out of memory.");
  }
  check(context, dmd_context_agree(&context, status));
}

} // namespace dmd

#endif
