// What a file tells `dspk-compile --check`. None of it changes the code.

#ifndef DSPK_DIALECT_IR_CHECKOPS_TD
#define DSPK_DIALECT_IR_CHECKOPS_TD

include "dialect/ir/FoldOps.td"

def Dspk_ExampleOp : Dspk_Op<"example", [HasParent<"::mlir::ModuleOp">]> {
  let summary = "a launch, and what it must give";
  let description = [{
    ```mlir
    dspk.example @fir(%x = [[1], [2], [4]], %h = [1, -1]) -> (%y = [[1], [2]])
    ```

    The first list gives every `in` and `inout` array, and the numbers and
    sizes that have no default and follow from no shape. The second gives any
    of the arrays that the kernel writes. A complex element is `[re, im]`, and
    a float may be `inf`, `-inf` or `nan`.

    It runs in every choice of types that can hold its numbers. Integers must
    come out exactly, and floats to five digits of the array's largest.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, DictionaryAttr:$given,
                       DictionaryAttr:$expected);
  let hasVerifier = 1;
}

def Dspk_InputsOp : Dspk_IndexedOp<"inputs",
    [SingleBlockImplicitTerminator<"YieldOp">, HasParent<"KernelOp">]> {
  let summary = "what a kernel's callers give it";
  let description = [{
    ```mlir
    dspk.inputs (%M <= %N, %mode <= 3) unwritten (%y) {
      dspk.draw %rows from 0 to %N - 1 distinct
    }
    ```

    It stands directly in a kernel, and each of its three parts is optional.
    Sizes are drawn so that the conditions hold; unlike those of
    `dspk.require`, no launch tests them. `unwritten` lists the `out` arrays
    that the kernel need not fill.

    The body runs once the arguments have random values, and before the kernel.
    It is ordinary code that may also write `in` arrays, so it can build any
    table. A kernel with several of these is checked with each.
  }];
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 0;
}

def Dspk_DrawOp : Dspk_IndexedOp<"draw", [],
    (ins OptionalAttr<DenseF64ArrayAttr>:$reals, UnitAttr:$unbounded,
         DefaultValuedAttr<SI64Attr, "1">:$step, UnitAttr:$distinct)> {
  let summary = "random values for an array, a part of one, or a number";
  let description = [{
    ```mlir
    dspk.draw %variances from 0.5 to 2.0
    dspk.draw %neighbors[%c] from 0 to %C - 1 distinct
    dspk.draw %shift from 0 to 32 * %P by 16
    dspk.draw %keys
    ```

    It stands in `dspk.inputs`, or in a function called there. The bounds are
    two index expressions, or for floats also two numbers with a point, and
    both are included. Without them, an integer takes any value of its type.
    `by` and `distinct` give whole numbers. Sizes that leave too few values to
    draw from are not used.
  }];
  // The last two indices are the bounds, unless `reals` or `unbounded` is set.
  let skipDefaultBuilders = 0;
  let extraClassDeclaration = [{
    Value getTarget() { return getOperand(0); }
  }];
}

#endif // DSPK_DIALECT_IR_CHECKOPS_TD
