// Times the library's public calls on arrays that Python supplies.

#include "bench/Bridge.h"

#include "dspk/Error.h"
#include "dspk/Signal.h"
#include "dspk/TuningCache.h"

#include <set>

namespace dspk::bench {

/// bridge.py declares these two as well.

struct Workload {
  /// [rows, columns]: complex if there are no taps, and otherwise real.
  const float *signal;
  int64_t rows, columns, axis;
  /// [window], or [filters, window] if `filters` is not 0.
  const float *taps;
  int64_t filters, window;
};

struct Description {
  const char *name, *driver, *model;
  int64_t software;
};

namespace {

/// Several times any GPU's last cache, and the same as the peers clear.
constexpr int64_t kFlushBytes = 256 << 20;

class Job {
public:
  Job(Device device, const Workload &work)
      : stream(device), start(device), stop(device) {
    auto axis = static_cast<size_t>(work.axis);
    Dims shape = {work.rows, work.columns};
    x = Array::copyOf(
        stream, View(work.signal,
                     work.taps ? ElementType::F32 : ElementType::C64, shape));
    shape[axis] -= work.window - 1;
    if (!work.taps) {
      call = [this, axis, window = work.window] {
        signal::movingPower(stream, x, window, y, {.axis = axis});
      };
    } else if (work.filters == 0) {
      taps = Array::copyOf(stream, View(work.taps, {work.window}));
      call = [this, axis] {
        signal::fir(stream, x, taps, y, {signal::Mode::Valid, axis});
      };
    } else {
      taps =
          Array::copyOf(stream, View(work.taps, {work.filters, work.window}));
      shape = {work.filters, shape[0], shape[1]};
      call = [this, axis] {
        signal::firBank(stream, x, taps, y, {signal::Mode::Valid, axis});
      };
    }
    y = Array(stream, ElementType::F32, shape);
    if (!device.isCpu())
      flush = Array(stream, ElementType::U8, {kFlushBytes});
  }

  double time() {
    if (stream.device().isCpu())
      return wallSeconds(call);
    stream.zero(flush);
    stream.signal(start);
    call();
    stream.signal(stop);
    return stop.secondsSince(start);
  }

  /// Clears the result too, so that the next check cannot see a stale one.
  void takeResult(float *result) {
    stream.copy(y, View(result, y.view().shape()));
    stream.zero(y);
    stream.synchronize();
  }

private:
  Stream stream;
  Event start, stop;
  Array x, taps, y, flush;
  std::function<void()> call;
};

} // namespace

DSPK_BENCH_FUNCTION describeDevice(const char *name, Description *out) {
  return catchErrors([&] {
    const DeviceInfo &info = Device::open(name).info();
    *out = {info.name.c_str(), info.driver.c_str(), info.model.c_str(),
            info.software};
  });
}

/// 0 threads means all.
DSPK_BENCH_FUNCTION configure(int64_t threads, bool tune) {
  return catchErrors([&] {
    setThreadLimit(threads);
    setTuningMode(tune ? TuningMode::On : TuningMode::Off);
  });
}

DSPK_BENCH_FUNCTION useCache(const char *folder) {
  return catchErrors([&] { setCacheDirectory(folder); });
}

DSPK_BENCH_FUNCTION countTunedClasses(int64_t *count) {
  return catchErrors([&] {
    std::set<std::string> classes;
    for (const TuningRecord &record : listTuningCache())
      classes.insert(record.problem);
    *count = std::ssize(classes);
  });
}

DSPK_BENCH_FUNCTION createJob(const char *device, const Workload *work,
                              void **job) {
  return catchErrors([&] { *job = new Job(Device::open(device), *work); });
}

DSPK_BENCH_FUNCTION timeJob(void *job, double *seconds) {
  return catchErrors([&] { *seconds = static_cast<Job *>(job)->time(); });
}

DSPK_BENCH_FUNCTION takeResult(void *job, float *result) {
  return catchErrors([&] { static_cast<Job *>(job)->takeResult(result); });
}

DSPK_BENCH_FUNCTION destroyJob(void *job) {
  return catchErrors([&] { delete static_cast<Job *>(job); });
}

} // namespace dspk::bench
