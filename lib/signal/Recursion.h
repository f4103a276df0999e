// Running a linear recursion in parallel, over blocks of time.

#ifndef DSPK_LIB_SIGNAL_RECURSION_H
#define DSPK_LIB_SIGNAL_RECURSION_H

#include "dspk/Buffer.h"
#include "dspk/Kernel.h"
#include "dspk/Stream.h"

#include <map>
#include <optional>

namespace dspk::signal::detail {

/// States are rounded to the precision of this, which is where subnormal
/// products begin: far below any signal that the type can hold well.
inline double tinyOf(ElementType type) {
  return type == ElementType::F32 ? 0x1p-80 : 0x1p-900;
}

/// A recursion has forgotten a state of which only this share is left. More
/// would shorten its memory, and show in results that cancel an offset.
inline constexpr double kForgotten = 0x1p-60;

/// Whether filters may be kept for later calls. Their tables are then in the
/// host's memory, where any stream can read them at once.
inline bool keepsTables(Stream &stream) { return stream.device().isCpu(); }
/// The stream for a filter's uploads. The caller's may be recording, and would
/// then put off a copy within the host.
inline Stream uploaderFor(Stream &stream) {
  return keepsTables(stream) ? Stream(stream.device()) : stream;
}

/// The multiples of each channel's level to take off the input and to add to
/// the output. There may be no levels.
struct Shift {
  View levels;
  double removed = 0;
  double restored = 0;
};

/// What one kernel runs of a filter. A subclass has the kernels and the
/// arithmetic, and this cuts the signal as recursion_functions.mlir describes.
class Recursion {
public:
  struct Job {
    /// [T, C]. Both may be reversed views.
    View x, y;
    /// The states at the two ends, [N, C].
    View before, after;
    /// Only a cascade takes one.
    Shift shift;
  };

  virtual ~Recursion() = default;
  void run(Stream &stream, const Job &job);

protected:
  /// `count` blocks of `length`, and then a remainder.
  struct Cut {
    int64_t count;
    int64_t length;

    /// Into about so many blocks.
    static Cut of(const View &x, int64_t blocks);
    bool operator==(const Cut &) const = default;
  };

  /// A job whose signals are [B, L, C].
  struct Blocks : Job {
    Blocks(const Job &job, Cut cut);
    /// A state for each block.
    Array allocateEnds(Stream &stream) const;

    /// Whether to step backward through each block, whose view runs forward.
    bool backward;
  };

  /// `count` matrices, of which the first takes a state through `length` zeros,
  /// and each other through kRadix times more.
  struct Powers {
    int64_t length;
    int64_t count;
    auto operator<=>(const Powers &) const = default;
  };
  static constexpr int64_t kRadix = 4;

  /// Names the tuner's problem, and the kernels that its timings depend on.
  virtual std::string_view name() const = 0;
  virtual std::vector<Kernel> kernels() const = 0;

  virtual void findEnds(Stream &stream, const Blocks &blocks,
                        const View &ends) const = 0;
  virtual void carry(Stream &stream, const View &ends, const View &transition,
                     const View &longer, int64_t span) const;
  virtual void filter(Stream &stream, const Blocks &blocks,
                      const View &ends) const = 0;

  /// The samples after which any state is forgotten, as a multiple of 16. If
  /// those are more than `limit`, it may give nothing.
  virtual std::optional<int64_t> findMemory(int64_t limit) const = 0;
  /// As [count, N, N].
  virtual Array uploadTransitions(Stream &stream, Powers powers) const = 0;
  /// Whether carrying states by these matrices keeps their precision.
  virtual bool canCarry(Stream &, Powers) { return true; }

  const View &transitions(Stream &stream, Powers powers);

private:
  std::optional<int64_t> memoryWithin(Cut cut);
  Cut chooseCut(const Job &job);
  void runBestCut(Stream &stream, const Job &job);
  void runCut(Stream &stream, const Job &job, Cut cut);
  Array scanEnds(Stream &stream, const Blocks &blocks, Powers powers);
  void runForgetting(Stream &stream, const Blocks &blocks, int64_t memory);

  std::map<Powers, Array> keptTransitions;
  std::optional<int64_t> memory;
  /// The greatest limit that findMemory() has had.
  int64_t searched = 0;
};

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_RECURSION_H
