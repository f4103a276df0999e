// Builds the one function of a SPIR-V module, and what it declares.

#ifndef DSPK_CODEGEN_SPIRV_SPIRVBUILDER_H
#define DSPK_CODEGEN_SPIRV_SPIRVBUILDER_H

#include "codegen/Abi.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace dspk::compiler {

class SpirvBuilder : public ImplicitLocOpBuilder {
public:
  /// Starts at the top of the function.
  SpirvBuilder(Location loc, const Abi &abi);

  /// Ends the function, and makes it the entry point.
  spirv::ModuleOp finish();
  /// The schema's Feature bits for the types in use, and those required.
  uint32_t getFeatures() const;

  void require(schema::Feature feature) { required |= feature; }

  /// The type of one lane of a portable type.
  Type getLaneType(Type type);

  template <typename OpT>
  Value make(Type type, ValueRange operands) {
    return OpT::create(*this, TypeRange(type), operands);
  }
  /// An op whose result has the type of its operands.
  template <typename OpT>
  Value apply(Value lhs, Value rhs) {
    return make<OpT>(lhs.getType(), {lhs, rhs});
  }
  Value constant(TypedAttr value);
  /// An integer, wrapped to the width of `type`.
  Value constant(Type type, int64_t value);
  Value select(Value condition, Value then, Value otherwise);
  Value bitcast(Value value, Type type);
  /// Extends or truncates an integer or a boolean.
  Value resize(Value value, Type type, bool isSigned);

  /// These give pointers.
  Value declareLocal(Type type);
  Value declareGlobal(Type type, spirv::StorageClass storage);
  Value getElement(Value pointer, ValueRange indices);

  /// The x component of a built-in vector.
  Value readBuiltIn(spirv::BuiltIn builtIn);

private:
  const Abi &abi;
  OwningOpRef<spirv::ModuleOp> module;
  spirv::FuncOp function;
  SmallVector<Attribute> globals;
  DenseMap<spirv::BuiltIn, spirv::GlobalVariableOp> builtIns;
  DenseSet<Type> laneTypes;
  schema::Feature required = schema::Feature::NONE;

  spirv::GlobalVariableOp addGlobal(Type type, spirv::StorageClass storage);
};

} // namespace dspk::compiler

#endif // DSPK_CODEGEN_SPIRV_SPIRVBUILDER_H
