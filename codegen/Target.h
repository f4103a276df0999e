// The devices that the compiler can write code for.

#ifndef DSPK_CODEGEN_TARGET_H
#define DSPK_CODEGEN_TARGET_H

#include "passes/schedule/Machine.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace dspk::compiler {

struct Target {
  enum class Family : uint8_t { Cpu, Nvidia, Amd, Vulkan };

  /// As a pack names it: never "host".
  std::string name;
  Family family = Family::Cpu;
  Machine machine;
  /// For LLVM; empty for Vulkan.
  std::string triple, cpu, features;

  static llvm::Expected<Target> lookUp(llvm::StringRef name);
};

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_TARGET_H
