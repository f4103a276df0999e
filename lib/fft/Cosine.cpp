#include "dspk/Cosine.h"

#include "dspk/Matmul.h"
#include "lib/fft/CosineRows.h"
#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"
#include "lib/support/RowBatches.h"
#include "lib/support/Transfers.h"
#include "runtime/device/Geometry.h"
#include "runtime/support/Diagnostics.h"

#include <bitset>
#include <cmath>

namespace dspk::fft {
namespace {

using namespace dspk::detail;
using detail::CosineRows;

/// The kernels count bins in 32 bits.
constexpr int64_t kLongestRow = INT32_MAX;
/// Rows up to this length are multiplied by the transform's matrix. That takes
/// more arithmetic the longer they are, but fills vectors and takes one pass.
constexpr int64_t kLongestProduct = 64;
/// The matrix is worth finding for this many times as many rows as it has.
constexpr int64_t kRowsPerBasisRow = 4;
/// The arrays of a row's size that a batch holds, with its input and output.
constexpr int64_t kRowCopies = 4;

/// What sets the four calls apart.
struct Kind {
  std::string_view name;
  bool sine;
  bool inverse;
};

constexpr Kind kDct = {"dct", false, false};
constexpr Kind kIdct = {"idct", false, true};
constexpr Kind kDst = {"dst", true, false};
constexpr Kind kIdst = {"idst", true, true};

/// Checks the options, and gives the result's shape.
Dims shapeOf(const Kind &kind, const View &x, const CosineOptions &options) {
  if (options.type < 1 || options.type > 4)
    reject("{}: the type is {}, but must be from 1 to 4", kind.name,
           options.type);
  Dims shape = x.shape();
  std::bitset<kMaxRank> taken;
  int64_t shortest = options.type == 1 && !kind.sine ? 2 : 1;
  for (const auto &[axis, length] : options.axes) {
    checkAxis(kind.name, x, axis);
    if (taken[axis])
      reject("{}: axis {} is named twice", kind.name, axis);
    taken[axis] = true;
    shape[axis] = length.value_or(shape[axis]);
    if (shape[axis] < shortest || shape[axis] > kLongestRow)
      reject("{}: the length is {}, but must be from {} to {}", kind.name,
             shape[axis], shortest, kLongestRow);
  }
  return shape;
}

CosineRows rowsFor(const Kind &kind, Stream &stream, int64_t length,
                   const CosineOptions &options) {
  int type = options.type;
  if (kind.inverse && (type == 2 || type == 3))
    type = 5 - type;
  CosineRows rows = {stream, type, kind.sine, length};
  double whole = 1 / static_cast<double>(rows.period());
  if (options.norm == Norm::Ortho)
    rows.scale = std::sqrt(whole);
  else if (kind.inverse == (options.norm == Norm::Backward))
    rows.scale = whole;
  rows.orthogonalize =
      options.orthogonalize.value_or(options.norm == Norm::Ortho);
  return rows;
}

/// The transforms of the identity's rows.
Array basisOf(const CosineRows &rows, ElementType type) {
  std::vector<double> identity(rows.length * rows.length);
  for (int64_t i = 0; i < rows.length; ++i)
    identity[i * rows.length + i] = 1;
  Array basis =
      uploadReals(rows.stream, identity, type, {rows.length, rows.length});
  rows.run(basis, basis);
  return basis;
}

/// For real arrays, which may be the same.
void runAxis(const CosineRows &rows, const View &x, const View &y,
             size_t axis) {
  Stream &stream = rows.stream;
  int64_t length = rows.length;
  RowForm form = {y.type(), length, kRowCopies * bytesOf(y.type(), length)};
  if (length > kLongestProduct ||
      y.elementCount() < kRowsPerBasisRow * length * length)
    return forEachRowBatch(
        stream, x, y, axis, form,
        [&](const View &from, const View &to) { rows.run(from, to); });
  Array basis = basisOf(rows, y.type());
  forEachRowBatch(stream, x, y, axis, form,
                  [&](const View &from, const View &to) {
                    if (mayOverlap(from, to))
                      arrange(stream, linalg::matmul(stream, from, basis), to);
                    else
                      linalg::matmul(stream, from, basis, to);
                  });
}

ElementType resultType(const View &x, ElementType precision) {
  return isComplex(x.type()) ? complexType(precision) : realType(precision);
}

void run(const Kind &kind, Stream &stream, const View &x, const View &y,
         const CosineOptions &options) {
  Dims shape = shapeOf(kind, x, options);
  checkArray(kind.name, "y", y, resultType(x, y.type()), shape);
  checkSamples(kind.name, x, y.type());
  checkApart(kind.name, x, y);
  if (y.empty())
    return;
  View from = isComplex(x.type()) ? asParts(x) : x;
  View to = isComplex(y.type()) ? asParts(y) : y;
  // A pass changes the length of its own axis only, and all but the first work
  // in place.
  if (options.axes.empty() || (options.axes.size() > 1 && shape != x.shape())) {
    arrange(stream, x, y);
    from = to;
  }
  for (const CosineAxis &each : options.axes) {
    runAxis(rowsFor(kind, stream, shape[each.axis], options), from, to,
            each.axis);
    from = to;
  }
}

Array run(const Kind &kind, Stream &stream, const View &x,
          const CosineOptions &options) {
  Array y = allocateLike(stream, x, resultType(x, x.type()),
                         shapeOf(kind, x, options));
  run(kind, stream, x, y, options);
  return y;
}

} // namespace

void dct(Stream &stream, const View &x, const View &y,
         const CosineOptions &options) {
  run(kDct, stream, x, y, options);
}
Array dct(Stream &stream, const View &x, const CosineOptions &options) {
  return run(kDct, stream, x, options);
}

void idct(Stream &stream, const View &x, const View &y,
          const CosineOptions &options) {
  run(kIdct, stream, x, y, options);
}
Array idct(Stream &stream, const View &x, const CosineOptions &options) {
  return run(kIdct, stream, x, options);
}

void dst(Stream &stream, const View &x, const View &y,
         const CosineOptions &options) {
  run(kDst, stream, x, y, options);
}
Array dst(Stream &stream, const View &x, const CosineOptions &options) {
  return run(kDst, stream, x, options);
}

void idst(Stream &stream, const View &x, const View &y,
          const CosineOptions &options) {
  run(kIdst, stream, x, y, options);
}
Array idst(Stream &stream, const View &x, const CosineOptions &options) {
  return run(kIdst, stream, x, options);
}

} // namespace dspk::fft
