// The C functions that bridge.py calls. Each returns null, or an error message
// that lasts until the next call.

#ifndef DSPK_BENCH_BRIDGE_H
#define DSPK_BENCH_BRIDGE_H

#include <chrono>
#include <exception>
#include <string>

#define DSPK_BENCH_FUNCTION                                                    \
  extern "C" __attribute__((visibility("default"))) const char *

namespace dspk::bench {

template <typename Body>
const char *catchErrors(Body body) {
  static std::string message;
  try {
    body();
    return nullptr;
  } catch (const std::exception &error) {
    message = error.what();
    return message.c_str();
  }
}

template <typename Work>
double wallSeconds(Work work) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

} // namespace dspk::bench

#endif // DSPK_BENCH_BRIDGE_H
