#include "dspk/Fir.h"

#include "dspk/Tuning.h"
#include "lib/conformance/SignalReference.h"
#include "runtime/support/Files.h"
#include "tests/support/Support.h"

namespace dspk::signal {
namespace {

using namespace conformance;
using enum ElementType;
using testing::ElementsAre;

class Fir : public test::DeviceTest {
protected:
  Array random(ElementType type, const Dims &shape) {
    return upload(stream(), randomTensor(type, shape, bits));
  }
  template <typename T>
  Array vectorOf(const std::vector<T> &values) {
    return Array::copyOf(stream(), View::of(values));
  }
  Tensor get(const View &array) { return download(stream(), array); }

  std::vector<double> filter(const std::vector<float> &x,
                             const std::vector<float> &taps, Mode mode) {
    return get(fir(stream(), vectorOf(x), vectorOf(taps), {.mode = mode}))
        .values;
  }

  /// Filters a recording as it is stored, and again as channel-major floats.
  void checkRecording(const char *file, int64_t channels, double microvolts) {
    std::string bytes = detail::readFile(*test::testData() / "ephys" / file);
    View counts(bytes.data(), I16,
                {std::ssize(bytes) / 2 / channels, channels});
    Array taps = random(F32, {61});
    Array gain = vectorOf(std::vector<float>(channels, microvolts));
    Tensor scaled = applyGain(get(counts), get(gain));
    Tensor want = referenceFir(scaled, get(taps), 30, 30).result;

    Array y = fir(stream(), Array::copyOf(stream(), counts), taps,
                  {.mode = Mode::Same, .gain = gain});
    EXPECT_LE(errorRelativeToPeak(get(y), want), 1e-5);

    Array rows(stream(), F32, {channels, counts.shape()[0]});
    stream().copy(upload(stream(), scaled), rows.view().transpose());
    y = fir(stream(), rows, taps, {.mode = Mode::Same, .axis = 1});
    EXPECT_LE(errorRelativeToPeak(get(y.view().transpose()), want), 1e-5);
  }

  std::mt19937_64 bits;
};
DSPK_TEST_ON_EVERY_DEVICE(Fir);

// The expected values of the next three tests are SciPy's.

TEST_P(Fir, ModesWithAnOddFilter) {
  std::vector<float> x = {1, 2, 3, 4, 5}, taps = {1, 10, 100};
  EXPECT_THAT(filter(x, taps, Mode::Full),
              ElementsAre(1, 12, 123, 234, 345, 450, 500));
  EXPECT_THAT(filter(x, taps, Mode::Valid), ElementsAre(123, 234, 345));
  EXPECT_THAT(filter(x, taps, Mode::Same), ElementsAre(12, 123, 234, 345, 450));
  EXPECT_THAT(filter(x, taps, Mode::Causal), ElementsAre(1, 12, 123, 234, 345));
}

TEST_P(Fir, SameWithAnEvenFilter) {
  EXPECT_THAT(filter({1, 2, 3, 4, 5}, {1, 10, 100, 1000}, Mode::Same),
              ElementsAre(12, 123, 1234, 2345, 3450));
}

TEST_P(Fir, AFilterLongerThanTheSignal) {
  std::vector<float> x = {1, 10}, taps = {1, 2, 3, 4, 5};
  EXPECT_THAT(filter(x, taps, Mode::Full), ElementsAre(1, 12, 23, 34, 45, 50));
  EXPECT_THAT(filter(x, taps, Mode::Valid), ElementsAre(12, 23, 34, 45));
  EXPECT_THAT(filter(x, taps, Mode::Same), ElementsAre(23, 34));
  EXPECT_THAT(filter(x, taps, Mode::Causal), ElementsAre(1, 12));
}

TEST_P(Fir, NoSamplesGiveNoOutputs) {
  for (Mode mode : {Mode::Full, Mode::Valid, Mode::Same, Mode::Causal})
    EXPECT_THAT(filter({}, {1, 2, 3}, mode), ElementsAre());
}

TEST_P(Fir, TakesTimeAlongEitherAxisInEitherOrder) {
  Array taps = random(F64, {9}), data = random(F64, {40, 50});
  for (const View &x : {data.view(), data.view().transpose()}) {
    Tensor want = referenceFir(get(x), get(taps), 8, 8).result;
    Array down = fir(stream(), x, taps);
    Array along = fir(stream(), x.transpose(), taps, {.axis = 1});
    EXPECT_LE(errorRelativeToPeak(get(down), want), 1e-12);
    EXPECT_LE(errorRelativeToPeak(get(along.view().transpose()), want), 1e-12);
    EXPECT_EQ(down.view().isContiguous(), x.isContiguous());
    EXPECT_NE(along.view().isContiguous(), x.isContiguous());
  }
}

TEST_P(Fir, IntegersNeedNoGain) {
  Array taps = vectorOf<float>({1, -1});
  Array unsignedCounts = vectorOf<uint16_t>({32767, 32768, 65535, 0});
  Array signedCounts = vectorOf<int16_t>({32767, -32768});
  EXPECT_THAT(get(fir(stream(), unsignedCounts, taps)).values,
              ElementsAre(32767, 1, 32767, -65535, 0));
  EXPECT_THAT(get(fir(stream(), signedCounts, taps)).values,
              ElementsAre(32767, -65535, 32768));
}

TEST_P(Fir, ABankAppliesEachFilter) {
  Array taps = random(F32, {3, 8}), x = random(F32, {5, 70});
  Tensor want = referenceFir(get(x.view().transpose()), get(taps), 4, 3).result;
  Array y = firBank(stream(), x, taps, {.mode = Mode::Same, .axis = 1});
  ASSERT_EQ(y.view().shape(), Dims({3, 5, 70}));
  EXPECT_TRUE(y.view().isContiguous());
  EXPECT_LE(errorRelativeToPeak(get(y.view().transpose(1, 2)), want), 1e-5);

  Array one = firBank(stream(), x.view().select(0, 2), taps, {Mode::Same});
  EXPECT_LE(errorRelativeToPeak(get(one), get(y.view().select(1, 2))), 1e-5);
}

TEST_P(Fir, TuningKeepsTheResult) {
  Array taps = random(F32, {17}), x = random(F32, {300, 33});
  Tensor want = referenceFir(get(x), get(taps), 16, 16).result;
  ScopedTuningMode tuning(TuningMode::On);
  EXPECT_LE(errorRelativeToPeak(get(fir(stream(), x, taps)), want), 1e-5);
}

TEST_P(Fir, NamesTheArgumentThatIsWrong) {
  auto rejects = [](const char *text) {
    return test::fails(ErrorCode::InvalidArgument, text);
  };
  Stream &on = stream();
  Array x = random(F32, {4, 20}), taps = random(F32, {3});
  Array counts = random(I16, {4, 20});
  EXPECT_THAT([&] { fir(on, x, taps, random(F32, {4, 21}), {.axis = 1}); },
              rejects("'y' is f32 [4, 21], but must be f32 [4, 22]"));
  EXPECT_THAT([&] { fir(on, x, taps, x, {.mode = Mode::Same}); },
              rejects("overlap"));
  EXPECT_THAT([&] { return fir(on, x, taps, {.axis = 2}); }, rejects("axis 2"));
  EXPECT_THAT([&] { return fir(on, random(F32, {2, 2, 2}), taps); },
              rejects("'x' has shape [2, 2, 2]"));
  EXPECT_THAT([&] { return fir(on, x, random(F32, {0})); },
              rejects("at least one tap"));
  EXPECT_THAT([&] { return fir(on, x, random(I16, {3})); },
              rejects("'taps' is i16, but must be f32, f64"));
  EXPECT_THAT([&] { return fir(on, x, taps, {.gain = taps}); },
              rejects("'gain' is for integer signals"));
  EXPECT_THAT([&] { return fir(on, counts, taps, {.gain = taps}); },
              rejects("must be f32 [20]"));
  EXPECT_THAT([&] { return firBank(on, x, taps); }, rejects("a matrix"));
  EXPECT_THAT([&] { return firBank(on, counts, x); }, rejects("'x' is i16"));
}

TEST_P(Fir, FiltersTheStereotrodeRecording) {
  if (!test::testData())
    GTEST_SKIP() << test::kNoTestData;
  checkRecording("oe_stereotrodes/continuous/File_Reader-100.example_data/"
                 "continuous.dat",
                 16, 0.05);
}

TEST_P(Fir, FiltersTheNeuropixelsRecording) {
  if (!test::testData())
    GTEST_SKIP() << test::kNoTestData;
  checkRecording("oe_neuropixels/continuous/Neuropix-PXI-100.ProbeA-AP/"
                 "continuous.dat",
                 385, 0.195);
}

} // namespace
} // namespace dspk::signal
