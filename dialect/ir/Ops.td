// The language that kernels are written in.

#ifndef DSPK_DIALECT_IR_OPS_TD
#define DSPK_DIALECT_IR_OPS_TD

include "dialect/ir/Dialect.td"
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
  let hasVerifier = 1;
}

// Keeps an op that authors never write out of the language's reference.
class Dspk_Internal;

def Dspk_Body : TraitList<[
  SingleBlockImplicitTerminator<"YieldOp">,
  DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]>;

class Dspk_Routine<string mnemonic, dag attrs>
    : Dspk_Op<mnemonic, [Dspk_Body, IsolatedFromAbove]> {
  // The body's arguments are the parameters, then the sizes that only shapes
  // name. It is no symbol, since the instances of a kernel share their name.
  let arguments = !con((ins StrAttr:$declaredName,
    TypedArrayAttrBase<Dspk_ParameterAttr, "parameters">:$parameters,
    StrArrayAttr:$sizes), attrs);
  let regions = (region SizedRegion<1>:$region);
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    StringRef getSymName() { return getDeclaredName(); }
  }];
}

def Dspk_KernelOp : Dspk_Routine<"kernel", (ins
    TypedArrayAttrBase<Dspk_ChoiceAttr, "choices">:$choices,
    TypedArrayAttrBase<Dspk_FastAttr, "fast cases">:$cases,
    UnitAttr:$plain)> {
  let summary = "one launch";
  let description = [{
    ```mlir
    dspk.kernel @scale<count: i16 | u16>(%x: in count[%T, %C], %y: out real[%T, %C],
                                         %by: real = 1.0, %skip: index = 0, %L: @chunk)
        fast rows(%x: 1, %y: 1) fast stereo(%C = 2) { ... }
    ```

    Arrays are `in`, `out` or `inout`, with shapes over named sizes. A size that
    only shapes name is found from the arrays of a launch, and the caller gives
    an `index`. Numbers may have a default. `<count: ...>` lists the types that
    a generic type stands for.

    Each `fast` clause is a case that gets scheduled variants. It names the axis
    of stride 1 of some arrays (the last axis of the others), and may fix sizes.
    Without one, row-major arrays are the fast case; with `plain` in their
    place, there is none. All other launches run the `general` variant.
  }];
}

def Dspk_FuncOp : Dspk_Routine<"func", (ins)> {
  let summary = "code that kernels share; always inlined";
  let description = [{
    ```mlir
    dspk.func @at(%x: in real[%N], %i: index) -> real { ... dspk.yield %v }
    ```

    The parser writes each call out, so no op refers to a function. Only one
    whose parameters all have types is kept as an op, to be verified.
  }];
}

def Dspk_TunableOp : Dspk_Op<"tunable", [Symbol]> {
  let summary = "a constant whose best value depends on the device";
  let description = [{
    ```mlir
    dspk.tunable @chunk [16, 32] "Longer chunks reread less and spill sooner."
    ```

    A kernel takes it as the parameter `%L: @chunk`, which shapes may use.
    Variants are compiled for each candidate. The text says what it trades.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, DenseI64ArrayAttr:$candidates,
                       StrAttr:$doc);
  let hasVerifier = 1;
}

def Dspk_RequireOp : Dspk_IndexedOp<"require", [HasParent<"KernelOp">]> {
  let summary = "conditions on the sizes, without which a launch is refused";
  let description = [{
    ```mlir
    dspk.require (1 <= %W, %W <= %T)
    ```

    It stands directly in a kernel, and compares the kernel's sizes alone.
  }];
  let builders = [OpBuilder<(ins "ArrayRef<IndexExpr>":$conditions)>];
}

def Dspk_YieldOp : Dspk_Op<"yield", [Pure, Terminator]> {
  let summary = "ends a body with its results";
  let description = [{
    ```mlir
    dspk.yield %re, %im
    ```

    It gives a function's results, a loop's next carried values, a reduction's
    terms or a combiner's results. A body without any needs none.
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ValueRange()); }]>];
}

def Dspk_ParallelOp : Dspk_IndexedOp<"parallel",
    [Dspk_Body, RecursiveMemoryEffects],
    (ins StrArrayAttr:$names, OptionalAttr<Dspk_Level>:$level)> {
  let summary = "independent iterations";
  let description = [{
    ```mlir
    dspk.parallel (%t < %T, %c < %C) where (%c <= %t) { ... }
    ```

    No iteration may touch an element that another writes. Those where the
    optional conditions fail do nothing.

    A kernel has at most one, last in its body and counted by sizes alone. One
    inside that is a team: its iterations share the outer iteration's scratch,
    data may count them, and all finish before the next statement.
  }];
  // Tiling gives it a level: `dspk.parallel lanes (%t < 32) { ... }`.
  let regions = (region SizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "std::optional<Level>":$level,
    "ArrayRef<StringRef>":$names, "ArrayRef<IndexExpr>":$counts)>];
}

def Dspk_WhereOp : Dspk_IndexedOp<"where">, Dspk_Internal {
  let summary = "holds the `where` of the `parallel` or `reduce` around it";
  let builders = [OpBuilder<(ins "ArrayRef<IndexExpr>":$conditions)>];
}

def Dspk_LoopOp : Dspk_IndexedOp<"loop", [Dspk_Body, RecursiveMemoryEffects],
    (ins StrArrayAttr:$names, OptionalAttr<DenseI64ArrayAttr>:$flags,
         UnitAttr:$unrolled, OptionalAttr<StrAttr>:$fold,
         DefaultValuedAttr<I64Attr, "1">:$unroll, UnitAttr:$roll)> {
  let summary = "ordered, counted iterations with carried values";
  let description = [{
    ```mlir
    %last = dspk.loop (%i < %N) carry (%sum = %zero) { ... dspk.yield %next }
    %at, %open = dspk.loop (%i < %N) carry (%p = %root, %go = %true) while (%go) { ... }
    dspk.loop (%r < %R) unrolled { ... }
    ```

    The results are the carried values after the last iteration. The count may
    be loaded; if it is not positive, nothing runs. With `while`, the loop ends
    once that carried `i1` is false. An `unrolled` loop needs a constant count,
    and is replaced by copies of its body.
  }];
  // `flags` has the position of `while`'s value. Passes may list several, and
  // then the loop runs while any is true in any lane. `fold` marks a loop that
  // was a reduction, and so may be reordered. `unroll` and `roll` are requests
  // to the jam pass.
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
  let description = [{
    ```mlir
    %start = dspk.index %chunk * %W + min(%i, %N - 1)
    ```

    An expression has numbers and `index` values, with `+`, `-`, `*`,
    `floordiv`, `ceildiv`, `mod`, `min` and `max`. An `i1` counts as 0 or 1.
    `mod` is never negative, and a divisor that is not positive gives 0.
  }];
  let results = (outs AnyType:$result);
  let builders = [OpBuilder<(ins "const IndexExpr &":$expr,
                                 CArg<"int64_t", "0">:$width)>];
}

def Dspk_TestOp : Dspk_IndexedOp<"test", [Pure]> {
  let summary = "whether all of some comparisons of indices hold";
  let description = [{
    ```mlir
    %inside = dspk.test (1 <= %t, %t + 1 < %T)
    ```

    The comparisons are `<`, `<=`, `==`, `>=` and `>`. The result is an `i1`,
    for `scf.if`, `arith.select` or an index.
  }];
  let results = (outs AnyType:$result);
  let builders = [OpBuilder<(ins "ArrayRef<IndexExpr>":$conditions,
                                 CArg<"int64_t", "0">:$width)>];
}

def Dspk_LoadOp : Dspk_IndexedOp<"load",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>],
    (ins OptionalAttr<Dspk_Edge>:$edge, UnitAttr:$live)> {
  let summary = "an element of an array; two values if it is complex";
  let description = [{
    ```mlir
    %v = dspk.load %x[%t - 1, %c] edge clamp where (%c < 8)
    %re, %im = dspk.load %z[%t]
    ```

    The result is zero where the conditions fail or the index is out of range.
    `edge zero` says that the latter is meant, and `edge clamp` takes the
    nearest element instead. Without either, `--check` reports it.

    With `live` after its subscripts, it reads an `i32` or `i64` of an argument
    that other iterations may be accumulating into, and sees any of their terms.
    It stands in a team.
  }];
  let results = (outs Variadic<AnyType>:$results);
  let builders = [OpBuilder<(ins "Value":$array, "const Formulas &":$formulas,
                                 CArg<"int64_t", "0">:$width)>];
  let extraClassDeclaration = [{
    Value getArray() { return getOperand(0); }
  }];
}

def Dspk_StoreOp : Dspk_IndexedOp<"store",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>],
    (ins UnitAttr:$drops)> {
  let summary = "sets an element of an array";
  let description = [{
    ```mlir
    dspk.store %v, %y[%t, %c] edge drop where (%c < 8)
    dspk.store %re, %im, %z[%t]
    ```

    Nothing happens where the conditions fail or the index is out of range.
    `edge drop` says that the latter is meant; without it, `--check` reports it.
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
         OptionalAttr<I64Attr>:$offset, UnitAttr:$workspace)> {
  let summary = "an array, private to the enclosing iteration";
  let description = [{
    ```mlir
    %state = dspk.scratch real[%S, 2]
    ```

    Its shape is any expression of the kernel's sizes, and it starts undefined.
    With a constant shape and constant indices it becomes registers. What the
    launch sizes, or fast memory cannot hold, lies in a workspace that the
    runtime provides.
  }];
  // On the compiler's own scratch, `exact` says that every access is in range,
  // `shared` that a block's threads all use it, and `alternates` that it is
  // written in another half than the one being read. `laneAxes` counts leading
  // axes that only a lane's own coordinates index, and `offset` is a place in
  // the block's fast memory. With `workspace` it lies in the device's memory.
  let results = (outs Res<Dspk_ArrayType, "", [MemAlloc]>:$result);
  let builders = [OpBuilder<(ins "Type":$element, "bool":$complex,
                                 "ArrayRef<int64_t>":$shape)>,
                  OpBuilder<(ins "Type":$element, "bool":$complex,
                                 "ArrayRef<IndexExpr>":$shape,
                                 "bool":$workspace)>];
  let extraClassDeclaration = [{
    /// Both are for scratch of a specialized kernel, outside the workspace.
    SmallVector<int64_t> getConstantShape();
    int64_t getBytes();
  }];
}

def Dspk_CastOp : Dspk_Op<"cast", [Pure]> {
  let summary = "converts between number types, generic ones too";
  let description = [{
    ```mlir
    %raw = dspk.cast %count to real
    ```

    Either type may be `index`, and the first `i1`. A float becomes an integer
    by rounding toward zero and saturating, and NaN becomes 0. An integer
    becomes a narrower one by wrapping.
  }];
  let arguments = (ins AnyType:$value);
  let results = (outs AnyType:$result);
  let hasVerifier = 1;
}

class Dspk_NumberOp<string mnemonic, list<Trait> traits = []>
    : Dspk_Op<mnemonic, !listconcat([Pure], traits)> {
  let results = (outs AnyType:$result);
  let hasVerifier = 1;
}

def Dspk_KeyOp : Dspk_NumberOp<"key"> {
  let summary = "an unsigned integer that orders as the number does, and back";
  let description = [{
    ```mlir
    %k = dspk.key %v
    %same = dspk.key %k to real
    ```

    Both zeros have one key, and every NaN has the largest. A key is as wide as
    its number; that of a generic type is extended with zeros to `i64`. Its type
    is signless, so use the unsigned ops of `arith` on it.
  }];
  let arguments = (ins AnyType:$value, UnitAttr:$inverse);
}

def Dspk_LimitOp : Dspk_NumberOp<"limit"> {
  let summary = "a special value of a type";
  let description = [{
    ```mlir
    %infinity = dspk.limit max : real
    ```

    `min` and `max` are infinite for a float. `epsilon` is the step after 1 and
    `tiny` the least normal number; both are 1 for an integer.
  }];
  let arguments = (ins Dspk_Limit:$which);
}

def Dspk_CompareOp : Dspk_NumberOp<"compare"> {
  let summary = "compares two numbers of any one type";
  let description = [{
    ```mlir
    %above = dspk.compare gt %v, %threshold
    ```

    The orders are `lt`, `le`, `eq`, `ne`, `ge` and `gt`, and the result is an
    `i1`. Only `ne` holds for NaN.
  }];
  let arguments = (ins Dspk_Order:$order, AnyType:$lhs, AnyType:$rhs);
}

def Dspk_CombineOp : Dspk_NumberOp<"combine"> {
  let summary = "`add`, `min` or `max` of two numbers of any one type";
  let description = [{
    ```mlir
    %sum = dspk.combine add %a, %b
    ```

    Unlike `arith`, it takes generic and unsigned types. `min` and `max`
    propagate NaN.
  }];
  let arguments = (ins StrAttr:$fold, AnyType:$lhs, AnyType:$rhs);
}

def Dspk_HypotOp : Dspk_Op<"hypot",
    [Pure, Elementwise, AllTypesMatch<["lhs", "rhs", "result"]>]> {
  let summary = "the square root of the sum of two squares";
  let description = [{
    ```mlir
    %radius = dspk.hypot %x, %y : !dspk.real
    ```

    Nothing overflows or underflows on the way. An infinite operand gives
    infinity, even beside NaN. It may stand wherever an op of `math` may.
  }];
  let arguments = (ins FloatLike:$lhs, FloatLike:$rhs);
  let results = (outs FloatLike:$result);
  let builders = [OpBuilder<(ins "Value":$lhs, "Value":$rhs), [{
    build($_builder, $_state, lhs.getType(), lhs, rhs);
  }]>];
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

#endif // DSPK_DIALECT_IR_OPS_TD
