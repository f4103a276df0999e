// A kernel's parameters and arrays in SPIR-V.

#ifndef DSPK_CODEGEN_SPIRV_SPIRVMEMORY_H
#define DSPK_CODEGEN_SPIRV_SPIRVMEMORY_H

#include "codegen/spirv/SpirvBuilder.h"
#include "passes/Rewriting.h"

namespace dspk::compiler {

/// The value of each of the ABI's fields. An address is a 64-bit integer.
Values readParameters(SpirvBuilder &builder, const Abi &abi);

/// Where an access starts: `base`, unless it is null, plus `constant` elements.
/// Kept apart, the constant can become an instruction's displacement.
struct SpirvPlace {
  Value base;
  int64_t constant;
  int64_t alignment;
};

class SpirvArray {
public:
  /// An argument or workspace, whose element 0 is at `address`.
  static std::unique_ptr<SpirvArray> atAddress(SpirvBuilder &builder,
                                               Value array, Value address);
  static std::unique_ptr<SpirvArray> declare(SpirvBuilder &builder,
                                             SharedOp array);
  static std::unique_ptr<SpirvArray> declare(SpirvBuilder &builder,
                                             ScratchOp array);
  virtual ~SpirvArray() = default;

  /// Both move consecutive scalars, in as few instructions as they can.
  Values read(const SpirvPlace &place, int64_t count);
  void write(const SpirvPlace &place, ArrayRef<Value> scalars);

  /// Folds an integer into an element, atomically.
  void accumulate(const SpirvPlace &place, StringRef fold, Value term);

protected:
  SpirvArray(SpirvBuilder &builder, Value array);

  /// The scalars that one instruction moves, of the `count` of an access.
  virtual int64_t getPieceSize(const SpirvPlace &place, int64_t count) const;
  /// Points to `count` scalars, the first of them `skipped` after `place`.
  virtual Value point(const SpirvPlace &place, int64_t skipped,
                      int64_t count) = 0;

  /// A vector, or for a count of 1 a scalar. More scalars than a vector may
  /// have are packed in words.
  Type getPieceType(int64_t count) const;
  Value pack(ArrayRef<Value> scalars);
  void unpack(Value piece, Values &scalars);

  SpirvBuilder &builder;
  Type scalar;
  int64_t scalarBytes, parts;
};

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_SPIRV_SPIRVMEMORY_H
