// The portable form of a matrix unit: the hardware with which a subgroup of 32
// threads multiplies two small matrices in one instruction.

#ifndef DSPK_DIALECT_IR_MATRIXOPS_TD
#define DSPK_DIALECT_IR_MATRIXOPS_TD

include "dialect/ir/PortableOps.td"

def Dspk_MultiplyOp : Dspk_Op<"multiply"> {
  let summary = "a subgroup's product of two matrices in shared scratch";
  let description = [{
    The operands have `rows` and `columns` rows from their offsets on, and the
    result has the sum of products of each pair of those. An operand holds words
    of two 16-bit floats, or `i8`, or `f64`. `steps` lists, for the left and the
    right operand in turn, where each instruction's terms start in a row.
    `passes/matrix/Unit.h` says how the rows lie, and which thread gets what.

    Integers are exact, `f64` rounds as a chain of fused multiply-adds does, and
    `f32` may round toward zero. Only `await` may use the result.

    With `grouped`, four subgroups with consecutive rows and the same columns
    multiply together. They then have 16 rows each, and no addend.
  }];
  let arguments = (ins Dspk_ArrayType:$left, Index:$leftOffset,
                       Dspk_ArrayType:$right, Index:$rightOffset,
                       Optional<AnyType>:$addend, I64Attr:$rows, I64Attr:$columns,
                       DenseI64ArrayAttr:$steps, UnitAttr:$grouped);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    (`grouped` $grouped^)?
    $rows `of` custom<Untyped>($left, type($left)) `` `[` $leftOffset `]` `by`
    $columns `of` custom<Untyped>($right, type($right)) `` `[` $rightOffset `]`
    `at` $steps (`plus` $addend^ `:` type($addend))? attr-dict `->` type($result)
  }];
}

def Dspk_AwaitOp : Dspk_Op<"await", [AllTypesMatch<["product", "result"]>]> {
  let summary = "the result of a `multiply`, once the unit has finished it";
  let arguments = (ins AnyType:$product);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$product attr-dict `:` type($result)";
}

def Dspk_CopyOp : Dspk_Op<"copy"> {
  let summary = "starts to copy 4 or 16 aligned bytes to shared scratch";
  let arguments = (ins Dspk_ArrayType:$source, Index:$from,
                       Dspk_ArrayType:$target, Index:$to, I64Attr:$bytes);
  let assemblyFormat = [{
    $bytes `of` custom<Untyped>($source, type($source)) `` `[` $from `]`
    `to` custom<Untyped>($target, type($target)) `` `[` $to `]` attr-dict
  }];
}

def Dspk_PublishOp : Dspk_Op<"publish"> {
  let summary = "shows a thread's stores and copies to all, after the next barrier";
  let assemblyFormat = "attr-dict";
}

def Dspk_ToHalvesOp : Dspk_Op<"to_halves", [Pure]> {
  let summary = "two floats rounded to 16 bits, the first in a word's low bits";
  let arguments = (ins F32:$first, F32:$second);
  let results = (outs I32:$result);
  let assemblyFormat = "$first `,` $second attr-dict";
}

def Dspk_FromHalvesOp : Dspk_Op<"from_halves", [Pure]> {
  let summary = "the converse of `to_halves`";
  let arguments = (ins I32:$word);
  let results = (outs F32:$first, F32:$second);
  let assemblyFormat = "$word attr-dict";
}

#endif // DSPK_DIALECT_IR_MATRIXOPS_TD
