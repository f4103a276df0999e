// The suite is only as good as its checks, so these show that each one bites.

#include "lib/conformance/Placement.h"
#include "tests/support/Support.h"

namespace dspk::conformance {
namespace {

using testing::HasSubstr;
using testing::Optional;

class Guard : public testing::TestWithParam<Placement> {
protected:
  Guard() {
    expected.result.values = {1, 2, 3, 4, 5, 1e-20};
    expected.magnitudes = expected.result.values;
    store(expected.result, array);
  }

  double &at(int64_t row, int64_t column) {
    const Dims &strides = array.view().strides();
    return array.view().data<double>()[row * strides[0] + column * strides[1]];
  }

  Expected expected{Tensor(ElementType::F64, {2, 3})};
  verify::PlacedArray array =
      place(Stream(Device::cpu()), expected.result, 0, GetParam());
};
INSTANTIATE_TEST_SUITE_P(, Guard, testing::ValuesIn(allPlacements()));

TEST_P(Guard, PassesARightResultOnlyOnce) {
  EXPECT_EQ(checkAndReset(array, expected), std::nullopt);
  EXPECT_THAT(checkAndReset(array, expected), Optional(HasSubstr("6 of 6")));
}

TEST_P(Guard, FindsAFloat32StepInASmallOutput) {
  at(1, 2) = static_cast<float>(at(1, 2));
  EXPECT_THAT(checkAndReset(array, expected), Optional(HasSubstr("[1, 2] is")));
}

TEST_P(Guard, FindsAWriteBeforeTheArray) {
  at(-1, -1) = 0;
  EXPECT_THAT(checkAndReset(array, expected), Optional(HasSubstr("beside")));
}

TEST_P(Guard, FindsAWriteAfterTheArray) {
  at(2, 3) = 0;
  EXPECT_THAT(checkAndReset(array, expected), Optional(HasSubstr("beside")));
}

} // namespace
} // namespace dspk::conformance
