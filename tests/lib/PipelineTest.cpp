// What only C++ can ask of a pipeline.

#include "dspk/Pipeline.h"

#include "tests/support/Support.h"

namespace dspk::pipeline {
namespace {

TEST(Pipeline, RefusesMovingStatisticsThatItCannotSave) {
  using enum signal::Statistic;
  std::vector<float> samples(200);
  auto input = io::wrap(View::of(samples).reshape({100, 2}), {.rate = 1000});
  for (signal::Statistic statistic : {Sum, Var, Std}) {
    Pipeline pipeline{{Moving{.statistic = statistic, .window = 5}}};
    EXPECT_THAT([&] { apply(pipeline, input, {Device::cpu()}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("statistic")));
  }
}

} // namespace
} // namespace dspk::pipeline
