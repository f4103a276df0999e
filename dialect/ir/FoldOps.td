// The language's associative folds. Each names its operation: `add`, `min` or
// `max`, or else brings a region that combines two lists of values.

#ifndef DSPK_DIALECT_IR_FOLDOPS_TD
#define DSPK_DIALECT_IR_FOLDOPS_TD

include "dialect/ir/Ops.td"

def Dspk_ReduceOp : Dspk_IndexedOp<"reduce", [Dspk_Body, RecursiveMemoryEffects],
    (ins StrArrayAttr:$names, OptionalAttr<StrAttr>:$fold,
         UnitAttr:$commutative, OptionalAttr<Dspk_Level>:$level)> {
  let summary = "an associative fold, in an order that the schedule chooses";
  let description = [{
    ```mlir
    %sum = dspk.reduce add (%i < %N, %j < %M) where (%j <= %i) { ... dspk.yield %term }
    %least, %at = dspk.reduce argmin (%i < %N) { ... }
    dspk.reduce smallest (%i < %N) into %values, %indices { ... }
    %low, %high = dspk.reduce (%i < %N) { ... dspk.yield %v, %v }
        combine commutative (%a, %b) with (%c, %d) identity (%big, %small) { ... }
    ```

    `add`, `min` and `max` fold one or several terms. The last two take floats
    and signed integers, and propagate NaN. With no terms the result is the
    fold's identity.

    `argmin` and `argmax` also give an `index`. `smallest` fills two scratch
    vectors, the second of `i32` or `i64`, with the least terms in ascending
    order. All three skip NaN, prefer the lower index, and give -1 for what they
    do not find.

    A combiner region must be associative, and its first list is the earlier.
    Terms keep their order unless it is `commutative`, which is much faster. It
    only computes, and uses nothing from outside but constants.
  }];
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region, MaxSizedRegion<1>:$combiner);
  let builders = [OpBuilder<(ins "TypeRange":$types, "StringRef":$fold,
                                 "Level":$level, "StringRef":$name,
                                 "const IndexExpr &":$count)>];
}

def Dspk_ScanOp : Dspk_Op<"scan", [SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "the fold of a team's terms up to this iteration";
  let description = [{
    ```mlir
    %place = dspk.scan exclusive add %count
    %gain, %y = dspk.scan %decay, %x
        combine (%g0, %y0) with (%g1, %y1) identity (%one, %zero) { ... }
    ```

    It stands directly in a team of one axis, and takes `add`, `min`, `max` or a
    combiner region as `dspk.reduce` does. `exclusive` leaves out this
    iteration's own term.
  }];
  // The operands are the terms, and then the identity of a combiner region.
  let arguments = (ins Variadic<AnyType>:$inputs, OptionalAttr<StrAttr>:$fold,
                       UnitAttr:$commutative, UnitAttr:$exclusive);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region MaxSizedRegion<1>:$combiner);
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    OperandRange getTerms() { return getInputs().take_front(getNumResults()); }
  }];
}

def Dspk_AccumulateOp : Dspk_IndexedOp<"accumulate",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>],
    (ins StrAttr:$fold, UnitAttr:$drops, UnitAttr:$owned)> {
  let summary = "folds a number into an element that iterations may share";
  let description = [{
    ```mlir
    dspk.accumulate add %one, %counts[%bin] edge drop where (%i < %N)
    dspk.accumulate add %re, %im, %grid[%u, %v]
    ```

    The element is an `i32`, an `i64` or a float, and the fold `add`, `min` or
    `max`; a complex element takes `add`. Other iterations may accumulate into
    it by the same fold, but not load or store it. Conditions and `edge drop`
    are as for `dspk.store`.

    Integers are atomic where they have to be, which on a CPU is slow: count in
    scratch first. An array of floats takes one fold throughout a kernel. Floats
    are added in an order that the variant and the sizes fix, or where a GPU's
    threads share an element, exactly in fixed point. So every run gives the
    same bits.
  }];
  // `owned` says that no two iterations of the kernel's `parallel` accumulate
  // into one element of the array.
  let skipDefaultBuilders = 0;
  let builders = [OpBuilder<(ins "StringRef":$fold, "ValueRange":$value,
                                 "Value":$array, "const Formulas &":$formulas)>];
  let extraClassDeclaration = [{
    Value getArray() { return getOperand(0); }
    /// A complex value is two.
    OperandRange getValue() { return getPlainOperands(*this).drop_front(); }
  }];
}

def Dspk_CombinerOp : Dspk_Op<"combiner",
    [SingleBlockImplicitTerminator<"YieldOp">, IsolatedFromAbove,
     HasParent<"KernelOp">]>, Dspk_Internal {
  let summary = "a combiner region, which the compiler has given a name";
  let description = [{
    It yields the combined values, and then the identity.
  }];
  let arguments = (ins StrAttr:$fold, UnitAttr:$commutative);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$fold (`commutative` $commutative^)? $region attr-dict";
}

def Dspk_SettleOp : Dspk_Op<"settle", [HasParent<"KernelOp">]>, Dspk_Internal {
  let summary = "folds a shadow into its array, once all blocks have run";
  let arguments = (ins StrAttr:$fold, Dspk_ArrayType:$shadow,
                       Dspk_ArrayType:$array);
  let assemblyFormat = [{
    $fold $shadow `into` $array attr-dict `:` qualified(type($shadow)) `into`
    qualified(type($array))
  }];
}

def Dspk_PrefixOp : Dspk_Op<"prefix", [SameVariadicOperandSize]>,
    Dspk_Internal {
  let summary = "one round of an exclusive scan, as the compiler has dealt it";
  let description = [{
    The terms of the vector, the register tile and the lanes around it follow
    one another. `state` has a scratch of rank 0 for each, with the fold of the
    earlier rounds.
  }];
  let arguments = (ins Variadic<AnyType>:$terms, Variadic<Dspk_ArrayType>:$state,
                       StrAttr:$fold);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $fold $terms `after` $state attr-dict `:` type($terms) `after`
    qualified(type($state)) `->` type($results)
  }];
}

#endif // DSPK_DIALECT_IR_FOLDOPS_TD
