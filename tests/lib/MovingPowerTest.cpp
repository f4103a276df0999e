#include "dspk/Moving.h"

#include "dspk/TuningCache.h"
#include "lib/conformance/SignalReference.h"
#include "tests/support/Support.h"

namespace dspk::signal {
namespace {

using namespace conformance;
using enum ElementType;
using testing::ElementsAre;

class MovingPower : public test::DeviceTest {
protected:
  std::vector<double> power(const std::vector<std::complex<float>> &z,
                            int64_t window, bool mean) {
    Array input = Array::copyOf(stream(), View::of(z));
    Array output = movingPower(stream(), input, window, {.mean = mean});
    return download(stream(), output).values;
  }

  /// Runs along the rows of the transpose, and returns any mismatch.
  std::optional<std::string> check(const Tensor &z, int64_t window) {
    Array input = upload(stream(), z);
    Array output =
        movingPower(stream(), input.view().transpose(), window, {.axis = 1});
    Array host = upload(Device::cpu().defaultStream(),
                        download(stream(), output.view().transpose()));
    return findMismatch(host, referenceMovingPower(z, window, 1.0 / window));
  }

  std::mt19937_64 bits;
};
DSPK_TEST_ON_EVERY_DEVICE(MovingPower);

TEST_P(MovingPower, SumsOrAverages) {
  std::vector<std::complex<float>> z = {{3, 4}, {0, 1}, {-2, 0}, {1, 1}};
  EXPECT_THAT(power(z, 2, false), ElementsAre(26, 5, 6));
  EXPECT_THAT(power(z, 2, true), ElementsAre(13, 2.5, 3));
  EXPECT_THAT(power(z, 4, true), ElementsAre(8));
  EXPECT_THAT(power(z, 5, true), ElementsAre());
  EXPECT_THAT(power(z, 500, true), ElementsAre());
}

TEST_P(MovingPower, AHugeSampleOrNanStaysInItsWindows) {
  for (ElementType type : {C64, C128}) {
    Tensor z = randomTensor(type, {5000, 2}, bits);
    z.values[40] = 0x1p50;
    z.values[9002] = std::numeric_limits<double>::quiet_NaN();
    for (int64_t window : {1, 16, 500, 2000})
      EXPECT_EQ(check(z, window), std::nullopt) << "window " << window;
  }
}

TEST_P(MovingPower, OffersTheTunerBothPlans) {
  clearTuningCache();
  ScopedTuningMode tuning(TuningMode::On);
  // No candidate may be left out because the machine is slow.
  setTuningBudget(600);
  EXPECT_EQ(check(randomTensor(C64, {200, 20}, bits), 12), std::nullopt);
  setTuningBudget(std::nullopt);

  std::vector<std::string> timed;
  for (const TuningRecord &record : listTuningCache())
    if (record.outcome == Outcome::Timed)
      timed.push_back(record.candidate);
  EXPECT_THAT(timed, testing::IsSupersetOf({"direct", "chunked"}));
}

TEST_P(MovingPower, NamesTheArgumentThatIsWrong) {
  auto rejects = [](const char *text) {
    return test::fails(ErrorCode::InvalidArgument, text);
  };
  Array z(stream(), C64, {10, 2}), real(stream(), F32, {10, 2});
  EXPECT_THAT([&] { return movingPower(stream(), z, 0); }, rejects("window"));
  EXPECT_THAT([&] { return movingPower(stream(), real, 2); },
              rejects("'z' is f32"));
  EXPECT_THAT([&] { movingPower(stream(), z, 2, real); },
              rejects("'power' is f32 [10, 2], but must be f32 [9, 2]"));
}

} // namespace
} // namespace dspk::signal
