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

/// Kernels that work in tiles take sides of at least this many elements. With
/// fewer, most of a tile is idle, and a plain gather wastes little of what it
/// reads.
constexpr int64_t kShortestTileSide = 16;

/// From so many bytes on, a GPU copies dense arrays by a kernel. Some drivers'
/// own copies reach a third of its speed, but they need no program loaded.
constexpr int64_t kLongestDriverCopy = 1 << 20;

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
  View target = withFourAxes(to);
  Divisor row(target.shape()[2]), plane(target.shape()[1] * target.shape()[2]);
  kernels::moveWordsKernel().launch(stream, {withFourAxes(from),
                                             target,
                                             {"N", to.elementCount()},
                                             {"by_row", row.multiplier},
                                             {"row_shift", row.shift},
                                             {"by_plane", plane.multiplier},
                                             {"plane_shift", plane.shift}});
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

/// Fills rows that each repeat one element, if that is what the walk does.
static bool trySpreading(Stream &stream, const Walk &walk, const View &from,
                         const View &to) {
  const Walk::Axis &columns = walk.axis(0), &rows = walk.axis(1);
  ElementType word = wordOf(to.type());
  if (walk.rank() > 2 || columns.strides[kFrom] != 0 ||
      columns.strides[kTo] != 1 || columns.length < kShortestTileSide ||
      (word != I32 && word != I64) ||
      (addressOf(from) | addressOf(to)) % sizeOf(word) != 0)
    return false;
  kernels::spreadWords(
      stream,
      reinterpret(from, word, {rows.length, 1}, {rows.strides[kFrom], 1}),
      reinterpret(to, word, {rows.length, columns.length},
                  {rows.strides[kTo], 1}));
  return true;
}

static bool tryTransposing(Stream &stream, const Walk &walk, const View &from,
                           const View &to) {
  if (!walk.isTransposed(kFrom) || walk.axis(0).length < kShortestTileSide ||
      to.shape()[axesByStride(from.strides())[0]] < kShortestTileSide)
    return false;
  if (!isInteger(to.type()) || sizeOf(to.type()) == 2)
    arrange(stream, from, to);
  else if (to.rank() == 2)
    primitives::transpose(stream, from.transpose(), to);
  else
    return false;
  return true;
}

/// Between elements of one width, if a kernel suits.
static bool tryCopyingByKernel(Stream &stream, const Walk &walk,
                               const View &from, const View &to) {
  bool isDense = walk.isDense(kTo) && walk.isDense(kFrom);
  if (!isDense && (trySpreading(stream, walk, from, to) ||
                   tryTransposing(stream, walk, from, to)))
    return true;
  // The runtime's copy suits a core, but on a GPU it takes one run at a time.
  if (!primitives::detail::hasTeams(stream.device()) ||
      (isDense && bytesOf(to.type(), walk.size()) < kLongestDriverCopy))
    return false;
  if (to.type() == C64 &&
      (addressOf(from) | addressOf(to)) % sizeOf(I64) != 0) {
    arrange(stream, from, to);
    return true;
  }
  ElementType word = widestWord(from, to);
  if (isDense && sizeOf(word) < sizeOf(I32))
    return false;
  moveWords(stream, asWider(from, word), asWider(to, word));
  return true;
}

static void copy(Stream &stream, const Walk &walk) {
  View to = walk.view(kTo), from = walk.view(kFrom);
  from = reinterpret(from, to.type(), from.shape(), from.strides());
  try {
    if (tryCopyingByKernel(stream, walk, from, to))
      return;
  } catch (const Error &error) {
    // A device may lack the narrowest or the widest words.
    if (error.code() != ErrorCode::Unsupported)
      throw;
  }
  stream.copy(from, to);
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
