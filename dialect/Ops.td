// The language that kernels are written in.

#ifndef DSPK_DIALECT_OPS_TD
#define DSPK_DIALECT_OPS_TD

include "dialect/Dialect.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Dspk_Op<string mnemonic, list<Trait> traits = []>
    : Op<Dspk_Dialect, mnemonic, traits>;

def Dspk_HasFormulas : NativeOpTrait<"HasFormulas"> {
  let cppNamespace = "::dspk::compiler";
}

// An op with index expressions; Formulas.h says how they are stored.
class Dspk_IndexedOp<string mnemonic, list<Trait> traits = [], dag attrs = (ins)>
    : Dspk_Op<mnemonic, !listconcat([Dspk_HasFormulas], traits)> {
  let arguments = !con((ins Variadic<AnyType>:$inputs,
                            DenseI64ArrayAttr:$formulas), attrs);
  let skipDefaultBuilders = 1;
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Dspk_Body : TraitList<[
  SingleBlockImplicitTerminator<"YieldOp">,
  DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]>;

class Dspk_Routine<string mnemonic, dag attrs>
    : Dspk_Op<mnemonic, [Dspk_Body, Symbol, IsolatedFromAbove]> {
  // The body's arguments are the parameters, then the sizes that only shapes
  // name.
  let arguments = !con((ins SymbolNameAttr:$sym_name,
    TypedArrayAttrBase<Dspk_ParameterAttr, "parameters">:$parameters,
    StrArrayAttr:$sizes), attrs);
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Dspk_KernelOp : Dspk_Routine<"kernel", (ins
    TypedArrayAttrBase<Dspk_ChoiceAttr, "choices">:$choices,
    TypedArrayAttrBase<Dspk_FastAttr, "fast cases">:$cases,
    UnitAttr:$plain)> {
  let summary = "one launch";
  let description = [{
    Arrays are `in`, `out` or `inout`, with shapes over named sizes. Scalars
    may have a default. Each `fast` clause names the axis of stride 1 of some
    arrays (the last axis of the others) and may fix sizes. A `plain` kernel has
    no fast case.

    ```mlir
    dspk.kernel @scale<count: i16 | u16>(%x: in count[%T, %C],
                                         %y: out real[%T, %C], %by: real = 1.0)
        fast rows(%x: 1, %y: 1) fast stereo(%C = 2) { ... }
    ```
  }];
}

def Dspk_FuncOp : Dspk_Routine<"func", (ins)> {
  let summary = "code that kernels share; always inlined";
  let description = [{
    ```mlir
    dspk.func @at(%x: in real[%N], %i: index) -> real { ... dspk.yield %v }
    ```
  }];
}

def Dspk_ImportOp : Dspk_Op<"import", [HasParent<"::mlir::ModuleOp">]> {
  let summary = "brings in the functions and tunables of another file";
  let arguments = (ins StrAttr:$path);
  let assemblyFormat = "$path attr-dict";
}

def Dspk_TunableOp : Dspk_Op<"tunable", [Symbol]> {
  let summary = "a constant whose best value depends on the device";
  let description = [{
    A kernel takes it as the parameter `%L: @chunk`.

    ```mlir
    dspk.tunable @chunk [16, 32] "Longer chunks reread less and spill sooner."
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, DenseI64ArrayAttr:$candidates,
                       StrAttr:$doc);
  let assemblyFormat = "$sym_name $candidates $doc attr-dict";
  let hasVerifier = 1;
}

def Dspk_RequireOp : Dspk_IndexedOp<"require", [HasParent<"KernelOp">]> {
  let summary = "conditions on the sizes, without which a launch is refused";
  let description = [{ `dspk.require (1 <= %W)` }];
  let builders = [OpBuilder<(ins "ArrayRef<IndexExpr>":$conditions)>];
}

def Dspk_CallOp : Dspk_IndexedOp<"call",
    [DeclareOpInterfaceMethods<SymbolUserOpInterface>],
    (ins FlatSymbolRefAttr:$callee)> {
  let summary = "the body of a function, in place";
  let description = [{ `%v = dspk.call @at(%x, %i + 1) -> real` }];
  let results = (outs Variadic<AnyType>:$results);
  let skipDefaultBuilders = 0;
  let hasVerifier = 0;
}

def Dspk_YieldOp : Dspk_Op<"yield", [Pure, Terminator]> {
  let summary = "ends a body with its results";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ValueRange()); }]>];
  let hasCustomAssemblyFormat = 1;
}

def Dspk_ParallelOp : Dspk_IndexedOp<"parallel",
    [Dspk_Body, RecursiveMemoryEffects],
    (ins StrArrayAttr:$names, OptionalAttr<Dspk_Level>:$level)> {
  let summary = "independent iterations";
  let description = [{
    `dspk.parallel (%t < %T, %c < %C) { ... }`

    One inside another is a team, whose iterations share the outer one's
    scratch. Tiling gives the others a level: `dspk.parallel lanes (%t < 32) { ... }`.
  }];
  let regions = (region SizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "std::optional<Level>":$level,
    "ArrayRef<StringRef>":$names, "ArrayRef<IndexExpr>":$counts)>];
}

def Dspk_WhereOp : Dspk_IndexedOp<"where"> {
  let summary = "holds the `where` of the `parallel` or `reduce` around it";
  let builders = [OpBuilder<(ins "ArrayRef<IndexExpr>":$conditions)>];
}

def Dspk_LoopOp : Dspk_IndexedOp<"loop", [Dspk_Body, RecursiveMemoryEffects],
    (ins StrArrayAttr:$names, OptionalAttr<DenseI64ArrayAttr>:$flags,
         UnitAttr:$unrolled, OptionalAttr<StrAttr>:$fold,
         DefaultValuedAttr<I64Attr, "1">:$unroll, UnitAttr:$roll)> {
  let summary = "ordered, counted iterations with carried values";
  let description = [{
    `%last = dspk.loop (%i < %N) carry (%sum = %zero) { ... dspk.yield %next }`

    With `while (%go)` it ends once that carried `i1` is false; `flags` has its
    position. Passes may list several, and then it runs while any is true in any
    lane. An `unrolled` loop is replaced by copies of its body.

    The compiler marks a loop that was a reduction with `fold`, since that one
    may be reordered. `unroll` and `roll` are requests to the jam pass.
  }];
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "StringRef":$name, "const IndexExpr &":$count,
                                 "ValueRange":$initial)>];
  let extraClassDeclaration = [{
    IndexExpr getCount() { return getIndices().front(); }
    Value getIndex() { return getBody()->getArgument(0); }
    OperandRange getInitial() { return getPlainOperands(*this); }
    Block::BlockArgListType getCarried() {
      return getBody()->getArguments().drop_front();
    }
    Operation *getYield() { return getBody()->getTerminator(); }
    /// Takes the `flags` and `fold` of a loop with the same carried values.
    void inheritMeaning(LoopOp original) {
      setFlagsAttr(original.getFlagsAttr());
      setFoldAttr(original.getFoldAttr());
    }
  }];
}

def Dspk_IndexOp : Dspk_IndexedOp<"index", [Pure]> {
  let summary = "names an index expression";
  let description = [{ `%start = dspk.index %chunk * %W` }];
  let results = (outs AnyType:$result);
  let builders = [OpBuilder<(ins "const IndexExpr &":$expr,
                                 CArg<"int64_t", "0">:$width)>];
}

def Dspk_TestOp : Dspk_IndexedOp<"test", [Pure]> {
  let summary = "whether all of some comparisons of indices hold";
  let description = [{ `%inside = dspk.test (1 <= %t, %t + 1 < %T)` }];
  let results = (outs AnyType:$result);
  let builders = [OpBuilder<(ins "ArrayRef<IndexExpr>":$conditions,
                                 CArg<"int64_t", "0">:$width)>];
}

def Dspk_LoadOp : Dspk_IndexedOp<"load",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>],
    (ins OptionalAttr<Dspk_Edge>:$edge)> {
  let summary = "an element of an array; two values if it is complex";
  let description = [{
    `%v = dspk.load %x[%t - 1, %c] edge clamp where (%c < 8)`

    The result is zero where the conditions fail or the index is out of range.
    `edge zero` says that the latter is meant, and `edge clamp` takes the
    nearest element instead.
  }];
  let results = (outs Variadic<AnyType>:$results);
  let builders = [OpBuilder<(ins "Value":$array, "const Formulas &":$formulas,
                                 CArg<"int64_t", "0">:$width)>];
  let extraClassDeclaration = [{
    Value getArray() { return getOperand(0); }
  }];
}

def Dspk_StoreOp : Dspk_IndexedOp<"store",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "sets an element of an array";
  let description = [{
    `dspk.store %re, %im, %z[%t, %c] where (%t < %N)`

    Nothing happens where the conditions fail or the index is out of range.
  }];
  let builders = [OpBuilder<(ins "ValueRange":$values, "Value":$array,
                                 "const Formulas &":$formulas)>];
  let extraClassDeclaration = [{
    Value getArray() { return getOperand(0); }
    OperandRange getValues() { return getPlainOperands(*this).drop_front(); }
  }];
}

def Dspk_ScratchOp : Dspk_IndexedOp<"scratch", [MemoryEffects<[MemAlloc]>],
    (ins UnitAttr:$exact, UnitAttr:$shared, UnitAttr:$alternates,
         DefaultValuedAttr<I64Attr, "0">:$laneAxes,
         OptionalAttr<I64Attr>:$offset)> {
  let summary = "a small array, private to the enclosing iteration";
  let description = [{
    `%state = dspk.scratch real[%S, 2]`

    Its shape must be constant once tunables and fixed sizes are known, and it
    starts undefined. On the compiler's own scratch, `exact` says that every access is in range,
    `shared` that a block's threads all use it, `alternates` that it is written
    in another half than the one being read, `laneAxes` counts leading axes that only a lane's own
    coordinates index, and `offset` is a place in the block's fast memory.
  }];
  let results = (outs Res<Dspk_ArrayType, "", [MemAlloc]>:$result);
  let builders = [OpBuilder<(ins "Type":$element, "bool":$complex,
                                 "ArrayRef<int64_t>":$shape)>];
  let extraClassDeclaration = [{
    /// The shape, in a specialized kernel.
    SmallVector<int64_t> getConstantShape();
    int64_t getBytes();
  }];
}

def Dspk_CastOp : Dspk_Op<"cast", [Pure]> {
  let summary = "converts between number types, generic ones too";
  let description = [{
    `%raw = dspk.cast %count to real`

    A float becomes an integer by rounding toward zero and saturating, and NaN
    becomes 0. An integer becomes a narrower one by wrapping.
  }];
  let arguments = (ins AnyType:$value);
  let results = (outs AnyType:$result);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

class Dspk_NumberOp<string mnemonic, list<Trait> traits = []>
    : Dspk_Op<mnemonic, !listconcat([Pure], traits)> {
  let results = (outs AnyType:$result);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Dspk_KeyOp : Dspk_NumberOp<"key"> {
  let summary = "an unsigned integer that orders as the number does, and back";
  let description = [{
    `%k = dspk.key %v`, and `%v = dspk.key %k to real`

    Both zeros have one key, and every NaN has the largest. A key is as wide as
    its number; that of a generic type is extended with zeros to `i64`.
  }];
  let arguments = (ins AnyType:$value, UnitAttr:$inverse);
}

def Dspk_LimitOp : Dspk_NumberOp<"limit"> {
  let summary = "a special value of a type";
  let description = [{
    `%infinity = dspk.limit max : real`

    `min` and `max` are infinite for a float. `epsilon` is the step after 1 and
    `tiny` the least normal number; both are 1 for an integer.
  }];
  let arguments = (ins Dspk_Limit:$which);
}

def Dspk_CompareOp : Dspk_NumberOp<"compare"> {
  let summary = "compares two numbers of any one type";
  let description = [{
    `%above = dspk.compare gt %v, %threshold`

    Only `ne` holds for NaN.
  }];
  let arguments = (ins Dspk_Order:$order, AnyType:$lhs, AnyType:$rhs);
}

def Dspk_CombineOp : Dspk_NumberOp<"combine"> {
  let summary = "`add`, `min` or `max` of two numbers of any one type";
  let description = [{ `%sum = dspk.combine add %a, %b` }];
  let arguments = (ins StrAttr:$fold, AnyType:$lhs, AnyType:$rhs);
}

#endif // DSPK_DIALECT_OPS_TD
