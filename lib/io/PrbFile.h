// The .prb probe files of Klusta and SpyKING CIRCUS, which are Python text.

#ifndef DSPK_LIB_IO_PRB_FILE_H
#define DSPK_LIB_IO_PRB_FILE_H

#include <string>
#include <string_view>

namespace dspk::io::detail {

/// The file's assignments as a JSON object, in which all keys are strings. It
/// understands literals, arithmetic on numbers, earlier names, range(), list()
/// and NumPy's printed scalars. Anything else is an error, which calls the file
/// `name`: nothing is executed.
std::string prbToJson(std::string_view text, const std::string &name);

} // namespace dspk::io::detail

#endif // DSPK_LIB_IO_PRB_FILE_H
