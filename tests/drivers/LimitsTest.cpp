// The refusals of a GPU that is poorer than any that the tests can open.

#include "runtime/drivers/gpu/Limits.h"

#include <gtest/gtest.h>

namespace dspk::driver {

constexpr Limits kSmallGpu = {.threads = 128,
                              .fastMemoryBytes = 16384,
                              .minSubgroupSize = 8,
                              .maxSubgroupSize = 32,
                              .features = kInt16};

TEST(Limits, AcceptsCodeThatJustFits) {
  EXPECT_EQ(kSmallGpu.whyUnfit({"", 128, 16384, 32, kInt16}), "");
  EXPECT_EQ(kSmallGpu.whyUnfit({.subgroupSize = 8}), "");
}

TEST(Limits, NamesTheMissingFeature) {
  EXPECT_EQ(kSmallGpu.whyUnfit({.features = kFloat64 | kInt16}),
            "it needs 64-bit floats, which the device lacks");
  EXPECT_EQ(kSmallGpu.whyUnfit({.features = kInt16 | kInt8}),
            "it needs 8-bit integers, which the device lacks");
}

TEST(Limits, RefusesCodeJustBeyondEachLimit) {
  EXPECT_NE(kSmallGpu.whyUnfit({.threads = 129}), "");
  EXPECT_NE(kSmallGpu.whyUnfit({.fastMemoryBytes = 16385}), "");
  for (uint32_t size : {4, 12, 64})
    EXPECT_TRUE(
        kSmallGpu.whyUnfit({.subgroupSize = size}).ends_with("have 8 to 32"));
}

} // namespace dspk::driver
