#include "dspk/Cosine.h"

#include "dspk/Matmul.h"
#include "lib/fft/CosineRows.h"
#include "lib/fft/Rows.h"
#include "lib/support/Transfers.h"
#include "runtime/device/Geometry.h"
#include "runtime/support/Diagnostics.h"

#include <bitset>
#include <cmath>

namespace dspk::fft {
namespace {

using namespace detail;

/// The kernels count bins in 32 bits.
constexpr int64_t kLongestRow = INT32_MAX;
/// Rows up to this length are multiplied by the transform's matrix. That takes
/// more arithmetic the longer they are, but fills vectors and takes one pass.
constexpr int64_t kLongestProduct = 48;
/// Fewer columns leave so many lanes idle that transposing them pays.
constexpr int64_t kFewestColumns = 8;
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

CosineForm formOf(const Kind &kind, int64_t length,
                  const CosineOptions &options) {
  CosineForm form = {options.type, kind.sine, length};
  if (kind.inverse && (form.type == 2 || form.type == 3))
    form.type = 5 - form.type;
  double whole = 1 / static_cast<double>(form.period());
  if (options.norm == Norm::Ortho)
    form.scale = std::sqrt(whole);
  else if (kind.inverse == (options.norm == Norm::Backward))
    form.scale = whole;
  form.orthogonalize =
      options.orthogonalize.value_or(options.norm == Norm::Ortho);
  return form;
}

/// The transforms of the identity's rows, and the transpose of that.
Tables makeBasis(Stream &stream, const CosineForm &form, ElementType type) {
  int64_t length = form.length;
  std::vector<double> identity(length * length);
  for (int64_t i = 0; i < length; ++i)
    identity[i * length + i] = 1;
  Tables made;
  made.arrays.push_back(uploadReals(stream, identity, type, {length, length}));
  made.arrays.emplace_back(stream, type, Dims{length, length});
  const View &basis = made.arrays[0];
  CosineRows(stream, type, form).run(basis, basis);
  arrange(stream, basis.transpose(), made.arrays[1]);
  return made;
}

/// c = a b, where `c` may be one of the two.
void multiply(Stream &stream, const View &a, const View &b, const View &c) {
  if (mayOverlap(a, c) || mayOverlap(b, c))
    arrange(stream, linalg::matmul(stream, a, b), c);
  else
    linalg::matmul(stream, a, b, c);
}

/// For real arrays, which may be the same.
void runAxis(Stream &stream, const CosineForm &form, const View &x,
             const View &y, size_t axis) {
  int64_t length = form.length, count = y.elementCount() / length;
  RowForm input = {y.type(), length, kRowCopies * bytesOf(y.type(), length)};
  if (length > kLongestProduct) {
    CosineRows rows(stream, y.type(), form);
    return forEachMatrix(
        stream, x, y, axis, input,
        [&](const View &from, const View &to) { rows.run(from, to); });
  }

  std::shared_ptr basis =
      findTables(stream.device(), form.key("cosine basis", y.type()),
                 [&](Stream &on) { return makeBasis(on, form, y.type()); });
  if (int64_t columns = y.strides()[axis];
      columns >= kFewestColumns && length > 1 && x.type() == y.type() &&
      x.shape() == y.shape() && x.isContiguous() && y.isContiguous()) {
    Dims shape = {count / columns, length, columns};
    return multiply(stream, basis->arrays[1], x.reshape(shape),
                    y.reshape(shape));
  }
  forEachMatrix(stream, x, y, axis, input,
                [&](const View &from, const View &to) {
                  multiply(stream, from, basis->arrays[0], to);
                });
}

void run(const Kind &kind, Stream &stream, const View &x, const View &y,
         const CosineOptions &options) {
  Dims shape = shapeOf(kind, x, options);
  checkArray(kind.name, "y", y, sampleType(x, y.type()), shape);
  checkInput(kind.name, x, Domain::Either, y.type());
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
    runAxis(stream, formOf(kind, shape[each.axis], options), from, to,
            each.axis);
    from = to;
  }
}

Array run(const Kind &kind, Stream &stream, const View &x,
          const CosineOptions &options) {
  Array y = allocateLike(stream, x, sampleType(x, x.type()),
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
