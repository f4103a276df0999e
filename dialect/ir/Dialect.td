// The dialect, its types and its attributes.

#ifndef DSPK_DIALECT_IR_DIALECT_TD
#define DSPK_DIALECT_IR_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "mlir/IR/EnumAttr.td"

def Dspk_Dialect : Dialect {
  let name = "dspk";
  let cppNamespace = "::dspk::compiler";
  let summary = "Kernels as scalar loops over named sizes";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  // For the ops without an `assemblyFormat`, whose syntax is in dialect/syntax.
  let extraClassDeclaration = [{
    ::llvm::unique_function<void(::mlir::Operation *, ::mlir::OpAsmPrinter &)>
    getOperationPrinter(::mlir::Operation *op) const override;
  }];
}

class Dspk_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::dspk::compiler";
}

def Dspk_Access : Dspk_Enum<"Access", "what a kernel may do with an array", [
  I32EnumAttrCase<"In", 0, "in">,
  I32EnumAttrCase<"Out", 1, "out">,
  I32EnumAttrCase<"InOut", 2, "inout">,
  I32EnumAttrCase<"Scratch", 3, "scratch">]>;

def Dspk_Edge : Dspk_Enum<"Edge", "what a load gives outside its array", [
  I32EnumAttrCase<"Zero", 0, "zero">,
  I32EnumAttrCase<"Clamp", 1, "clamp">]>;

def Dspk_Order : Dspk_Enum<"Order", "a comparison", [
  I32EnumAttrCase<"Less", 0, "lt">,
  I32EnumAttrCase<"LessOrEqual", 1, "le">,
  I32EnumAttrCase<"Equal", 2, "eq">,
  I32EnumAttrCase<"NotEqual", 3, "ne">,
  I32EnumAttrCase<"GreaterOrEqual", 4, "ge">,
  I32EnumAttrCase<"Greater", 5, "gt">]>;

def Dspk_Limit : Dspk_Enum<"Limit", "a special value of a type", [
  I32EnumAttrCase<"Min", 0, "min">,
  I32EnumAttrCase<"Max", 1, "max">,
  I32EnumAttrCase<"Epsilon", 2, "epsilon">,
  I32EnumAttrCase<"Tiny", 3, "tiny">]>;

def Dspk_Level : Dspk_Enum<"Level", "what runs the iterations of an axis", [
  I32EnumAttrCase<"Blocks", 0, "blocks">,
  I32EnumAttrCase<"Lanes", 1, "lanes">,
  I32EnumAttrCase<"Registers", 2, "registers">,
  I32EnumAttrCase<"Vector", 3, "vector">]>;

class Dspk_Type<string name, string keyword, list<Trait> traits = []>
    : TypeDef<Dspk_Dialect, name, traits> {
  let mnemonic = keyword;
}

def Dspk_RealType : Dspk_Type<"Real", "real", [
    VectorElementTypeInterface,
    DeclareTypeInterfaceMethods<FloatTypeInterface>]> {
  let summary = "f32 or f64, chosen when a kernel is compiled";
  let description = [{
    It is usually spelled `real`. Every kernel that takes one is compiled for
    both.
  }];
}

def Dspk_BitsType : Dspk_Type<"Bits", "bits"> {
  let summary = "the integer as wide as `real`";
  let description = [{
    It holds the keys and bit patterns of `real`. Signatures and expressions spell
    it `bits`, and its unsigned twin `ubits`.
  }];
  // `arith` takes only built-in integers. So this is just a spelling, of an
  // integer of a width that no kernel has.
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{ static constexpr unsigned kWidth = 65; }];
}

def Dspk_GenericType : Dspk_Type<"Generic", "generic"> {
  let summary = "one of the element types that a kernel lists under this name";
  let description = [{
    For `<count: i16 | u16>` it is usually spelled `count`. Its values take
    `cast`, `key`, `limit`, `compare`, `combine`, the folds and `arith.select`.
    A kernel that does more with them is parsed once for each of the types.
  }];
  let parameters = (ins StringRefParameter<>:$typeName);
  let assemblyFormat = "`<` $typeName `>`";
}

def Dspk_ArrayType : Dspk_Type<"Array", "array"> {
  let summary = "a strided view";
  let description = [{
    The shape belongs to the parameter or scratch that defines the array.
    `unitAxis` has stride 1, or is -1. `alignment`, unless 0, is a number of
    bytes that divides the address and all other strides.
  }];
  let parameters = (ins "::mlir::Type":$element, "bool":$complex,
                        "unsigned":$rank, EnumParameter<Dspk_Access>:$access,
                        "int":$unitAxis, "unsigned":$alignment);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    /// The scalars in an element.
    unsigned getParts() const { return getComplex() ? 2 : 1; }
    /// Both need a specialized element type.
    unsigned getElementBytes() const;
    ::mlir::Type getSignlessElement() const;
  }];
}

class Dspk_Attr<string name, string keyword> : AttrDef<Dspk_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
}

def Dspk_ParameterAttr : Dspk_Attr<"Parameter", "parameter"> {
  let summary = "a parameter of a kernel or function";
  let description = [{
    `shape` holds encoded formulas over the body's arguments. `preset` is a
    scalar's default, or the tunable that it stands for.
  }];
  let parameters = (ins StringRefParameter<>:$parameterName,
                        "::mlir::DenseI64ArrayAttr":$shape,
                        OptionalParameter<"::mlir::Attribute">:$preset);
}

def Dspk_ChoiceAttr : Dspk_Attr<"Choice", "choice"> {
  let summary = "the types that a generic type stands for";
  let description = [{
    A kernel whose ops depend on the type stands in its file once for each
    option, with `chosen` in the generic type's place.
  }];
  let parameters = (ins StringRefParameter<>:$typeName,
                        "::mlir::ArrayAttr":$types,
                        OptionalParameter<"::mlir::Type">:$chosen);
}

def Dspk_FastAttr : Dspk_Attr<"Fast", "fast"> {
  let summary = "a case that gets scheduled variants";
  let description = [{
    `values` gives the axis of stride 1 of arrays, and the value of sizes.
  }];
  let parameters = (ins StringRefParameter<>:$caseName,
                        "::mlir::DictionaryAttr":$values);
}

#endif // DSPK_DIALECT_IR_DIALECT_TD
