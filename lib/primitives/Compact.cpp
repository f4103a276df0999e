#include "dspk/Compact.h"

#include "compact.dspk.h"
#include "dspk/Scan.h"
#include "lib/primitives/Rows.h"

namespace dspk::primitives {

using namespace detail;

/// Runs `writer`, a kernel that takes the chunks' offsets, into a new vector.
static Array writeKept(Stream &stream, const Kernel &writer, const View &x,
                       Threshold threshold, ElementType type) {
  if (x.empty())
    return Array(stream, type, {0});
  Argument bound = std::visit(
      [](auto number) { return Argument("threshold", number); }, threshold);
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

Array compactAbove(Stream &stream, const View &x, Threshold threshold) {
  checkVector("compactAbove", "x", x);
  checkNumbers("compactAbove", "x", x);
  return writeKept(stream, kernels::keepAboveKernel(), x, threshold, x.type());
}

Array findAbove(Stream &stream, const View &x, Threshold threshold) {
  checkVector("findAbove", "x", x);
  checkNumbers("findAbove", "x", x);
  return writeKept(stream, kernels::findAboveKernel(), x, threshold,
                   ElementType::I64);
}

Array compact(Stream &stream, const View &x, const View &mask, size_t axis) {
  int64_t length = rowsOf("compact", "x", x, axis).shape()[1];
  checkArray("compact", "mask", mask, ElementType::U8, {length});
  return gatherUnchecked(stream, x, find(stream, mask), axis);
}

Array find(Stream &stream, const View &mask) {
  checkVector("find", "mask", mask);
  checkType("find", "mask", mask, {ElementType::U8});
  return writeKept(stream, kernels::findAboveKernel(), mask, int64_t{0},
                   ElementType::I64);
}

} // namespace dspk::primitives
