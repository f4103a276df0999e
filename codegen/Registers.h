// How a variant uses registers, from the best witness that its target has.

#ifndef DSPK_CODEGEN_REGISTERS_H
#define DSPK_CODEGEN_REGISTERS_H

#include "codegen/Variant.h"

namespace dspk::compiler {

/// Two phrases, each of which says so if it is an estimate.
struct RegisterUse {
  std::string registers, spills;
};

/// `variant` is compiled to assembly.
RegisterUse findRegisterUse(const Variant &variant);

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_REGISTERS_H
