#include "Fixture.h"

#include "runtime/device/Geometry.h"

#include <random>

namespace dspk::test {
namespace {

using ViewTest = RuntimeTest;

TEST_F(ViewTest, SlicesSelectsReversesAndTransposes) {
  Floats data = {0, 1, 2, 3, 4, 5};
  View matrix = View::of(data).reshape({2, 3});
  EXPECT_THAT(fetch(cpu, matrix.transpose()), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(fetch(cpu, matrix.slice(1, 0, 3, 2)), ElementsAre(0, 2, 3, 5));
  EXPECT_THAT(fetch(cpu, matrix.select(0, 1).reverse(0)), ElementsAre(5, 4, 3));
  EXPECT_THAT(fetch(cpu, matrix.select(1, 2).insertAxis(0, 2)),
              ElementsAre(2, 5, 2, 5));
  EXPECT_THAT(fetch(cpu, matrix.select(0, 1).select(0, 1)), ElementsAre(4));
  EXPECT_TRUE(matrix.slice(0, 2, 2).empty());
  EXPECT_TRUE(matrix.isContiguous());
  EXPECT_FALSE(matrix.transpose().isContiguous());
}

TEST_F(ViewTest, RejectsWhatLiesOutside) {
  Floats data(6);
  View matrix(data.data(), {2, 3});
  EXPECT_REJECTED("outside axis 1", matrix.slice(1, 0, 4));
  EXPECT_REJECTED("step", matrix.slice(1, 0, 3, 0));
  EXPECT_REJECTED("index -1", matrix.select(0, -1));
  EXPECT_REJECTED("axis 2", matrix.transpose(0, 2));
  EXPECT_REJECTED("6 elements", matrix.reshape({7}));
  EXPECT_REJECTED("not contiguous", matrix.transpose().reshape({6}));
  EXPECT_REJECTED("negative", View(data.data(), {-1}));
  EXPECT_REJECTED("differ in rank", View(data.data(), {2, 3}, {1}));
  EXPECT_REJECTED("at most 8", Dims({1, 1, 1, 1, 1, 1, 1, 1, 1}));
  EXPECT_REJECTED("too large", View(data.data(), {1LL << 40, 1LL << 40}));
  EXPECT_REJECTED("too large", View(data.data(), {3}, {INT64_MIN}));
}

TEST_F(ViewTest, GuardsHostAccess) {
  const Floats data = {1};
  EXPECT_EQ(View::of(data).data<const float>(), data.data());
  EXPECT_REJECTED("read-only", View::of(data).data<float>());
  EXPECT_REJECTED("holds f32, not f64", View::of(data).data<const double>());
  EXPECT_REJECTED("is on fake:1",
                  Array(gpu, ElementType::F32, {1}).view().data<float>());
}

TEST_F(ViewTest, OverlapAgreesWithBruteForce) {
  std::mt19937 random(1);
  auto draw = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  std::vector<char> arena(2048);
  auto makeView = [&](std::multiset<int64_t> &bytes) {
    ElementType type = draw(0, 1) ? ElementType::I16 : ElementType::F32;
    int64_t size = sizeOf(type), origin = 1000 + draw(0, 60);
    Dims shape = {draw(1, 4), draw(1, 4)},
         strides = {draw(-12, 12), draw(-5, 5)};
    for (int64_t i = 0; i < shape[0]; ++i)
      for (int64_t j = 0; j < shape[1]; ++j)
        for (int64_t byte = 0; byte < size; ++byte)
          bytes.insert(origin + (i * strides[0] + j * strides[1]) * size +
                       byte);
    return View(static_cast<void *>(&arena[origin]), type, shape, strides);
  };
  for (int round = 0; round < 3000; ++round) {
    std::multiset<int64_t> firstBytes, secondBytes;
    View first = makeView(firstBytes), second = makeView(secondBytes);
    bool shared = std::ranges::any_of(
        firstBytes, [&](int64_t byte) { return secondBytes.contains(byte); });
    ASSERT_EQ(detail::mayOverlap(first, second), shared) << round;
    bool repeats = std::ranges::adjacent_find(firstBytes) != firstBytes.end();
    ASSERT_TRUE(!repeats || detail::mayOverlapItself(first)) << round;
  }
}

TEST_F(ViewTest, HugeInterleavedViewsAreDisjoint) {
  float origin = 0;
  View all(&origin, {100'000'000, 385});
  EXPECT_FALSE(
      detail::mayOverlap(all.slice(1, 0, 384), all.slice(1, 384, 385)));
  EXPECT_FALSE(detail::mayOverlap(all.slice(0, 0, 100'000'000, 2),
                                  all.slice(0, 1, 100'000'000, 2)));
  EXPECT_TRUE(detail::mayOverlap(all.slice(1, 0, 200), all.slice(1, 199, 385)));
}

} // namespace
} // namespace dspk::test
