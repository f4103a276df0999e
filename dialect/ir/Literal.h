// The arrays and numbers that an example spells out.

#ifndef DSPK_DIALECT_IR_LITERAL_H
#define DSPK_DIALECT_IR_LITERAL_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

struct Literal {
  /// The width of a literal's integers, which holds every i64 and every u64.
  static constexpr unsigned kIntegerBits = 72;

  /// Reads nested lists as a value of `type`. Nothing if they are ragged, or
  /// nest otherwise than its rank says.
  static std::optional<Literal> read(Attribute lists, Type type);

  /// It ends at the first axis of length 0, which hides the rest.
  SmallVector<int64_t> shape;
  /// Integers and floats in row-major order, two for a complex element.
  SmallVector<Attribute> numbers;
};

} // namespace dspk::compiler

#endif // DSPK_DIALECT_IR_LITERAL_H
