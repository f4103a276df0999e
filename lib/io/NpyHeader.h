// The start of a .npy file: a magic string, a version, a length, and a Python
// dictionary that describes the array.

#ifndef DSPK_LIB_IO_NPY_HEADER_H
#define DSPK_LIB_IO_NPY_HEADER_H

#include "dspk/Npy.h"

#include <istream>
#include <string>

namespace dspk::io::detail {

struct NpyHeader {
  ElementType type = ElementType::F32;
  /// Its bytes, and those of any slice of it, fit in an int64_t.
  Dims shape;
  bool fortranOrder = false;
  bool bigEndian = false;
};

/// Leaves `file` at the first element. Errors call it `name`.
NpyHeader readNpyHeader(std::istream &file, const std::string &name);

/// The header's shape. If it needs more than the `available` bytes, there is a
/// warning, and its slowest axis is cut to fit.
Dims shapeThatFits(const NpyHeader &header, int64_t available,
                   const std::string &name, const WarningHandler &handler);

/// All that comes before the first element, as NumPy writes it.
std::string formatNpyHeader(const NpyHeader &header);

} // namespace dspk::io::detail

#endif // DSPK_LIB_IO_NPY_HEADER_H
