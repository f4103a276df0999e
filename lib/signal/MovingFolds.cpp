// Every signal is taken as a batch [B, T, C] whose rows of C are dense: one of
// all channels if they lie side by side, and else one for each channel. Arrays
// with a further first axis hold the parts that moving.mlir describes.

#include "lib/signal/MovingFolds.h"

#include "dspk/Plan.h"
#include "lib/signal/Samples.h"
#include "moving.dspk.h"

#include <algorithm>

namespace dspk::signal::detail {
namespace {

using dspk::detail::bytesOf;
using dspk::detail::reinterpret;

/// These are fixed by moving.mlir.
constexpr int64_t kPhases = 16;
constexpr int64_t kTileRoom = 3024;
constexpr int64_t kLongestChunk = 128;
constexpr int64_t kLongestScan = 512;
constexpr int64_t kCentreShare = 16;

/// Shorter chunks keep less for each thread, and leave more totals to fold.
constexpr int64_t kShortestChunk = 24;
/// Windows of up to so many chunks are folded without totals. More save
/// launches and a trip through memory, and cost a load an output each.
constexpr int64_t kMostPlainChunks = 3;
/// Up to so many channels are cut into phases, which costs a dozen loads an
/// output, and leaves no lane of a vector idle.
constexpr int64_t kMostPhasedChannels = 3;
/// The window that takes as long in chunks as it does directly.
constexpr int64_t kBreakEven = 8;
/// A single channel is scanned if a window fills so many vectors. Scans keep
/// memory busier than phases do, and cost more for each chunk.
constexpr int64_t kFewestScannedVectors = 20;
/// The tuner may try the direct plan on windows up to this.
constexpr int64_t kLongestDirectWindow = 48;

/// The instances of moving.mlir's templates for one kind of fold.
struct Kernels {
  /// For the tuner, whose choice of plan holds for one name.
  const char *name;
  Kernel direct, columns;
  std::optional<Kernel> rows;
  Kernel phases;
  int64_t parts;
};

const Kernels &kernelsOf(const Fold &fold) {
  using namespace kernels;
  static const Kernels kAll[] = {
      {"movingSum", movingSumDirectKernel(), movingSumColumnsKernel(),
       movingSumRowsKernel(), movingSumPhasesKernel(), 1},
      {"movingMax", movingMaxDirectKernel(), movingMaxColumnsKernel(),
       std::nullopt, movingMaxPhasesKernel(), 1},
      {"movingVar", movingVarDirectKernel(), movingVarColumnsKernel(),
       movingVarRowsKernel(), movingVarPhasesKernel(), 3}};
  return kAll[static_cast<size_t>(fold.kind)];
}

/// Launches a kernel, all of which end in the same parameters.
template <typename... Arguments>
void launch(Stream &stream, const Kernel &kernel, const Fold &fold,
            const Arguments &...arguments) {
  kernel.launch(stream, {arguments...,
                         {"alters", int64_t{fold.alters}},
                         {"roots", int64_t{fold.roots}},
                         {"scale", fold.scale}});
}

bool hasDenseRows(const View &batch) {
  size_t last = batch.rank() - 1;
  return batch.shape()[last - 1] == 1 ||
         batch.strides()[last - 1] == batch.shape()[last];
}

/// [..., T, C] as [..., T C].
View flatten(const View &batch) {
  size_t time = batch.rank() - 2;
  View first = batch.select(time + 1, 0);
  Dims shape = first.shape(), strides = first.strides();
  shape[time] *= batch.shape()[time + 1];
  strides[time] = 1;
  return reinterpret(batch, batch.type(), shape, strides);
}

/// `x` is [P, B, T, C], and so is `y` but for its lengths.
void foldDirectly(Stream &stream, const Fold &fold, const View &x,
                  int64_t window, const View &y) {
  // Dense rows make one long one, in which vectors are full.
  bool isDense = hasDenseRows(x) && hasDenseRows(y);
  View outputs = isDense ? flatten(y).insertAxis(1) : y;
  const Dims &shape = outputs.shape(), &steps = x.strides();
  View windows = reinterpret(
      x, x.type(), {x.shape()[0], window, shape[1], shape[2], shape[3]},
      {steps[0], steps[2], steps[1], steps[isDense ? 1 : 2], 1});
  launch(stream, kernelsOf(fold).direct, fold, windows, outputs);
}

/// How windows are cut: the L and M of moving.mlir.
struct Chunks {
  int64_t length = 0;
  int64_t middle = 0;
};

/// The window has at least two elements.
Chunks cutWindow(const View &x, int64_t window, int64_t longest) {
  const DeviceInfo &info = x.device().info();
  int64_t fitting =
      static_cast<int64_t>(info.fastMemoryBytes) /
      bytesOf(x.type(), int64_t{info.residentThreads} * info.vectorLanes);
  int64_t length = std::min({std::max(fitting, kShortestChunk), longest,
                             window - ceilDiv(window, kCentreShare)});
  if (window <= kMostPlainChunks * length)
    return {length};
  // The middle ends before the window's last row, which may be ragged.
  return {length, ((window - 1) / length - 1) * length};
}

void foldColumns(Stream &stream, const Fold &fold, const View &x,
                 int64_t window, const View &y);

/// The fold of the middle of each of `count` chunks of `x`, which is
/// [P, B, T, C], as [parts, B, count, C]. The whole chunks in a middle are
/// themselves a window, of totals.
class Middles {
public:
  Middles(Stream &stream, const Fold &fold, const View &x, Chunks chunks,
          int64_t count) {
    int64_t parts = kernelsOf(fold).parts, batch = x.shape()[1],
            channels = x.shape()[3], whole = chunks.middle / chunks.length;
    if (whole == 0) {
      middles = reinterpret(x, x.type(), {0, batch, 0, channels}, {0, 0, 0, 1});
      return;
    }
    // The batch goes side by side, so that its totals are one matrix.
    auto asBatch = [&](const View &matrix) {
      return splitAxis(matrix, 2, channels).transpose(1, 2);
    };
    Array totals(stream, x.type(),
                 {parts, count + whole - 1, batch * channels});
    View inner = x.slice(2, chunks.length, (count + whole) * chunks.length);
    launch(stream, kernelsOf(fold).direct, {fold.kind, fold.alters},
           splitAxis(inner, 2, chunks.length).transpose(2, 3).transpose(1, 2),
           asBatch(totals));
    storage = Array(stream, x.type(), {parts, count, batch * channels});
    if (whole <= kBreakEven)
      foldDirectly(stream, {fold.kind}, totals.view().insertAxis(1), whole,
                   storage.view().insertAxis(1));
    else
      foldColumns(stream, {fold.kind}, totals, whole, storage);
    middles = asBatch(storage);
  }
  const View &view() const { return middles; }

private:
  Array storage;
  View middles;
};

/// Both are [P, T, C].
void foldColumns(Stream &stream, const Fold &fold, const View &x,
                 int64_t window, const View &y) {
  Chunks chunks = cutWindow(x, window, kLongestChunk);
  Middles middles(stream, fold, x.insertAxis(1), chunks,
                  ceilDiv(y.shape()[1], chunks.length));
  launch(stream, kernelsOf(fold).columns, fold, x, middles.view().select(1, 0),
         y, Argument("W", window), Argument("L", chunks.length),
         Argument("M", chunks.middle));
}

/// Both are [B, T, 1]. The middles are those of the phases.
void foldRows(Stream &stream, const Kernel &rows, const Fold &fold,
              const View &x, int64_t window, const View &y) {
  Chunks chunks = cutWindow(x, window / kPhases, kLongestScan / kPhases);
  View samples = flatten(x);
  Middles middles(stream, fold, splitAxis(samples, 1, kPhases).insertAxis(0),
                  chunks, ceilDiv(y.shape()[1], kPhases * chunks.length));
  launch(stream, rows, fold, samples, middles.view(), flatten(y),
         Argument("W", window), Argument("L", kPhases * chunks.length),
         Argument("M", kPhases * chunks.middle));
}

/// Both are [B, T, C], with dense rows.
void foldPhases(Stream &stream, const Fold &fold, const View &x, int64_t window,
                const View &y) {
  int64_t channels = x.shape()[2], row = kPhases * channels;
  int64_t height = kTileRoom / kernelsOf(fold).parts / row - 1;
  Chunks chunks{1};
  bool inChunks = window / kPhases > kBreakEven;
  if (inChunks)
    chunks = cutWindow(x, window / kPhases, std::min(height, kLongestChunk));
  View samples = flatten(x);
  Middles middles(stream, fold, splitAxis(samples, 1, row).insertAxis(0),
                  chunks, ceilDiv(y.shape()[1], kPhases * chunks.length));
  height -= height % chunks.length;
  launch(stream, kernelsOf(fold).phases, fold, samples, middles.view(),
         flatten(y), Argument("C", channels), Argument("W", window),
         Argument("H", height), Argument("L", inChunks ? chunks.length : 0),
         Argument("M", chunks.middle));
}

void foldBatch(Stream &stream, const Fold &fold, const View &x, int64_t window,
               const View &y) {
  bool phased = x.shape()[2] <= kMostPhasedChannels;
  auto directly = [&](Stream &on, std::span<const View> arrays) {
    foldDirectly(on, fold, arrays[0].insertAxis(0), window,
                 arrays[1].insertAxis(0));
  };
  auto inChunks = [&](Stream &on, std::span<const View> arrays) {
    (phased ? foldPhases : foldColumns)(on, fold, arrays[0], window, arrays[1]);
  };
  if (window < (phased ? kPhases : 2))
    return directly(stream, {{x, y}});
  const Kernels &kernels = kernelsOf(fold);
  if (window > kLongestDirectWindow) {
    int64_t vectorBytes =
        bytesOf(ElementType::F32, x.device().info().vectorLanes);
    if (kernels.rows && x.shape()[2] == 1 &&
        bytesOf(x.type(), window) >= kFewestScannedVectors * vectorBytes)
      return foldRows(stream, *kernels.rows, fold, x, window, y);
    return inChunks(stream, {{x, y}});
  }
  Plan plans[] = {
      {"chunked",
       kBreakEven,
       {phased ? kernels.phases : kernels.columns},
       inChunks},
      {"direct", static_cast<double>(window), {kernels.direct}, directly}};
  runBestPlan(
      stream,
      {kernels.name, {{x, Access::In, 1}, {y, Access::Out, 1}}, {window}},
      plans);
}

/// A matrix as a real batch, if its strides allow.
std::optional<View> asBatch(const View &matrix, bool byChannel) {
  View batch =
      byChannel ? matrix.transpose().insertAxis(2) : matrix.insertAxis(0);
  if (!isInterleaved(batch))
    return std::nullopt;
  batch = asRealChannels(batch);
  if (batch.shape()[2] <= kMostPhasedChannels && !hasDenseRows(batch))
    return std::nullopt;
  return batch;
}

} // namespace

void foldWindows(Stream &stream, const Fold &fold, const View &x,
                 int64_t window, const View &y) {
  bool byChannel = isColumnMajor(y);
  auto standInFor = [&](const View &matrix) {
    return Array(stream, y.type(), matrix.shape(),
                 byChannel ? columnMajorStrides(matrix.shape()) : Dims());
  };
  std::optional from = asBatch(x, byChannel), to = asBatch(y, byChannel);
  if (from && to && x.type() == y.type())
    return foldBatch(stream, fold, *from, window, *to);
  if (to) {
    Array samples = standInFor(x);
    arrange(stream, x, samples);
    return foldWindows(stream, fold, samples, window, y);
  }
  Array results = standInFor(y);
  foldWindows(stream, fold, x, window, results);
  arrange(stream, results, y);
}

void addParts(Stream &stream, const Fold &fold, const View &z, const View &y) {
  bool byChannel = isColumnMajor(y);
  View from = byChannel ? z.transpose() : z, to = byChannel ? y.transpose() : y;
  if (from.isContiguous() && to.isContiguous()) {
    from = from.reshape({1, y.elementCount()});
    to = to.reshape({1, y.elementCount()});
  }
  launch(stream, kernels::addPartsKernel(), fold, from, to);
}

} // namespace dspk::signal::detail
