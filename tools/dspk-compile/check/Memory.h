// Arrays as the interpreter holds them, and who has touched their elements.

#ifndef DSPK_TOOLS_DSPK_COMPILE_CHECK_MEMORY_H
#define DSPK_TOOLS_DSPK_COMPILE_CHECK_MEMORY_H

#include "tools/dspk-compile/check/Scalars.h"

namespace dspk::compiler {

/// A dense array in row-major order.
struct Tensor {
  Tensor() = default;
  /// With nothing written.
  Tensor(ArrayType arrayType, ArrayRef<int64_t> shape);

  /// "[3, 0]"
  std::string printIndices(size_t element) const;

  NumberType type;
  /// The words of an element.
  unsigned parts = 1;
  SmallVector<int64_t, 4> shape;
  std::vector<Word> words;
  /// The op that last wrote each element; null if none has.
  std::vector<Operation *> writers;
};

/// A launch's arguments and sizes, each at its place in the kernel's body.
struct Launch {
  std::vector<Word> numbers;
  std::vector<Tensor> arrays;
};

/// The indices of the `position`th point of a box, in row-major order.
SmallVector<int64_t> delinearize(size_t position, ArrayRef<int64_t> shape);
/// "[3, 0]"
std::string printList(ArrayRef<int64_t> numbers);

/// A `parallel` or `reduce` that is running. Those at one depth number their
/// iterations in one sequence, so a touch from before `first` is void.
struct Sweep {
  Operation *op = nullptr;
  SmallVector<int64_t> counts;
  uint32_t first = 1, current = 0;
};

/// How the iterations of a sweep have touched one element.
class Touches {
public:
  enum Kind : uint8_t { Load, Store, Add, Min, Max };
  struct Touch {
    Operation *access = nullptr;
    uint32_t iteration = 0;
  };

  /// Notes a touch, unless it races with an earlier one, which it then gives.
  const Touch *add(const Sweep &sweep, Kind kind, Operation *access);

private:
  /// The first of each kind: iterations run in order, so if any other than the
  /// current one has touched so, this is one.
  std::array<Touch, Max + 1> earliest;
};

} // namespace dspk::compiler

#endif // DSPK_TOOLS_DSPK_COMPILE_CHECK_MEMORY_H
