// Complex signals, which pass between stages as real ones: a block has two
// columns for each complex channel, its real and its imaginary part. A linear
// stage with real coefficients then need not know the difference.

#ifndef DSPK_LIB_PIPELINE_PARTS_H
#define DSPK_LIB_PIPELINE_PARTS_H

#include "dspk/Io.h"
#include "dspk/Stream.h"

namespace dspk::pipeline::detail {

/// The columns of one channel.
inline int64_t partsOf(ElementType type) { return isComplex(type) ? 2 : 1; }
inline int64_t columnsOf(const io::RecordingInfo &info) {
  return info.channels * partsOf(info.type);
}

/// The type of a column.
ElementType partType(ElementType type);

/// A matrix with dense rows as its columns, and back as samples of `type`.
View asColumns(const View &samples);
View asSamples(const View &columns, ElementType type);

/// Each entry `count` times, as from a list of channels to one of columns.
template <typename T>
std::vector<T> repeatEach(const std::vector<T> &list, int64_t count) {
  std::vector<T> repeated;
  for (const T &entry : list)
    repeated.insert(repeated.end(), count, entry);
  return repeated;
}

/// Each two entries made one, by `join`.
template <typename T, typename Join>
std::vector<T> joinPairs(const std::vector<T> &list, Join join) {
  std::vector<T> joined;
  for (size_t i = 0; i + 1 < list.size(); i += 2)
    joined.push_back(join(list[i], list[i + 1]));
  return joined;
}

/// Both are dense matrices.
void findMagnitudes(Stream &stream, const View &samples, const View &y,
                    bool squared);

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_PARTS_H
