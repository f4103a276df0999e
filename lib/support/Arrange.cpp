// The axes that can be are merged. The kernels take three of the rest, chosen
// so that they reach a fast case, and the host goes through any others.

#include "lib/support/Arrange.h"

#include "arrange.dspk.h"
#include "dspk/Error.h"
#include "lib/arrays/Transfer.h"
#include "lib/support/Arrays.h"
#include "runtime/device/Geometry.h"
#include "weave.dspk.h"

#include <cstdlib>
#include <utility>

namespace dspk::detail {
namespace {

/// Vectors and threads lie along no axis shorter than this, if a longer one is
/// next in line. More leave fewer lanes idle, and make more accesses strided.
constexpr int64_t kShortestRow = 8;

/// An axis of both arrays.
struct Axis {
  int64_t fromLength = 1, length = 1;
  int64_t fromStride = 0, stride = 0;
};

/// From the shortest stride of `to` to its longest.
std::vector<Axis> mergeAxes(const View &from, const View &to) {
  std::vector<Axis> axes;
  for (int64_t index : axesByStride(to.strides())) {
    int64_t length = to.shape()[index];
    Axis axis{std::min(from.shape()[index], length), length,
              from.strides()[index], to.strides()[index]};
    if (axis.length == 1 && axis.fromLength == 1)
      continue;
    if (Axis *inner = axes.empty() ? nullptr : &axes.back();
        inner && inner->fromLength == inner->length &&
        axis.stride == inner->stride * inner->length &&
        axis.fromStride == inner->fromStride * inner->length) {
      inner->fromLength *= axis.fromLength;
      inner->length *= axis.length;
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

enum class Way { Unweave, Weave };

/// Copies between rows in which two or three channels alternate and a row for
/// each channel, if that is what `axes` describe and weave.mlir has a kernel.
bool tryWeaving(Stream &stream, const View &from, const View &to,
                std::span<const Axis> axes, Way way) {
  bool weaves = way == Way::Weave;
  const View &woven = weaves ? to : from, &apart = weaves ? from : to;
  auto wovenStride = weaves ? &Axis::stride : &Axis::fromStride,
       apartStride = weaves ? &Axis::fromStride : &Axis::stride;
  if (axes.size() > 3 || woven.type() != realType(woven.type()) ||
      apart.type() != realType(apart.type()) ||
      sizeOf(woven.type()) > sizeOf(apart.type()))
    return false;
  Axis time, channel, row;
  for (const Axis &axis : axes) {
    Axis &role = axis.*wovenStride == 1   ? channel
                 : axis.*apartStride == 1 ? time
                                          : row;
    if (role.length > 1 || axis.fromLength != axis.length)
      return false;
    role = axis;
  }
  if (time.length < kShortestRow || time.*wovenStride != channel.length)
    return false;
  View rows = reinterpret(apart, apart.type(),
                          {row.length, channel.length, time.length},
                          {row.*apartStride, channel.*apartStride, 1});
  if (channel.length == 3 && row.length == 1) {
    View triples = reinterpret(woven, woven.type(), {3 * time.length}, {1});
    weaves ? kernels::weaveTriples(stream, rows.select(0, 0), triples)
           : kernels::unweaveTriples(stream, triples, rows.select(0, 0));
    return true;
  }
  ElementType pair = complexType(woven.type());
  if (channel.length != 2 || row.*wovenStride % 2 != 0 ||
      addressOf(woven) % sizeOf(pair) != 0)
    return false;
  View pairs = reinterpret(woven, pair, {row.length, time.length},
                           {row.*wovenStride / 2, 1});
  weaves ? kernels::weavePairs(stream, rows, pairs)
         : kernels::unweavePairs(stream, pairs, rows);
  return true;
}

/// Puts first the kernels' columns, rows and batch.
void chooseAxes(std::vector<Axis> &axes) {
  if (axes.size() > 2) {
    std::iter_swap(axes.begin() + 1,
                   std::ranges::min_element(
                       axes.begin() + 1, axes.end(), {},
                       [](const Axis &a) { return std::abs(a.fromStride); }));
    std::iter_swap(axes.begin() + 2,
                   std::ranges::max_element(axes.begin() + 2, axes.end(), {},
                                            &Axis::length));
  }
  axes.resize(std::max<size_t>(axes.size(), 3));
  if (axes[1].length < kShortestRow && axes[2].length > axes[1].length &&
      axes[0].length < kShortestRow)
    std::swap(axes[1], axes[2]);
  if (axes[0].length < kShortestRow && axes[1].length > axes[0].length)
    std::swap(axes[0], axes[1]);
}

void launch(Stream &stream, const View &from, const View &to,
            std::span<const Axis> axes) {
  if (axes.size() > 3) {
    const Axis &outer = axes.back();
    std::vector<Axis> inner(axes.begin(), axes.end() - 1);
    auto at = [](const View &array, int64_t offset) {
      return reinterpret(array, array.type(), {}, {},
                         bytesOf(array.type(), offset));
    };
    for (int64_t i = 0; i < outer.length; ++i) {
      bool isPadding = i >= outer.fromLength;
      if (isPadding)
        inner[0].fromLength = 0;
      launch(stream, at(from, isPadding ? 0 : i * outer.fromStride),
             at(to, i * outer.stride), inner);
    }
    return;
  }
  auto viewOf = [&](const View &array, auto length, auto stride) {
    return reinterpret(array,
                       isInteger(to.type()) ? ElementType::U16 : array.type(),
                       {axes[2].*length, axes[1].*length, axes[0].*length, 1},
                       {axes[2].*stride, axes[1].*stride, axes[0].*stride, 1});
  };
  (isInteger(to.type())       ? kernels::arrangeCounts
   : from.type() == to.type() ? kernels::arrange
   : isComplex(to.type())     ? kernels::arrangeAsComplex
                              : kernels::arrangeAsReal)(
      stream, viewOf(from, &Axis::fromLength, &Axis::fromStride),
      viewOf(to, &Axis::length, &Axis::stride));
}

} // namespace

void arrange(Stream &stream, const View &from, const View &to) {
  if (to.empty())
    return;
  if (isComplex(to.type()) && from.type() != to.type()) {
    if (isComplex(from.type()))
      return arrange(stream, asParts(from), asParts(to));
    if (from.type() != realType(to.type()))
      return arrange(stream, from.insertAxis(from.rank()), asParts(to));
  }
  std::vector<Axis> axes = mergeAxes(from, to);
  for (Way way : {Way::Unweave, Way::Weave})
    if (tryWeaving(stream, from, to, axes, way))
      return;
  chooseAxes(axes);
  launch(stream, from, to, axes);
}

void copyStrided(Stream &stream, const View &from, const View &to) {
  if (stream.device().isCpu() || (from.isContiguous() && to.isContiguous()))
    return stream.copy(from, to);
  if (isInteger(from.type()) && sizeOf(from.type()) != 2)
    return arrays::detail::transfer(stream, from, to);
  try {
    arrange(stream, from, to);
  } catch (const Error &error) {
    if (error.code() != ErrorCode::Unsupported)
      throw;
    stream.copy(from, to);
  }
}

Dims stridesAlong(const View &model, const Dims &shape, size_t axis) {
  Dims strides = shape;
  strides[axis] = 1;
  int64_t stride = shape[axis];
  for (int64_t other : axesByStride(model.strides()))
    if (std::cmp_not_equal(other, axis)) {
      strides[other] = stride;
      stride *= shape[other];
    }
  return strides;
}

Array allocateLike(Stream &stream, const View &model, ElementType type,
                   const Dims &shape) {
  if (shape.empty())
    return {stream, type, shape};
  return {stream, type, shape,
          stridesAlong(model, shape, axesByStride(model.strides())[0])};
}

} // namespace dspk::detail
