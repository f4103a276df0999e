// Ops that only the compiler makes. With `arith`, `scf`, one-dimensional
// vectors and `dspk.scratch`, they are the portable form that emitters take.

#ifndef DSPK_DIALECT_IR_PORTABLEOPS_TD
#define DSPK_DIALECT_IR_PORTABLEOPS_TD

include "dialect/ir/CheckOps.td"

def Dspk_GridOp : Dspk_IndexedOp<"grid", [HasParent<"KernelOp">],
    (ins I64Attr:$threads)> {
  let summary = "how many blocks a launch runs, and the threads of each";
  let description = [{
    A second index, unless data decides it, bounds a thread's loop iterations.
  }];
  let builders = [OpBuilder<(ins "ArrayRef<IndexExpr>":$counts, "int64_t":$threads)>];
  let hasVerifier = 0;
}

def Dspk_WorkersOp : Dspk_IndexedOp<"workers", [HasParent<"KernelOp">]> {
  let summary = "what a launch dispatches in place of the grid's blocks";
  let description = [{
    The first index counts the workers, which share the grid's blocks. The
    second counts the blocks of a finishing dispatch, which follows them.
  }];
  let builders = [OpBuilder<(ins "const IndexExpr &":$workers,
                                 "const IndexExpr &":$finishing)>];
  let hasCustomAssemblyFormat = 0;
  let hasVerifier = 0;
  let assemblyFormat = "$formulas (`of` $inputs^ `:` type($inputs))? attr-dict";
}

def Dspk_HoldOp : Dspk_IndexedOp<"hold", [HasParent<"KernelOp">]> {
  let summary = "the bytes of fast memory that a launch gives each block";
  let description = [{
    Without it, the code declares all the fast memory that its arrays span.
  }];
  let builders = [OpBuilder<(ins "const IndexExpr &":$bytes)>];
  let hasCustomAssemblyFormat = 0;
  let hasVerifier = 0;
  let assemblyFormat = "$formulas (`of` $inputs^ `:` type($inputs))? attr-dict";
}

def Dspk_FinishingOp : Dspk_Op<"finishing", [Pure]> {
  let summary = "1 in the finishing dispatch, and 0 in the workers'";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Dspk_BlockIdOp : Dspk_Op<"block_id", [Pure]> {
  let summary = "this block's number in the launch";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Dspk_ThreadIdOp : Dspk_Op<"thread_id", [Pure]> {
  let summary = "this thread's number in its block";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Dspk_BarrierOp : Dspk_Op<"barrier"> {
  let summary = "waits for the block's threads, and orders their memory accesses";
  let description = [{
    It covers shared scratch, and with `global` the kernel's arrays too.
  }];
  let arguments = (ins UnitAttr:$global);
  let assemblyFormat = "(`global` $global^)? attr-dict";
}

def Dspk_ShuffleOp : Dspk_Op<"shuffle"> {
  let summary = "the value of the thread whose number differs in these bits";
  let description = [{ Both are in one subgroup, all of which takes part. }];
  let arguments = (ins I32:$value, I64Attr:$bits);
  let results = (outs I32:$result);
  let assemblyFormat = "$value `xor` $bits attr-dict";
}

def Dspk_SubgroupFoldOp : Dspk_Op<"subgroup_fold"> {
  let summary = "`add`, `min` or `max` of a word of each thread of the subgroup";
  let arguments = (ins StrAttr:$fold, I32:$value);
  let results = (outs I32:$result);
  let assemblyFormat = "$fold $value attr-dict";
}

def Dspk_SharedOp : Dspk_Op<"shared", [Pure, HasParent<"KernelOp">]> {
  let summary = "an array in the block's fast memory";
  let description = [{
    It has `elements` elements. The arrays of a kernel do not overlap, and
    `offset` is this one's place among them in bytes.
  }];
  let arguments = (ins I64Attr:$offset, I64Attr:$elements);
  let results = (outs Dspk_ArrayType:$result);
  let assemblyFormat = "$elements `at` $offset attr-dict `:` qualified(type($result))";
}

def Dspk_StrideOp : Dspk_Op<"stride", [Pure]> {
  let summary = "the stride of a kernel's array along an axis, in elements";
  let arguments = (ins Dspk_ArrayType:$array, I64Attr:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "custom<Untyped>($array, type($array)) `,` $axis attr-dict";
}

def Dspk_ReadOp : Dspk_Op<"read",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "consecutive scalars, from an element offset";
  let description = [{
    A complex element is two scalars. The address is a multiple of `alignment`
    bytes. Only on a CPU may there be a mask, with a bit for each scalar and
    zero where it is clear, or a vector of offsets to gather from, which count
    scalars. A `live` scalar may change at any time, by `atomic`.
  }];
  let arguments = (ins Dspk_ArrayType:$array, AnyType:$offset,
                       Optional<AnyType>:$mask, I64Attr:$alignment, UnitAttr:$live);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    custom<Untyped>($array, type($array))
    `` `[` custom<Untyped>($offset, type($offset)) `]`
    (`mask` $mask^ `:` type($mask))? `align` $alignment attr-dict `:` type($result)
  }];
}

def Dspk_WriteOp : Dspk_Op<"write",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "the converse of `read`";
  let description = [{ A CPU may mask a scalar too, which takes no branch. }];
  let arguments = (ins AnyType:$value, Dspk_ArrayType:$array, AnyType:$offset,
                       Optional<AnyType>:$mask, I64Attr:$alignment);
  let assemblyFormat = [{
    $value `,` custom<Untyped>($array, type($array))
    `` `[` custom<Untyped>($offset, type($offset)) `]`
    (`mask` $mask^ `:` type($mask))? `align` $alignment attr-dict `:` type($value)
  }];
}

def Dspk_AtomicOp : Dspk_Op<"atomic",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "folds an integer into an element, in no order but indivisibly";
  let arguments = (ins StrAttr:$fold, AnyType:$value, Dspk_ArrayType:$array,
                       Index:$offset);
  let assemblyFormat = [{
    $fold $value `,` custom<Untyped>($array, type($array)) `` `[` $offset `]`
    attr-dict `:` type($value)
  }];
}

#endif // DSPK_DIALECT_IR_PORTABLEOPS_TD
