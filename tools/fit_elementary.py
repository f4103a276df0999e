"""Prints the constants of the elementary functions. Needs mpmath.

python3 tools/fit_elementary.py | clang-format-22 > passes/math/ElementaryConstants.cpp
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import mpmath
from mpmath import atan, atanh, cos, erf, erfc, exp, log, mpf, sin, sqrt, tanh

# Enough for the cancellation near 0 in the functions below.
mpmath.mp.prec = 400

# What a polynomial may add to the relative error of a result, in roundings.
TOLERANCE = 1 / 16
# Where the first polynomial of erf ends.
ERF_SERIES_END = 0.875
# The points of a fit by least squares. More take longer, and miss less between them.
NODES = 120


@dataclass(frozen=True)
class Format:
    name: str
    precision: int
    exponent_bits: int
    # From here on, erf rounds to 1.
    erf_saturation: float


@dataclass(frozen=True)
class Series:
    """What is left of a function after the terms that the compiler writes out."""

    name: str
    function: Callable[[mpf], mpf]
    interval: tuple[float, float]
    # The most that an error in it changes the result, relatively.
    weight: float


def even(
    name: str, function: Callable[[mpf], mpf], reach: float, weight: float
) -> Series:
    """A series in the square of an argument no greater than `reach`."""
    # The functions are 0/0 at 0 itself.
    return Series(name, lambda z: function(sqrt(z)), (1e-20, reach**2), weight)


def list_series(format: Format) -> list[Series]:
    # (m - 1) / (m + 1) for m = sqrt(2).
    s = 0.1716
    # A power multiplies the error of its logarithm by up to this.
    gain = 2 ** (format.exponent_bits - 1)
    return [
        Series("exp", lambda r: (exp(r) - 1 - r) / r**2, (-0.347, 0.3471), 0.17),
        even("log", lambda x: 2 * (atanh(x) - x) / x**3, s, s**2 / 2),
        even("pow", lambda x: 2 * (atanh(x) - x - x**3 / 3) / x**5, s, gain * s**4 / 2),
        even("sin", lambda x: (sin(x) - x) / x**3, 0.9, 0.93),
        even("cos", lambda x: (cos(x) - 1 + x**2 / 2) / x**4, 0.9, 1.06),
        even("tanh", lambda x: (tanh(x) - x) / x**3, 0.75, 0.67),
        even("atan", lambda x: (atan(x) - x) / x**3, 0.5, 0.27),
        even("erf", lambda x: (erf(x) - x) / x, ERF_SERIES_END, 1.12),
    ]


def rounded(value: mpf, bits: int) -> float:
    with mpmath.workprec(bits):
        return float(+value)


def fit(series: Series, format: Format) -> list[float]:
    """The shortest Chebyshev interpolant that will do, highest power first."""
    for terms in itertools.count(2):
        coefficients, error = mpmath.chebyfit(
            series.function, series.interval, terms, error=True
        )
        if error * series.weight < TOLERANCE * 2.0**-format.precision:
            break
    return [rounded(each, format.precision) for each in coefficients]


def fit_erfc(format: Format) -> list[float]:
    """Like `fit`, but by least squares: the weight of an error falls as erfc does."""
    start, reach = mpf(ERF_SERIES_END), format.erf_saturation - ERF_SERIES_END
    nodes = [reach * sin(mpmath.pi / 2 * (i + 1) / NODES) ** 2 for i in range(NODES)]
    # With these, a residual is a relative error of erf.
    weights = [erfc(start + u) / erf(start + u) for u in nodes]
    points = list(zip(nodes, weights, strict=True))
    wanted = mpmath.matrix([w * log(erfc(start + u) / erfc(start)) for u, w in points])
    for terms in itertools.count(2):
        powers = mpmath.matrix(
            [[w * u**k for k in range(terms, 0, -1)] for u, w in points]
        )
        coefficients = mpmath.lu_solve(powers, wanted)
        error = mpmath.norm(powers * coefficients - wanted, mpmath.inf)
        if error < TOLERANCE * 2.0**-format.precision:
            break
    return [rounded(each, format.precision) for each in coefficients]


def split(value: mpf, *widths: int) -> list[float]:
    """Numbers of these many bits, whose sum is nearly `value`."""
    parts = []
    for bits in widths:
        parts.append(rounded(value, bits))
        value -= parts[-1]
    return parts


def print_constants(format: Format) -> None:
    full = format.precision
    fields = {series.name: fit(series, format) for series in list_series(format)}
    fields["erfc"] = fit_erfc(format)
    fields["erfcAtSeriesEnd"] = split(erfc(ERF_SERIES_END), full)
    fields["ln2"] = split(log(2), full - format.exponent_bits, full)
    fields["log10Of2"] = split(log(2, 10), full - format.exponent_bits, full)
    fields["halfPi"] = split(mpmath.pi / 2, full, full, full)
    fields["quarterPi"] = split(mpmath.pi / 4, full - 2, full)
    fields["twoThirds"] = split(mpf(2) / 3, full, full)
    fields["log2OfE"] = split(1 / log(2), full, full)
    fields["log10OfE"] = split(1 / log(10), full, full)
    print(f"static const ElementaryConstants k{format.name} = {{")
    for name, numbers in fields.items():
        digits = 9 if full <= 24 else 17
        text = ", ".join(f"{x:.{digits}g}" for x in numbers)
        print(f".{name} = {text}," if len(numbers) == 1 else f".{name} = {{{text}}},")
    print("};")


def main() -> None:
    print("// Written by tools/fit_elementary.py.\n")
    print('#include "passes/math/ElementaryConstants.h"\n')
    print("namespace dspk::compiler {\n")
    print("// NOLINTBEGIN(modernize-use-std-numbers): these are parts and fits.")
    print("const ElementaryConstants &ElementaryConstants::get(bool isDouble) {")
    print_constants(Format("Single", 24, 8, 4))
    print_constants(Format("Double", 53, 11, 6))
    print("return isDouble ? kDouble : kSingle;\n}")
    print("// NOLINTEND(modernize-use-std-numbers)\n")
    print("} // namespace dspk::compiler")


if __name__ == "__main__":
    main()
