#include "dspk/Npy.h"

#include "dspk/Stream.h"
#include "lib/io/Elements.h"
#include "lib/io/NpyHeader.h"
#include "lib/io/OutputFile.h"
#include "runtime/support/Diagnostics.h"

#include <cerrno>
#include <cstring>
#include <fstream>

namespace dspk::io {
namespace {

using detail::bytesOf;
using dspk::detail::fail;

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
  Dims shape = detail::shapeThatFits(header, size - file.tellg(), name, warn);
  Array array(Device::cpu().defaultStream(), header.type, shape,
              header.fortranOrder ? columnMajorStrides(shape) : Dims());
  std::span<char> bytes = bytesOf(array);
  if (!file.read(bytes.data(), std::ssize(bytes)))
    fail(ErrorCode::Io, "cannot read '{}': it failed or shrank midway", name);
  if (header.bigEndian)
    detail::swapBytes(array);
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
