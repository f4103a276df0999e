#include "dspk/Npy.h"

#include "dspk/Stream.h"
#include "lib/io/NpyHeader.h"
#include "lib/io/OutputFile.h"
#include "runtime/support/Diagnostics.h"

#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>

namespace dspk::io {
namespace {

using dspk::detail::fail;

static_assert(std::endian::native == std::endian::little);

std::span<char> bytesOf(const View &dense) {
  return {static_cast<char *>(dense.address()),
          dense.elementCount() * sizeOf(dense.type())};
}

void swapBytes(const View &dense) {
  size_t width = sizeOf(dense.type()) / (isComplex(dense.type()) ? 2 : 1);
  std::span<char> bytes = bytesOf(dense);
  for (auto word = bytes.begin(); word != bytes.end(); word += width)
    std::reverse(word, word + width);
}

/// The header's shape, with its slowest axis cut to fit `available` bytes.
Dims shapeThatFits(const detail::NpyHeader &header, int64_t available,
                   const std::string &name) {
  Dims shape = header.shape;
  auto claimed = static_cast<int64_t>(sizeOf(header.type));
  for (int64_t length : shape)
    claimed *= length;
  if (claimed <= available)
    return shape;
  if (shape.empty())
    fail(ErrorCode::InvalidData, "'{}' ends before its only element", name);
  int64_t &slowest = shape[header.fortranOrder ? shape.size() - 1 : 0];
  slowest = available / (claimed / slowest);
  return shape;
}

bool isColumnMajor(View array) {
  for (size_t axis = 0; axis < array.rank() / 2; ++axis)
    array = array.transpose(axis, array.rank() - 1 - axis);
  return array.isContiguous();
}

} // namespace

Array readNpy(const std::filesystem::path &path, const WarningHandler &warn) {
  std::string name = path.string();
  std::error_code error;
  auto size = static_cast<int64_t>(std::filesystem::file_size(path, error));
  if (error)
    fail(ErrorCode::Io, "cannot read '{}': {}", name, error.message());
  std::ifstream file(path, std::ios::binary);
  if (!file)
    fail(ErrorCode::Io, "cannot read '{}': {}", name, std::strerror(errno));

  detail::NpyHeader header = detail::readNpyHeader(file, name);
  Dims shape = shapeThatFits(header, size - file.tellg(), name);
  if (shape != header.shape) {
    std::string message = fmt::format(
        "'{}' is cut short: its header claims {}, but it holds only {}", name,
        toString(header.shape), toString(shape));
    if (warn)
      warn(message);
    else
      dspk::detail::log(dspk::detail::LogLevel::Warning, "{}", message);
  }

  Array array(Device::cpu().defaultStream(), header.type, shape,
              header.fortranOrder ? columnMajorStrides(shape) : Dims());
  std::span<char> bytes = bytesOf(array);
  if (!file.read(bytes.data(), std::ssize(bytes)))
    fail(ErrorCode::Io, "cannot read '{}': it failed or shrank midway", name);
  if (header.bigEndian)
    swapBytes(array);
  return array;
}

void detail::writeNpy(OutputFile &file, const View &array) {
  if (!array.device().isCpu())
    dspk::detail::reject(
        "writeNpy: the array is on {}; copy it to the CPU first",
        array.device().name());
  bool fortranOrder = !array.isContiguous() && isColumnMajor(array);
  if (!array.isContiguous() && !fortranOrder) {
    Stream stream(Device::cpu());
    Array dense(stream, array.type(), array.shape());
    stream.copy(array, dense);
    return writeNpy(file, dense);
  }
  file.write(formatNpyHeader({array.type(), array.shape(), fortranOrder}));
  std::span<char> bytes = bytesOf(array);
  file.write({bytes.data(), bytes.size()});
}

void writeNpy(const std::filesystem::path &path, const View &array) {
  detail::OutputFile file(path);
  detail::writeNpy(file, array);
  file.commit();
}

} // namespace dspk::io
