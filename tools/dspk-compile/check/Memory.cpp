#include "tools/dspk-compile/check/Memory.h"

namespace dspk::compiler {

Tensor::Tensor(ArrayType arrayType, ArrayRef<int64_t> shape)
    : type(arrayType), parts(arrayType.getParts()), shape(shape),
      words(llvm::product_of(shape) * parts), writers(words.size() / parts) {}

std::string Tensor::printIndices(size_t element) const {
  return printList(delinearize(element, shape));
}

SmallVector<int64_t> delinearize(size_t position, ArrayRef<int64_t> shape) {
  SmallVector<int64_t> indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    indices[axis] = static_cast<int64_t>(position % shape[axis]);
  return indices;
}

std::string printList(ArrayRef<int64_t> numbers) {
  return llvm::formatv("[{0}]",
                       llvm::make_range(numbers.begin(), numbers.end()));
}

const Touches::Touch *Touches::add(const Sweep &sweep, Kind kind,
                                   Operation *access) {
  for (size_t other = 0; other < earliest.size(); ++other)
    if (const Touch &touch = earliest[other];
        touch.iteration >= sweep.first && touch.iteration != sweep.current &&
        (other != kind || kind == Store))
      return &touch;
  if (earliest[kind].iteration < sweep.first)
    earliest[kind] = {access, sweep.current};
  return nullptr;
}

} // namespace dspk::compiler
