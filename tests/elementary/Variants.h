// Runs every variant of a kernel on the same inputs.

#ifndef DSPK_TESTS_ELEMENTARY_VARIANTS_H
#define DSPK_TESTS_ELEMENTARY_VARIANTS_H

#include "functions.dspk.h"
#include "tests/support/Basics.h"

namespace dspk::test {

/// Runs on each device that these tests' kernels were built for.
class ElementaryTest : public AnyDeviceTest {
protected:
  void SetUp() override {
    AnyDeviceTest::SetUp();
    if (!IsSkipped() && !runs(ElementType::F32))
      GTEST_SKIP() << "the tests were built without " << GetParam().target;
  }

  bool runs(ElementType real) {
    Array one(stream(), real, {1}), other(stream(), real, {1});
    return !functions::expKernel()
                .eligibleVariants(stream().device(), {one, other})
                .empty();
  }
};

/// Gives `check` the one output of each variant that can take `inputs` and
/// `numbers`. There must be such a variant.
template <typename T, typename Check>
void forEachVariant(Stream &stream, const Kernel &kernel,
                    const std::vector<View> &inputs, const Dims &outputShape,
                    const std::vector<Argument> &numbers, Check check) {
  std::vector<Array> arrays;
  arrays.reserve(inputs.size() + 1);
  for (const View &input : inputs)
    arrays.push_back(Array::copyOf(stream, input));
  const Array &output =
      arrays.emplace_back(stream, inputs.front().type(), outputShape);
  std::vector<Argument> arguments(arrays.begin(), arrays.end());
  arguments.insert(arguments.end(), numbers.begin(), numbers.end());

  auto variants = kernel.eligibleVariants(stream.device(), arguments);
  EXPECT_FALSE(variants.empty()) << kernel.name();
  std::vector<T> results(output.view().elementCount());
  for (const VariantInfo *variant : variants) {
    SCOPED_TRACE(kernel.name() + " " + variant->instance + " " +
                 variant->target + " " + variant->schedule);
    stream.zero(output);
    kernel.withVariant(variant->index).launch(stream, arguments);
    stream.copy(output, View(results.data(), outputShape));
    stream.synchronize();
    check(results);
  }
}

} // namespace dspk::test

#endif // DSPK_TESTS_ELEMENTARY_VARIANTS_H
