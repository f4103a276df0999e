// The functions that dspk_add_kernels generates.

#include "blend.dspk.h"
#include "tests/support/Support.h"

namespace dspk {
namespace {

using testing::ElementsAre;

static_assert(std::is_same_v<decltype(blending::blendInPlace),
                             void(Stream &, const View &, const View &,
                                  const View &, double, double)>);

TEST(Bindings, PutDefaultedParametersLast) {
  Stream stream(Device::cpu());
  std::vector<float> fresh = {1, 2}, total = {10, 20}, old(2);
  blending::blendInPlace(stream, View::of(fresh), View::of(total),
                         View::of(old), 3);
  EXPECT_THAT(total, ElementsAre(13.5, 26.5));
  blending::blendInPlace(stream, View::of(fresh), View::of(total),
                         View::of(old), 0, 1);
  EXPECT_THAT(old, ElementsAre(13.5, 26.5));
  EXPECT_THAT(total, ElementsAre(14.5, 27.5));
}

TEST(Bindings, ExposeThePackAndItsKernels) {
  EXPECT_EQ(blending::blendPack().kernels().size(), 1u);
  EXPECT_EQ(blending::blendInPlaceKernel().name(), "blend_in_place");
}

} // namespace
} // namespace dspk
