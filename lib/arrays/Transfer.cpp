#include "lib/arrays/Transfer.h"

#include "conversion.dspk.h"
#include "dspk/Movement.h"
#include "lib/arrays/Types.h"
#include "lib/arrays/Walk.h"
#include "lib/primitives/Rows.h"
#include "lib/support/Arrange.h"
#include "runtime/device/Geometry.h"

namespace dspk::arrays::detail {

using namespace dspk::detail;
using enum ElementType;

namespace {

/// The slots of a walk.
constexpr size_t kTo = 0, kFrom = 1;

/// A piece takes this share of the workspace, and leaves the rest to the other
/// operands. More mean fewer launches, and buffers that leave the cache.
constexpr int64_t kPiecesInWorkspace = 4;

/// A GPU transposes in tiles if both sides have this many elements. With fewer,
/// most of a tile is idle, and a plain gather wastes little of what it reads.
constexpr int64_t kShortestTileSide = 16;

} // namespace

int64_t pieceLength(Device device, size_t elementBytes) {
  return std::min(kLongestLaunch, workspaceBytes(device) / kPiecesInWorkspace /
                                      static_cast<int64_t>(elementBytes));
}

/// Launches for the three last axes, and goes through any others.
static void moveWords(Stream &stream, const View &from, const View &to) {
  if (to.rank() > 3) {
    size_t shortest =
        std::ranges::min_element(to.shape().begin(), to.shape().end() - 1) -
        to.shape().begin();
    for (int64_t i = 0; i < to.shape()[shortest]; ++i)
      moveWords(stream, from.select(shortest, i), to.select(shortest, i));
    return;
  }
  auto withFourAxes = [](View array) {
    while (array.rank() < 3)
      array = array.insertAxis(0);
    return array.insertAxis(3);
  };
  kernels::moveWords(stream, withFourAxes(from), withFourAxes(to),
                     to.elementCount());
}

/// The widest words into which both arrays' rows divide.
static ElementType widestWord(const View &from, const View &to) {
  size_t last = to.rank() - 1, bytes = sizeOf(to.type());
  if (from.strides()[last] != 1 || to.strides()[last] != 1 || bytes >= 8)
    return wordOf(to.type());
  uint64_t offsets = addressOf(from) | addressOf(to) | to.shape()[last] * bytes;
  for (size_t axis = 0; axis < last; ++axis)
    offsets |= (from.strides()[axis] | to.strides()[axis]) * bytes;
  return offsets % 8 == 0   ? I64
         : offsets % 4 == 0 ? I32
         : offsets % 2 == 0 ? I16
                            : I8;
}

static View asWider(const View &array, ElementType word) {
  int64_t ratio = bytesOf(word, 1) / bytesOf(array.type(), 1);
  Dims shape = array.shape(), strides = array.strides();
  shape[array.rank() - 1] /= ratio;
  for (size_t axis = 0; axis + 1 < array.rank(); ++axis)
    strides[axis] /= ratio;
  return reinterpret(array, word, shape, strides);
}

/// Between elements of one width.
static void copy(Stream &stream, const Walk &walk) {
  View to = walk.view(kTo), from = walk.view(kFrom);
  from = reinterpret(from, to.type(), from.shape(), from.strides());
  // The runtime's copy suits a core, but on a GPU it takes one run at a time.
  if (!primitives::detail::hasTeams(stream.device()) ||
      (walk.isDense(kTo) && walk.isDense(kFrom)))
    return stream.copy(from, to);

  if (walk.isTransposed(kFrom) && walk.axis(0).length >= kShortestTileSide &&
      to.shape()[axesByStride(from.strides())[0]] >= kShortestTileSide) {
    if (!isInteger(to.type()) || sizeOf(to.type()) == 2)
      return arrange(stream, from, to);
    if (to.rank() == 2)
      return primitives::transpose(stream, from.transpose(), to);
  }
  if (to.type() == C64 && (addressOf(from) | addressOf(to)) % sizeOf(I64) != 0)
    return arrange(stream, from, to);
  ElementType word = widestWord(from, to);
  moveWords(stream, asWider(from, word), asWider(to, word));
}

/// Between dense vectors of real numbers or integers.
static void convertReal(Stream &stream, const View &from, const View &to) {
  int64_t length = to.shape()[0];
  ElementType passed = isInteger(to.type()) ? wordOf(to.type()) : to.type();
  auto result = [&](ElementType type) {
    return reinterpret(to, type, {type == passed, length}, {length, 1});
  };
  if (isInteger(from.type()))
    kernels::convertIntegers(stream, from, result(I8), result(I16), result(I32),
                             result(I64), result(F32), result(F64));
  else
    kernels::convertReals(stream, from, result(I8), result(I16), result(I32),
                          result(I64), result(F32), result(F64),
                          passed == to.type());
}

static void convertDense(Stream &stream, const View &from, const View &to) {
  int64_t length = to.elementCount();
  auto flat = [&](const View &array) {
    return reinterpret(array, array.type(), {length}, {1});
  };
  auto parts = [&](const View &array) {
    return reinterpret(array, realType(array.type()), {2 * length}, {1});
  };
  if (!isComplex(to.type()))
    return convertReal(stream, flat(from), flat(to));
  if (isComplex(from.type()))
    return convertReal(stream, parts(from), parts(to));
  if (from.type() == realType(to.type()))
    return arrange(stream, flat(from), flat(to));
  Array real(stream, realType(to.type()), {length});
  convertReal(stream, flat(from), real);
  arrange(stream, real, flat(to));
}

static void convert(Stream &stream, const Walk &walk) {
  View from = walk.view(kFrom), to = walk.view(kTo);
  Array source, result;
  if (!walk.isDense(kFrom)) {
    source = Array(stream, from.type(), from.shape());
    transfer(stream, from, source);
    from = source;
  }
  if (walk.isDense(kTo))
    return convertDense(stream, from, to);
  result = Array(stream, to.type(), to.shape());
  convertDense(stream, from, result);
  transfer(stream, result, to);
}

/// Whether arrange() has a kernel for this pair. It takes any strides in one
/// pass, and needs no type of the device beside these two.
static bool canArrange(ElementType from, ElementType to) {
  return (to == F32 || to == F64) &&
         (from == I16 || from == U16 || from == I32 || from == F32 ||
          from == F64);
}

void transfer(Stream &stream, const View &from, const View &to) {
  if (to.empty())
    return;
  Walk walk({&to, &from});
  ElementType source = from.type(), target = to.type();
  // Wrapping gives the same bits with or without a sign.
  if (source == target || (isInteger(source) && isInteger(target) &&
                           sizeOf(source) == sizeOf(target)))
    return walk.forEachPiece(kLongestLaunch,
                             [&](const Walk &piece) { copy(stream, piece); });

  bool isDirect = walk.isDense(kFrom) && walk.isDense(kTo) &&
                  (!isComplex(target) || !isInteger(source));
  if (canArrange(source, target) && walk.rank() <= 3 && !isDirect)
    return arrange(stream, walk.view(kFrom), walk.view(kTo));
  walk.forEachPiece(isDirect
                        ? kLongestLaunch / 2
                        : pieceLength(stream.device(),
                                      std::max(sizeOf(source), sizeOf(target))),
                    [&](const Walk &piece) { convert(stream, piece); });
}

} // namespace dspk::arrays::detail
