// A context, stream and memory that an application made with NVIDIA's driver.

#include "tests/drivers/Harness.h"

#include <dlfcn.h>

namespace dspk::test {
namespace {

class ForeignContext : public testing::Test {
protected:
  void SetUp() override {
    library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library || cuda("cuInit", 0U) != 0)
      GTEST_SKIP() << "there is no CUDA device";
    int card = 0;
    ASSERT_EQ(cuda("cuDeviceGet", &card, 0), 0);
    ASSERT_EQ(cuda("cuCtxCreate_v2", &context, 0U, card), 0);
    ASSERT_EQ(cuda("cuStreamCreate", &stream, 0U), 0);
    ASSERT_EQ(cuda("cuMemAlloc_v2", &memory, kBytes), 0);
  }

  void TearDown() override {
    if (context) {
      EXPECT_EQ(cuda("cuCtxDestroy_v2", context), 0);
    }
  }

  template <typename... Args>
  int cuda(const char *name, Args... args) {
    return reinterpret_cast<int (*)(Args...)>(dlsym(library, name))(args...);
  }

  void *currentContext() {
    void *current = nullptr;
    EXPECT_EQ(cuda("cuCtxGetCurrent", &current), 0);
    return current;
  }

  static constexpr size_t kCount = 1000;
  static constexpr size_t kBytes = kCount * sizeof(uint32_t);
  void *library = nullptr;
  void *context = nullptr;
  void *stream = nullptr;
  Address memory = 0;
};

TEST_F(ForeignContext, RunsInPlaceAndLeavesTheCurrentContextAlone) {
  Words words = pattern(kCount);
  ASSERT_EQ(cuda("cuMemcpyHtoD_v2", memory, words.data(), kBytes), 0);
  void *popped = nullptr;
  ASSERT_EQ(cuda("cuCtxPopCurrent_v2", &popped), 0);
  void *before = currentContext();

  auto backend = startDriver("cuda");
  auto guest = backend->adopt(context);
  auto queue = guest->adoptQueue(stream);
  MixKernel mix(*guest);
  queue->launch(mix(memory, memory, kCount));
  driver::Command again[] = {mix(memory, memory, kCount)};
  auto graph = guest->createGraph(again);
  queue->replay(*graph);
  EXPECT_EQ(currentContext(), before);

  ASSERT_EQ(cuda("cuCtxPushCurrent_v2", context), 0);
  ASSERT_EQ(cuda("cuStreamSynchronize", stream), 0);
  ASSERT_EQ(cuda("cuMemcpyDtoH_v2", words.data(), memory, kBytes), 0);
  EXPECT_EQ(words, mixAll(mixAll(pattern(kCount))));
}

TEST_F(ForeignContext, ItsStreamIsRefusedByThePrimaryContext) {
  auto backend = startDriver("cuda");
  auto primary = backend->open(0);
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "another CUDA context",
                     [&] { primary->adoptQueue(stream); }));
  EXPECT_EQ(currentContext(), context);
}

} // namespace
} // namespace dspk::test
