#include "dspk/Compact.h"

#include "compact.dspk.h"
#include "dspk/Scan.h"
#include "lib/primitives/Rows.h"
#include "lib/support/Arrange.h"
#include "movement.dspk.h"

namespace dspk::primitives {

using namespace detail;

namespace {
/// An array as a vector in row-major order, which is a copy if it has to be.
class Flattened {
public:
  Flattened(Stream &stream, const View &x) : vector(x) {
    if (x.rank() == 1)
      return;
    if (!x.isContiguous()) {
      storage = Array(stream, x.type(), x.shape());
      dspk::detail::copyStrided(stream, x, storage);
      vector = storage;
    }
    vector = vector.reshape({x.elementCount()});
  }
  const View &view() const { return vector; }

private:
  Array storage;
  View vector;
};
} // namespace

static Argument boundOf(Threshold threshold) {
  return std::visit([](auto number) { return Argument("threshold", number); },
                    threshold);
}

/// Runs `writer`, a kernel that takes the chunks' offsets, into a new vector.
static Array writeKept(Stream &stream, const Kernel &writer, const View &x,
                       Threshold threshold, ElementType type) {
  Argument bound = boundOf(threshold);
  Chunks chunks = cutRows(stream.device(), x.insertAxis(0));
  Array counts(stream, ElementType::I64, {chunks.count});
  kernels::countAboveKernel().launch(stream,
                                     {x, counts, bound, {"G", chunks.units}});
  Array ends = prefixSum(stream, counts);
  Array kept(stream, type, {readLast(stream, ends)});
  if (!kept.view().empty())
    writer.launch(stream, {x, ends, kept, bound, {"G", chunks.units}});
  return kept;
}

/// By way of a bit for each element. It gives the positions, or else the
/// `values` there.
static Array keepByMarks(Stream &stream, const View &x, Threshold threshold,
                         const View *values = nullptr) {
  constexpr int64_t kWordBits = 64;
  int64_t words = ceilDiv(x.shape()[0], kWordBits);
  Array marks(stream, ElementType::U64, {words});
  kernels::markAboveKernel().launch(
      stream,
      {x, dspk::detail::reinterpret(marks, ElementType::U32, {2 * words}, {1}),
       boundOf(threshold)});
  Chunks chunks = cutRows(stream.device(), x.insertAxis(0));
  Array ends(stream, ElementType::I64, {chunks.count});
  kernels::countMarks(stream, marks, ends, chunks.units);
  if (chunks.count > 1)
    ends = prefixSum(stream, ends);
  int64_t count = readLast(stream, ends);
  Array kept(stream, values ? values->type() : ElementType::I64, {count});
  if (count > 0 && values)
    kernels::keepMarked(stream, asWholeWords(*values), marks, ends,
                        asWholeWords(kept), chunks.units);
  else if (count > 0)
    kernels::findMarks(stream, marks, ends, kept, chunks.units);
  return kept;
}

static Array findPositions(Stream &stream, const View &x, Threshold threshold) {
  if (x.empty())
    return Array(stream, ElementType::I64, {0});
  return hasTeams(stream.device())
             ? writeKept(stream, kernels::findAboveKernel(), x, threshold,
                         ElementType::I64)
             : keepByMarks(stream, x, threshold);
}

static void checkValues(std::string_view call, const View &x) {
  using enum ElementType;
  checkVector(call, "x", x);
  checkType(call, "x", x, {F32, F64, I16, I32, I64});
}

/// Visiting a mark takes as long as scanning so many elements.
constexpr int64_t kElementsPerVisit = 3;
/// The units of a chunk that is counted to judge that. More judge better, and
/// take longer.
constexpr int64_t kSampleUnits = 16;

/// Whether so many of the first elements are kept that a scan is faster.
static bool keepsMany(Stream &stream, const View &x, Threshold threshold) {
  constexpr int64_t kSample = kSampleUnits * kChunkUnit;
  if (x.shape()[0] < 2 * kSample)
    return false;
  Array count(stream, ElementType::I64, {1});
  kernels::countAboveKernel().launch(
      stream,
      {x.slice(0, 0, kSample), count, boundOf(threshold), {"G", kSampleUnits}});
  return readLast(stream, count) > kSample / kElementsPerVisit;
}

Array compactAbove(Stream &stream, const View &x, Threshold threshold) {
  checkValues("compactAbove", x);
  if (x.empty())
    return Array(stream, x.type(), {0});
  if (!hasTeams(stream.device()) && !keepsMany(stream, x, threshold))
    return keepByMarks(stream, x, threshold, &x);
  return writeKept(stream, kernels::keepAboveKernel(), x, threshold, x.type());
}

Array findAbove(Stream &stream, const View &x, Threshold threshold) {
  checkValues("findAbove", x);
  return findPositions(stream, x, threshold);
}

Array compact(Stream &stream, const View &x, const View &mask, size_t axis) {
  dspk::detail::checkAxis("compact", x, axis);
  checkArray("compact", "mask", mask, ElementType::U8, {x.shape()[axis]});
  if (x.rank() == 1 && !x.empty() && !hasTeams(stream.device()))
    return keepByMarks(stream, mask, int64_t{0}, &x);
  return gatherUnchecked(stream, x, find(stream, mask), axis);
}

/// Finding an element by its position takes as long as copying so many.
constexpr int64_t kCopiesPerLookup = 6;

Array compactAll(Stream &stream, const View &x, const View &mask) {
  checkArray("compactAll", "mask", mask, ElementType::U8, x.shape());
  Flattened flags(stream, mask);
  if (x.isContiguous() || x.rank() == 1)
    return compact(stream, Flattened(stream, x).view(), flags.view());
  Array positions = find(stream, flags.view());
  int64_t kept = positions.view().shape()[0];
  if (x.rank() > 3 || kept == 0 || kept > x.elementCount() / kCopiesPerLookup)
    return gatherUnchecked(stream, Flattened(stream, x).view(), positions, 0);
  Array y(stream, x.type(), {kept});
  kernels::gatherFlat(stream, asWholeWords(x.rank() == 2 ? x.insertAxis(0) : x),
                      positions, asWholeWords(y));
  return y;
}

Array find(Stream &stream, const View &mask) {
  checkVector("find", "mask", mask);
  checkType("find", "mask", mask, {ElementType::U8});
  return findPositions(stream, mask, int64_t{0});
}

} // namespace dspk::primitives
