// MATLAB's .mat files, as far as channel maps need them.

#ifndef DSPK_LIB_IO_MAT_FILE_H
#define DSPK_LIB_IO_MAT_FILE_H

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace dspk::io::detail {

using MatVariables = std::map<std::string, std::vector<double>>;

/// Those of the `wanted` variables that are numeric or logical arrays,
/// flattened, from a file of version 5 to 7.
MatVariables readMatFile(const std::filesystem::path &path,
                         const std::set<std::string> &wanted);

} // namespace dspk::io::detail

#endif // DSPK_LIB_IO_MAT_FILE_H
