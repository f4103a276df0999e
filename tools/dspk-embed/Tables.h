// The part of a tuning table that one file of kernels needs. Its pack depends
// on that alone, so an entry for another file's kernel does not rebuild it.

#ifndef DSPK_TOOLS_DSPK_EMBED_TABLES_H
#define DSPK_TOOLS_DSPK_EMBED_TABLES_H

#include <string>
#include <string_view>

namespace dspk::embed {

/// The table at `path`, without the entries of kernels that `source` never
/// names. Whatever else is wrong with it is left for the compiler to report.
std::string excerptTable(const std::string &path, std::string_view source);

} // namespace dspk::embed

#endif // DSPK_TOOLS_DSPK_EMBED_TABLES_H
