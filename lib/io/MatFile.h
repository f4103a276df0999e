// MATLAB's .mat files, as far as channel maps need them.

#ifndef DSPK_LIB_IO_MAT_FILE_H
#define DSPK_LIB_IO_MAT_FILE_H

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace dspk::io::detail {

using MatVariables = std::map<std::string, std::vector<double>>;

/// The numeric and logical arrays of a file of version 5 to 7, flattened.
MatVariables readMatFile(const std::filesystem::path &path);

} // namespace dspk::io::detail

#endif // DSPK_LIB_IO_MAT_FILE_H
