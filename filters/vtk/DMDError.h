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

// Turns whatever the work throws into a status and the context's message.
template <typename Work> dmd_status attempt(dmd_context& context, const Work& work) noexcept {
  const auto failure = [&](dmd_status status, const char* message) {
    std::snprintf(context.message, sizeof context.message, "%s", message);
    return status;
  };
  try {
    work();
    return DMD_OK;
  } catch (const Error& error) {
    return failure(error.status, error.what());
  } catch (const std::bad_alloc&) {
    return failure(DMD_NO_MEMORY, "Out of memory. Lower MemoryLimit or Rank, or select fewer arrays.");
  } catch (const std::exception& error) {
    return failure(DMD_BAD_INPUT, error.what());
  } catch (...) {
    return failure(DMD_BAD_INPUT, "The input failed with an exception of an unknown kind.");
  }
}

// Collective. If the work throws on any rank, every rank throws the same Error.
template <typename Work> void agree(dmd_context& context, const Work& work) {
  check(context, dmd_context_agree(&context, attempt(context, work)));
}

} // namespace dmd

#endif
