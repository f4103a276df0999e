// Writes packs.

#ifndef DSPK_CODEGEN_PACK_PACKWRITER_H
#define DSPK_CODEGEN_PACK_PACKWRITER_H

#include "codegen/Variant.h"

namespace dspk::compiler {

/// The bytes of a pack that holds `variants`, whose code must be loadable.
std::string writePack(MutableArrayRef<Variant> variants);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_PACK_PACKWRITER_H
