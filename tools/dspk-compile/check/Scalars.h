// Numbers as the interpreter holds them, and the ops that compute one.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_SCALARS_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_SCALARS_H

#include "dialect/ir/Ops.h"

#include <bit>

namespace dspk::compiler {

/// An integer, extended as its type says, or the bits of a double.
using Word = int64_t;

inline double toReal(Word word) { return std::bit_cast<double>(word); }
inline Word fromReal(double real) { return std::bit_cast<Word>(real); }

struct NumberType {
  NumberType() = default;
  /// Of a number, or of an array's scalars, once types are chosen.
  explicit NumberType(Type type);

  /// An integer of this type, from its low bits.
  Word wrap(uint64_t integer) const {
    return isUnsigned ? static_cast<Word>(asUnsigned(integer))
                      : asSigned(integer);
  }
  int64_t asSigned(uint64_t integer) const {
    return llvm::SignExtend64(integer, bits);
  }
  uint64_t asUnsigned(uint64_t integer) const {
    return integer & llvm::maskTrailingOnes<uint64_t>(bits);
  }
  /// The nearest float of this type.
  Word nearest(double real) const {
    return fromReal(bits == 32 ? static_cast<float>(real) : real);
  }

  /// Between a word and the bits that memory holds.
  uint64_t encode(Word word) const;
  Word decode(uint64_t stored) const;

  /// Exact for every type.
  long double getValue(Word word) const;
  Word getLimit(Limit which) const;
  std::string print(Word word) const;

  bool isFloat = false;
  /// Also an i1, which is 0 or 1.
  bool isUnsigned = false;
  unsigned bits = 64;
};

/// How floats round. With seed 0 all are doubles. With any other, an inexact
/// result is off by up to an ulp of its own type, which shows how far a correct
/// variant may stray. Equal results are off alike, so ties survive.
struct Rounding {
  Word apply(Word result, NumberType type) const {
    return seed == 0 ? result : disturb(result, type);
  }
  Word disturb(Word result, NumberType type) const;
  /// Whether this run leaves the product in that slot unrounded, as a device
  /// may that fuses it into a sum.
  bool fuses(unsigned slot) const { return std::popcount(seed * slot) % 2; }

  uint64_t seed = 0;
};

/// An op of up to three numbers that gives one.
struct Scalar {
  /// What makes the result unspecified.
  enum class Hazard : uint8_t { None, Division, SignedDivision, Shift };

  /// Nothing if `op` is not of this kind.
  static std::optional<Scalar> of(Operation *op);
  /// `add`, `min` or `max`.
  static Scalar ofFold(StringRef fold, NumberType type);

  /// Null if the result is specified.
  const char *whyUnspecified(Word lhs, Word rhs) const;

  Word (*compute)(const Scalar &, Word, Word, Word) = nullptr;
  /// Of the first operand, and of the result.
  NumberType from, to;
  /// A constant's value, or the Relations for which a comparison holds.
  Word detail = 0;
  bool rounds = false;
  Hazard hazard = Hazard::None;
};

enum Relation : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };
Relation relate(NumberType type, Word lhs, Word rhs);

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_SCALARS_H
