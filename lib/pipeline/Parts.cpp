// Complex samples as columns, and the stages between real and complex.

#include "lib/pipeline/Parts.h"

#include "lib/pipeline/Intake.h"
#include "lib/support/Arrays.h"
#include "magnitudes.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::pipeline::detail {

using dspk::detail::reinterpret;
using dspk::detail::reject;

ElementType partType(ElementType type) {
  return isComplex(type) ? dspk::detail::realType(type) : type;
}

View asColumns(const View &samples) {
  if (!isComplex(samples.type()))
    return samples;
  return reinterpret(samples, partType(samples.type()),
                     {samples.shape()[0], 2 * samples.shape()[1]},
                     {2 * samples.strides()[0], 1});
}

View asSamples(const View &columns, ElementType type) {
  if (!isComplex(type))
    return columns;
  return reinterpret(columns, type,
                     {columns.shape()[0], columns.shape()[1] / 2},
                     {columns.strides()[0] / 2, 1});
}

void findMagnitudes(Stream &stream, const View &samples, const View &y,
                    bool squared) {
  Dims flat = {y.elementCount()};
  kernels::magnitudes(stream, samples.reshape(flat), y.reshape(flat), squared);
}

/// Replaces each of the lists that have an entry for each channel.
static void mapLists(io::RecordingInfo &info, auto map) {
  std::apply([&](auto &...lists) { ((lists = map(lists)), ...); },
             std::tie(info.names, info.positions, info.shanks, info.delays));
}

/// It leaves the columns as they are.
static Step relabeling() {
  return {[](const Context &) { return mapBlocks(std::identity()); }};
}

Step stepFor(const ToComplex &stage, io::RecordingInfo &info) {
  if (isComplex(info.type))
    reject("its input is complex already");
  if (info.channels % 2 != 0)
    reject("it takes channels in pairs of I and Q, but its input has {}",
           info.channels);
  requireFinite("zero", {&stage.zero, 1});
  Step step = stage.zero == 0
                  ? relabeling()
                  : Scaling::alike(info.channels, 1, -stage.zero).asStep();
  info.type = dspk::detail::complexType(info.type);
  info.channels /= 2;
  mapLists(info, [](const auto &list) {
    return joinPairs(list, [](const auto &i, const auto &) { return i; });
  });
  return step;
}

Step stepFor(const ToReal &stage, io::RecordingInfo &info) {
  ElementType type = info.type;
  int64_t channels = info.channels;
  info.type = partType(type);
  if (stage.part == Part::Magnitude || stage.part == Part::Power) {
    bool squared = stage.part == Part::Power;
    if (squared)
      info.unit.clear();
    return {[=](const Context &context) {
      return mapBlocks([=, &stream = context.stream](const Block &x) {
        Block y(stream, partType(type), x.samples(), channels);
        findMagnitudes(stream, asSamples(x, type), y, squared);
        return y;
      });
    }};
  }
  if (!isComplex(type))
    reject("its input is real, and so has only a magnitude and a power");
  if (stage.part == Part::Both) {
    info.channels *= 2;
    mapLists(info, [](const auto &list) { return repeatEach(list, 2); });
    for (size_t c = 0; c < info.names.size(); ++c)
      info.names[c] += c % 2 == 0 ? " I" : " Q";
    return relabeling();
  }
  Scaling one = Scaling::alike(channels, 1, 0);
  for (int64_t &column : one.columns)
    column = 2 * column + (stage.part == Part::Imaginary);
  return one.asStep();
}

} // namespace dspk::pipeline::detail
