"""The ops of `arith` and `math`."""

import numpy as np

from differential import bounded
from differential.bounded import Number, rounded, select
from differential.generator.builder import Function
from differential.generator.inputs import Inputs
from differential.program import Value, show_all

EXACT_UNARY: dict[str, Function] = {
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
}
# Each has a slope of at most 1 on the domain that `elementary` gives it.
ELEMENTARY: dict[str, Function] = {
    "math.sqrt": np.sqrt,
    "math.exp": np.exp,
    "math.log": np.log,
    "math.log1p": np.log1p,
    "math.sin": np.sin,
    "math.cos": np.cos,
    "math.tanh": np.tanh,
    "math.atan2": np.arctan2,
    "math.powf": np.power,
}
INTEGER_BINARY: dict[str, Function] = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.minsi": np.minimum,
    "arith.maxsi": np.maximum,
}
# These take a second operand from 1 to 8.
INTEGER_DIVIDING: dict[str, Function] = {
    "arith.divsi": lambda a, b: (a - np.fmod(a, b)) // b,
    "arith.remsi": np.fmod,
    "arith.divui": lambda a, b: a % 2**32 // b,
    "arith.remui": lambda a, b: a % 2**32 % b,
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "arith.shrui": lambda a, b: a % 2**32 >> b,
}
COMPARISONS: dict[str, Function] = {
    "arith.cmpf olt,": np.less,
    "arith.cmpf oge,": np.greater_equal,
    "arith.cmpf une,": np.not_equal,
    "arith.cmpf ugt,": lambda a, b: ~np.less_equal(a, b),
    "arith.cmpi slt,": np.less,
    "arith.cmpi ne,": np.not_equal,
    "arith.cmpi ule,": lambda a, b: a % 2**32 <= b % 2**32,
}


class Arithmetic(Inputs):
    def operand(self, type: str) -> Value:
        known = [value for value in self.scope.values if value.type == type]
        unused = [value for value in known if not value.used]
        if unused and self.chance(0.85):
            value = unused[-1]
        elif known and self.chance(0.3):
            value = self.pick(*known)
        elif type == "i1":
            value = self.condition()
        elif type == "i32" and self.chance(0.3):
            self.named_index()
            value = self.cast(self.scope.values[-1], type)
        else:
            value = self.convert(self.read_input(self.pick(type, "")), type)
        value.used = True
        return value

    def exact(self) -> Value:
        known = [v for v in self.scope.values if v.type == "real" and v.exact]
        return self.pick(*known) if self.chance(0.3) else self.read_input("real")

    def convert(self, value: Value, type: str) -> Value:
        if value.type == type:
            return value
        if type == "i32" and value.type == "real" and not value.exact:
            value = self.exact()
        elif type == "real" and value.type == "i32" and not value.exact:
            # A huge term would hide errors in those that it is added to.
            value = self.integer("arith.remsi", value, self.constant(13, "i32"))
        return self.cast(value, type)

    def unrounded(self, op: str, function: Function, *operands: Value) -> Value:
        """An op whose result is as far off as the worst of its operands."""
        return self.apply(
            op,
            operands,
            lambda *numbers: Number(
                function(*(number.value for number in numbers)),
                np.maximum(numbers[0].error, numbers[-1].error),
            ),
        )

    def at_least_one(self) -> Value:
        size = self.unrounded("math.absf", np.abs, self.operand("real"))
        return self.add(size, self.constant(1.0))

    def elementary(self) -> Value:
        op = self.pick(*ELEMENTARY)
        if op in ("math.sin", "math.cos"):
            x = self.operand("real")
            x = self.unrounded("arith.minimumf", np.minimum, x, self.constant(99.0))
            x = self.unrounded("arith.maximumf", np.maximum, x, self.constant(-99.0))
            operands = [x]
        elif op in ("math.tanh", "math.atan2"):
            operands = [self.operand("real")]
            operands += [self.at_least_one()] if op == "math.atan2" else []
        elif op == "math.exp":
            operands = [self.unrounded("arith.negf", np.negative, self.at_least_one())]
        else:
            operands = [self.at_least_one()]
            operands += [self.constant(0.75)] if op == "math.powf" else []
        return self.apply(
            op,
            operands,
            lambda *numbers: rounded(
                ELEMENTARY[op](*(number.value for number in numbers)),
                sum(number.error for number in numbers) + bounded.TINY,
                4 * self.epsilon,
            ),
        )

    def real_arithmetic(self) -> Value:
        def real() -> Value:
            return self.operand("real")

        def divide(x: Number, y: Number) -> Number:
            quotient = Number(x.value / y.value)
            error = x.error + quotient.size * y.error + np.where(y.error < 0.5, 0, 1e30)
            return rounded(quotient.value, error, 2 * self.epsilon)

        def fuse(x: Number, y: Number, z: Number) -> Number:
            product = bounded.multiply(x, y, self.epsilon)
            error = product.error + z.error
            return rounded(product.value + z.value, error, self.epsilon)

        return self.pick(
            lambda: self.add(real(), real(), self.pick(1, -1)),
            lambda: self.multiply(real(), real()),
            lambda: self.add(self.multiply(real(), real()), real(), self.pick(1, -1)),
            lambda: self.apply("math.fma", [real(), real(), real()], fuse),
            lambda: self.apply("arith.divf", [real(), self.at_least_one()], divide),
            lambda: self.unrounded("arith.minimumf", np.minimum, real(), real()),
            lambda: self.unrounded("arith.maximumf", np.maximum, real(), real()),
            lambda: self.unrounded("math.copysign", np.copysign, real(), self.exact()),
            lambda: self.unrounded(*self.pick(*EXACT_UNARY.items()), self.exact()),
            self.elementary,
        )()

    def integer(self, op: str, a: Value, b: Value) -> Value:
        function = (INTEGER_BINARY | INTEGER_DIVIDING)[op]
        return self.apply(
            op, [a, b], lambda x, y: bounded.wrap(function(x.value, y.value), np.int32)
        )

    def integer_arithmetic(self) -> Value:
        op = self.pick(*INTEGER_BINARY, *INTEGER_DIVIDING)
        a, b = self.operand("i32"), self.operand("i32")
        if op in INTEGER_DIVIDING:
            b = self.integer("arith.andi", b, self.constant(7, "i32"))
            b = self.integer("arith.addi", b, self.constant(1, "i32"))
        return self.integer(op, a, b)

    def condition(self) -> Value:
        if self.chance(0.5):
            tests = self.conditions(1)
            text = f"dspk.test ({show_all(tests)})"
            return self.emit(["i1"], text, lambda s: [Number(s.holds(tests))])[0]
        if self.chance(0.2):
            op = self.pick("arith.andi", "arith.ori", "arith.xori")
            a, b = self.condition(), self.operand("i1")
            return self.unrounded(op, INTEGER_BINARY[op], a, b)
        op, compare = self.pick(*COMPARISONS.items())
        operands = [self.exact() if "cmpf" in op else self.operand("i32") for _ in "ab"]
        return self.apply(
            op, operands, lambda x, y: Number(compare(x.value, y.value)), "i1"
        )

    def choose(self) -> Value:
        type = self.pick("real", "real", "i32")
        operands = [self.operand("i1"), self.operand(type), self.operand(type)]
        return self.apply(
            "arith.select", operands, lambda c, a, b: select(c.value, a, b)
        )

    def long_integer(self) -> Value:
        """An i64 that fills both of its halves."""
        factors = self.cast(self.operand("i32"), "i64"), self.constant(3**21, "i64")
        return self.apply(
            "arith.muli", factors, lambda x, y: Number(np.multiply(x.value, y.value))
        )

    def digest(self, value: Value) -> Value:
        """An i32 that depends on both halves of an i64."""
        operands = value, self.constant(32, "i64")
        high = self.apply("arith.shrsi", operands, lambda x, _: Number(x.value >> 32))
        return self.integer(
            "arith.xori", self.cast(high, "i32"), self.cast(value, "i32")
        )
