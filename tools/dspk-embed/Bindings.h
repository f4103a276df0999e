// The C++ that embeds a pack, and gives each of its kernels a function.

#ifndef DSPK_TOOLS_EMBED_BINDINGS_H
#define DSPK_TOOLS_EMBED_BINDINGS_H

#include <string>
#include <string_view>

namespace dspk::embed {

struct Bindings {
  /// The source includes it as "<stem>.dspk.h".
  std::string header;
  std::string source;
};

/// `pack` holds the bytes of the file "<stem>.dspk".
Bindings generateBindings(std::string_view pack, std::string_view stem,
                          std::string_view cxxNamespace);

} // namespace dspk::embed

#endif // DSPK_TOOLS_EMBED_BINDINGS_H
