// NumPy's .npy files.

#ifndef DSPK_NPY_H
#define DSPK_NPY_H

#include "dspk/Buffer.h"

#include <filesystem>
#include <functional>
#include <string>

namespace dspk::io {

/// Hears of a fault that did not stop a file from being read. If it is empty,
/// the warning goes to the log.
using WarningHandler = std::function<void(const std::string &message)>;

/// Reads a file of version 1 to 3, in either byte order, into host memory. A
/// Fortran-order file gives a column-major array, and booleans become U8.
///
/// A file that is shorter than its header claims gives a warning, and the
/// complete slices that it holds along its slowest axis.
Array readNpy(const std::filesystem::path &path,
              const WarningHandler &warn = {});

/// Writes a host array with any strides: in Fortran order if it is dense and
/// column-major, and otherwise in C order. The file appears only once it is
/// complete, so a failure leaves any earlier one intact.
void writeNpy(const std::filesystem::path &path, const View &array);

} // namespace dspk::io

#endif // DSPK_NPY_H
