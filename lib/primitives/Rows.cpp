#include "lib/primitives/Rows.h"

#include "dspk/Movement.h"
#include "dspk/Reduce.h"
#include "lib/support/Teams.h"
#include "runtime/support/Internals.h"

namespace dspk::primitives::detail {

using dspk::detail::Internals;
using dspk::detail::teamsPerUnit;

/// Chunks for each team that a unit runs at once. More balance the load, and
/// each has a fixed cost.
constexpr int64_t kChunksPerTeam = 4;
/// If a unit's teams have fewer elements between them, that fixed cost
/// outweighs the work.
constexpr int64_t kLeastOfUnit = 16384;
/// Where teams share a unit, longer chunks leave it partly idle during the
/// last.
constexpr int64_t kLongestSharingChunk = 16384;

View rowsOf(std::string_view call, std::string_view name, const View &array,
            size_t axis) {
  if (array.rank() != 1 && array.rank() != 2)
    reject("{}: '{}' has shape {}, but must be a vector or a matrix", call,
           name, toString(array.shape()));
  if (axis >= array.rank())
    reject("{}: '{}' has shape {}, and so no axis {}", call, name,
           toString(array.shape()), axis);
  if (array.rank() == 1)
    return array.insertAxis(0);
  return axis == 0 ? array.transpose() : array;
}

void checkVector(std::string_view call, std::string_view name,
                 const View &array) {
  if (array.rank() != 1)
    reject("{}: '{}' has shape {}, but must be a vector", call, name,
           toString(array.shape()));
}

void checkType(std::string_view call, std::string_view name, const View &array,
               std::initializer_list<ElementType> allowed) {
  if (std::ranges::find(allowed, array.type()) != allowed.end())
    return;
  std::string list;
  for (ElementType type : allowed)
    list += fmt::format("{}{}", list.empty() ? "" : " or ", toString(type));
  reject("{}: '{}' is {}, but must be {}", call, name, toString(array.type()),
         list);
}

void checkNumbers(std::string_view call, std::string_view name,
                  const View &array) {
  using enum ElementType;
  checkType(call, name, array, {F32, F64, I32, I64});
}

Dims shapeWithout(const View &array, size_t axis) {
  return array.rank() == 1 ? Dims() : Dims{array.shape()[1 - axis]};
}

View asVector(const View &array) {
  return array.rank() == 0 ? array.insertAxis(0) : array;
}

Array allocateAlong(Stream &stream, ElementType type, const View &model,
                    size_t axis) {
  return Array(stream, type, model.shape(),
               axis == 0 ? columnMajorStrides(model.shape()) : Dims());
}

/// The same bits as another type. A narrower one adds a last axis.
static View reinterpret(const View &array, ElementType type) {
  auto ratio = static_cast<int64_t>(sizeOf(array.type()) / sizeOf(type));
  Dims shape = array.shape(), strides = array.strides();
  if (ratio > 1) {
    for (size_t axis = 0; axis < array.rank(); ++axis)
      strides[axis] *= ratio;
    shape.push_back(ratio);
    strides.push_back(1);
  }
  View result(array.address(), type, shape, strides, array.device());
  // The pool must still see which streams use the buffer.
  Internals::block(result) = Internals::block(array);
  Internals::generation(result) = Internals::generation(array);
  return array.isReadOnly() ? result.readOnly() : result;
}

View asWords(const View &array) {
  using enum ElementType;
  size_t bytes = sizeOf(array.type());
  return reinterpret(array, bytes == 1   ? I8
                            : bytes == 2 ? I16
                            : bytes == 4 ? I32
                                         : I64);
}

View asWholeWords(const View &array) {
  return array.type() == ElementType::C128 ? array : asWords(array);
}

int64_t flipOf(ElementType type) {
  using enum ElementType;
  if (type != U8 && type != U16 && type != U32 && type != U64)
    return 0;
  return static_cast<int64_t>(~uint64_t{0} << (8 * sizeOf(type) - 1));
}

bool isColumnMajor(const View &matrix) {
  return matrix.shape()[0] > 1 && matrix.shape()[1] > 1 &&
         matrix.strides()[0] == 1 && matrix.strides()[1] != 1;
}

RowMajor::RowMajor(Stream &stream, const View &matrix) : rows(matrix) {
  if (!isColumnMajor(matrix))
    return;
  storage = transpose(stream, matrix.transpose());
  rows = storage;
}

void writeRowMajor(Stream &stream, const View &matrix,
                   const std::function<void(const View &)> &write) {
  if (!isColumnMajor(matrix))
    return write(matrix);
  Array rows(stream, matrix.type(), matrix.shape());
  write(rows);
  transpose(stream, rows, matrix.transpose());
}

bool hasTeams(Device device) { return teamsPerUnit(device) > 1; }

static Chunks cutEvery(int64_t elements, const View &rows) {
  int64_t length = rows.shape()[1];
  int64_t units =
      std::max<int64_t>(1, ceilDiv(std::min(elements, length), kChunkUnit));
  return {units, ceilDiv(length, units * kChunkUnit)};
}

Chunks cutRows(Device device, const View &rows, int64_t longest) {
  int64_t teams = teamsPerUnit(device);
  int64_t allTeams = teams * dspk::detail::countWorkers(device);
  if (allTeams == 1)
    return cutEvery(longest, rows);
  int64_t shortest = kLeastOfUnit / teams;
  int64_t wanted =
      std::max(rows.elementCount() / (allTeams * kChunksPerTeam), shortest);
  if (teams > 1)
    wanted = std::min(wanted, kLongestSharingChunk) / shortest * shortest;
  return cutEvery(std::min(wanted, longest), rows);
}

Chunks cutRowsForCounting(Device device, const View &rows) {
  return hasTeams(device) ? cutEvery(kLongestSharingChunk, rows)
                          : cutRows(device, rows);
}

int64_t readLast(Stream &stream, const View &vector) {
  int64_t last = 0;
  stream.copy(vector.select(0, vector.shape()[0] - 1), View(&last, {}));
  stream.synchronize();
  return last;
}

template <typename Integer>
static int64_t load(const View &numbers, int64_t index) {
  return numbers.data<const Integer>()[index];
}

/// Waits, and gives the one or two integers of a vector.
static std::pair<int64_t, int64_t> readEnds(Stream &stream, const View &ends) {
  using enum ElementType;
  std::array<int64_t, 2> memory{};
  View host(static_cast<void *>(memory.data()), ends.type(), ends.shape());
  stream.copy(ends, host);
  stream.synchronize();
  ElementType type = ends.type();
  auto *at = type == I8    ? load<int8_t>
             : type == U8  ? load<uint8_t>
             : type == I16 ? load<int16_t>
             : type == U16 ? load<uint16_t>
             : type == I32 ? load<int32_t>
             : type == U32 ? load<uint32_t>
                           : load<int64_t>;
  return {at(host, 0), at(host, ends.shape()[0] - 1)};
}

int64_t readLargest(Stream &stream, const View &vector) {
  using enum ElementType;
  size_t bytes = sizeOf(vector.type());
  // Without its sign, a negative number is larger than any other.
  ElementType bits = bytes == 1   ? U8
                     : bytes == 2 ? U16
                     : bytes == 4 ? U32
                                  : U64;
  Array largest = reduce(stream, Reduction::Max, reinterpret(vector, bits));
  return readEnds(stream, reinterpret(asVector(largest), vector.type())).first;
}

std::pair<int64_t, int64_t> readRange(Stream &stream, const View &vector) {
  Array ends(stream, vector.type(), {2});
  reduce(stream, Reduction::Min, vector, ends.view().select(0, 0));
  reduce(stream, Reduction::Max, vector, ends.view().select(0, 1));
  return readEnds(stream, ends);
}

} // namespace dspk::primitives::detail
