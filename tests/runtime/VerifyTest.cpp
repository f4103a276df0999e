#include "dspk/Verify.h"

#include <gmock/gmock.h>

namespace dspk::verify {
namespace {

constexpr Spacing kSpacings[] = {Spacing::Dense, Spacing::Aligned, Spacing::Odd,
                                 Spacing::Reversed, Spacing::Scattered};

TEST(VerifyTest, EveryElementHasAPlaceOfItsOwnBetweenTheBands) {
  for (Spacing spacing : kSpacings)
    for (Dims shape : {Dims{}, Dims{5}, Dims{3, 0}, Dims{2, 3, 4}}) {
      Layout layout = layOut(shape, {spacing});
      Image image(ElementType::C64, layout, Poison::Nan);
      forEachNumber(image.array(),
                    [](auto &number, size_t index) { number = index; });
      forEachNumber(image.array(), [&](auto &number, size_t index) {
        EXPECT_EQ(number, index);
        auto *place = reinterpret_cast<const std::byte *>(&number);
        EXPECT_GE(place - image.memory().data(), 1024);
        EXPECT_GT(image.memory().data() + image.memory().size() - place, 1024);
      });
      EXPECT_EQ(image.findStrayWrite(), std::nullopt);
    }
}

TEST(VerifyTest, APlacementKeepsWhatAVariantAssumes) {
  for (Spacing spacing : kSpacings) {
    Layout layout = layOut({3, 5, 7}, {spacing, {0, 1, 2}, 1, 4});
    EXPECT_EQ(layout.strides[1], 1);
    EXPECT_LT(std::abs(layout.strides[0]), std::abs(layout.strides[2]));
    for (int64_t offset : {layout.origin, layout.strides[0], layout.strides[2]})
      EXPECT_EQ(offset % 4, 0);
  }
}

TEST(VerifyTest, FindsAWriteBetweenRows) {
  PlacedArray array(Stream(Device::cpu()), ElementType::I16,
                    layOut({2, 3}, {Spacing::Odd}), Poison::Integer);
  array.reset();
  array.view().data<int16_t>()[2] = 0;
  EXPECT_EQ(array.read().findStrayWrite(), std::nullopt);
  array.view().data<int16_t>()[3] = 0;
  EXPECT_EQ(array.read().findStrayWrite(), 3);
}

TEST(VerifyTest, TellsWrongFromUnwrittenNumbers) {
  Image image(ElementType::F32, layOut({3}, {}), Poison::Nan);
  std::vector<std::optional<double>> wanted = {1, {}, {}};
  auto find = [&] {
    return findMismatch(
        image.array(), [&](size_t index) { return wanted[index]; },
        [](size_t, double error) { return error < 0.5; });
  };
  EXPECT_TRUE(find().value().isPoison);
  image.array().data<float>()[0] = 1.25;
  EXPECT_FALSE(find());
  image.array().data<float>()[2] = NAN;
  EXPECT_EQ(find().value().index, 2);
}

} // namespace
} // namespace dspk::verify
