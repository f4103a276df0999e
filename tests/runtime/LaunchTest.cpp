#include "Fixture.h"

namespace dspk::test {
namespace {

class LaunchTest : public RuntimeTest {
protected:
  Kernel filter = filterKernel();
  FilterCase data{cpu};
  View x = data.x, h = data.h, y = data.y;
};

TEST_F(LaunchTest, RunsEverySizeOnEachDevice) {
  for (Stream *stream : {&cpu, &gpu})
    for (int64_t samples : {2, 3, 61, 385})
      for (int64_t channels : {0, 1, 3})
        EXPECT_EQ(FilterCase(*stream, samples, channels).run(filter), "plain");
}

TEST_F(LaunchTest, TakesNamesValuesAndAnyStrides) {
  Floats signal = {1, 2, 3}, taps = {1, 10}, out(6, -1);
  View column = View::of(signal).reverse(0).insertAxis(1);
  View sparse = View::of(out).slice(0, 1, 6, 2).insertAxis(1);
  for (int scale : {1, 2}) {
    filter.launch(cpu, {{"y", sparse},
                        {"pad", 1},
                        column,
                        View::of(taps),
                        {"scale", scale * 1.0}});
    EXPECT_THAT(out, ElementsAre(-1, 23 * scale, -1, 12 * scale, -1, scale));
  }
}

TEST_F(LaunchTest, SizesOutputs) {
  std::vector<OutputInfo> outputs = filter.outputs({x, h, {"pad", 2}});
  ASSERT_EQ(outputs.size(), 1U);
  EXPECT_EQ(outputs[0].name, "y");
  EXPECT_EQ(outputs[0].shape, Dims({40, 4}));
  EXPECT_EQ(filter.outputs({x.slice(0, 0, 1), h})[0].shape, Dims({0, 4}));
  EXPECT_TRUE(filter.outputs({x, h, y}).empty());
  EXPECT_REJECTED("overflows", filter.outputs({x, h, {"pad", INT64_MAX}}));
}

TEST_F(LaunchTest, NamesWhatIsWrongWithACall) {
  EXPECT_REJECTED(
      "filter: y has shape [37, 4], but must have shape [38, 4], which is "
      "[T + pad - K + 1, C] with T = 40, C = 4, K = 3, pad = 0",
      filter.launch(cpu, {x, h, y.slice(0, 1, 38)}));
  EXPECT_REJECTED("y has shape [38, 3]",
                  filter.launch(cpu, {x, h, y.slice(1, 0, 3)}));
  EXPECT_REJECTED("h has shape [40, 4], but must have rank 1",
                  filter.launch(cpu, {x, x, y}));
  EXPECT_REJECTED("y is missing", filter.launch(cpu, {x, h}));
  EXPECT_REJECTED("too many arrays", filter.launch(cpu, {x, h, y, y}));
  EXPECT_REJECTED("no argument 'gain'",
                  filter.launch(cpu, {x, h, y, {"gain", 1}}));
  EXPECT_REJECTED("x is given twice", filter.launch(cpu, {x, h, y, {"x", x}}));
  EXPECT_REJECTED("pad must be an integer",
                  filter.launch(cpu, {x, h, y, {"pad", 0.5}}));
  EXPECT_REJECTED("scale must be a number",
                  filter.launch(cpu, {x, h, y, {"scale", h}}));
  EXPECT_REJECTED("h must be an array",
                  filter.launch(cpu, {x, {"h", 1}, {"y", y}}));
  EXPECT_REJECTED("x is on cpu, but the stream is on fake:1",
                  filter.launch(gpu, {x, h, y}));
  std::vector<double> wide(3);
  EXPECT_REJECTED("h holds f64, but must hold f32",
                  filter.launch(cpu, {x, View::of(wide), y}));
}

TEST_F(LaunchTest, RefusesValuesThatDoNotFit) {
  Kernel bump = bumpKernel();
  EXPECT_REJECTED("step is missing", bump.launch(cpu, {h}));
  EXPECT_REJECTED("40000, which does not fit in i16",
                  bump.launch(cpu, {h, {"step", 40000}}));
  filter.launch(cpu, {x, h, y, {"scale", 1.0}});
  EXPECT_REJECTED("does not fit in f32",
                  filter.launch(cpu, {x, h, y, {"scale", 1e300}}));
  EXPECT_REJECTED(
      "must be real",
      filter.launch(cpu, {x, h, y, {"scale", std::complex(1.0, 1.0)}}));
}

TEST_F(LaunchTest, ChecksMemoryEvenAfterALikeCall) {
  data.run(filter);
  EXPECT_REJECTED("y is written, but overlaps x",
                  filter.launch(cpu, {x, h, x.slice(0, 2, 40)}));
  EXPECT_REJECTED("read-only", filter.launch(cpu, {x, h, y.readOnly()}));
  EXPECT_REJECTED("overlaps itself",
                  filter.launch(cpu, {x, h, y.select(0, 0).insertAxis(0, 38)}));
  EXPECT_REJECTED(
      "h is a null pointer",
      filter.launch(cpu, {x, View(static_cast<float *>(nullptr), {3}), y}));
  void *odd = static_cast<char *>(h.address()) + 1;
  EXPECT_REJECTED("h is not aligned",
                  filter.launch(cpu, {x, View(odd, ElementType::F32, {3}), y}));
  data.h = Array();
  EXPECT_REJECTED("h belongs to a buffer that has been destroyed",
                  filter.launch(cpu, {x, h, y}));
}

TEST_F(LaunchTest, AcceptsInterleavedArraysAndSharedInputs) {
  Array both(cpu, ElementType::F32, {40, 8});
  View in = both.view().slice(1, 0, 8, 2),
       out = both.view().slice(1, 1, 8, 2).slice(0, 0, 38);
  cpu.copy(x, in);
  filter.launch(cpu, {in, h, out});
  EXPECT_EQ(fetch(cpu, out), data.expected);
  EXPECT_NO_THROW(filter.launch(cpu, {x, x.select(0, 0).slice(0, 0, 3), y}));
}

TEST_F(LaunchTest, HonoursLayoutsConditionsAndFixedSizes) {
  Kernel kernel = filterKernel({
      {},
      {.name = "rows", .layout = "rows", .blockCycles = "9", .unitAxis = 1},
      {.name = "aligned",
       .layout = "rows",
       .blockCycles = "8",
       .unitAxis = 1,
       .alignment = 16},
      {.name = "long",
       .layout = "rows",
       .blockCycles = "7",
       .unitAxis = 1,
       .condition = "T 100 -"},
      {.name = "five",
       .layout = "rows",
       .blockCycles = "6",
       .unitAxis = 1,
       .fixed = {{"K", 5}}},
  });
  EXPECT_EQ(FilterCase(cpu, 40, 4).run(kernel), "aligned");
  EXPECT_EQ(FilterCase(cpu, 40, 3).run(kernel), "rows");
  EXPECT_EQ(FilterCase(cpu, 100, 3).run(kernel), "long");
  EXPECT_EQ(FilterCase(cpu, 40, 3, 5).run(kernel), "five");
  EXPECT_EQ(
      kernel.launch(cpu, {x.slice(1, 0, 3), h, y.slice(1, 0, 3)}).schedule,
      "aligned");
  EXPECT_EQ(
      kernel.launch(cpu, {x.slice(1, 1, 4), h, y.slice(1, 0, 3)}).schedule,
      "rows");
  EXPECT_EQ(kernel.launch(cpu, {x.reverse(1), h, y}).schedule, "plain");

  EXPECT_EQ(kernel.eligibleVariants(Device::cpu(), {x, h, y}).size(), 3U);
  EXPECT_EQ(data.run(kernel.withVariant(0)), "plain");
  EXPECT_ERROR(Unsupported, "it needs T - 100 >= 0",
               data.run(kernel.withVariant(3)));
  EXPECT_ERROR(Unsupported, "it needs K = 5, not 3",
               data.run(kernel.withVariant(4)));
  EXPECT_REJECTED("no variant 5", kernel.withVariant(5));
}

TEST_F(LaunchTest, NeverWrapsIndices) {
  VariantSpec narrow{.name = "narrow", .layout = "rows", .indexBits = 32};
  Kernel both = filterKernel({{}, narrow});
  auto prepare = [&](const Kernel &kernel, int64_t rows, int64_t stride) {
    // Nothing runs, so the memory need not exist.
    View wide(reinterpret_cast<const float *>(1LL << 46), {rows, 4},
              {stride, 1});
    return kernel.prepare(cpu, {wide, h, y.slice(0, 0, rows - 2)}).schedule;
  };
  EXPECT_EQ(prepare(both, 3, (1 << 30) - 2), "narrow");
  EXPECT_EQ(prepare(both, 3, (1 << 30) - 1), "plain");
  EXPECT_EQ(prepare(both, 4, -(1 << 30)), "plain");
  EXPECT_ERROR(Unsupported, "32-bit indices",
               prepare(filterKernel({narrow}), 3, 1 << 30));
}

TEST_F(LaunchTest, AsksTheDriverAndPrefersItsOwnTarget) {
  Kernel kernel = filterKernel(
      {{.name = "old", .target = "older", .iterations = "K"},
       {.name = "new", .blockCycles = "9", .iterations = "K 100 *"}});
  EXPECT_EQ(FilterCase(gpu).run(kernel), "new");
  EXPECT_EQ(FilterCase(gpu, 40, 4, 11).run(kernel), "old");
  EXPECT_ERROR(Unsupported, "its loops are too long",
               FilterCase(gpu, 1001, 1, 1001).run(kernel));
  EXPECT_ERROR(Unsupported, "only for [sm_90]; compile it with --target",
               data.run(filterKernel({{.target = "sm_90"}})));
}

TEST_F(LaunchTest, PassesOverAVariantThatDoesNotLoad) {
  fake.unloadable = {7};
  EXPECT_EQ(
      FilterCase(gpu).run(filterKernel({{}, {.layout = "rows", .cost = 7}})),
      "plain");
  EXPECT_ERROR(Unsupported, "too many registers",
               FilterCase(gpu).run(filterKernel({{.cost = 7}})));
}

TEST_F(LaunchTest, TunablesComeFromTheVariantTheCallerOrAShape) {
  Specs specs = {{.name = "4", .fixed = {{"chunk", 4}}},
                 {.name = "8", .fixed = {{"chunk", 8}}}};
  Floats out(3);
  Kernel free = sizedKernel("N", specs);
  free.launch(cpu, {View::of(out)});
  EXPECT_THAT(out, Each(4));
  free.launch(cpu, {View::of(out), {"chunk", 8}});
  EXPECT_THAT(out, Each(8));
  EXPECT_REJECTED("must be one of 4, 8",
                  free.launch(cpu, {View::of(out), {"chunk", 5}}));

  Kernel shaped = sizedKernel("N chunk ceildiv", specs);
  EXPECT_EQ(shaped.outputs({{"N", 20}})[0].shape, Dims({3}));
  EXPECT_EQ(shaped.withVariant(0).outputs({{"N", 20}})[0].shape, Dims({5}));
  EXPECT_EQ(shaped.launch(cpu, {View::of(out), {"N", 20}}).schedule, "8");
  EXPECT_EQ(shaped.launch(cpu, {View::of(out), {"N", 9}}).schedule, "4");
  EXPECT_ERROR(Unsupported, "a has shape [3]",
               shaped.launch(cpu, {View::of(out), {"N", 99}}));
  EXPECT_REJECTED("do not decide the size N",
                  shaped.launch(cpu, {View::of(out)}));
}

TEST_F(LaunchTest, SolvesLinearShapesAndRoundsAsTheFormatSays) {
  Floats out(7);
  EXPECT_NO_THROW(sizedKernel("N 2 * 1 +", {{}}).launch(cpu, {View::of(out)}));
  EXPECT_REJECTED("must have shape [6]",
                  sizedKernel("N 2 *", {{}}).launch(cpu, {View::of(out)}));
  EXPECT_REJECTED("would be negative",
                  sizedKernel("N 9 +", {{}}).launch(cpu, {View::of(out)}));
  auto evaluate = [](const std::string &formula) {
    return sizedKernel(formula + " 100 +", {{}})
               .outputs({{"N", 0}})[0]
               .shape[0] -
           100;
  };
  EXPECT_EQ(evaluate("-7 2 floordiv"), -4);
  EXPECT_EQ(evaluate("-7 2 ceildiv"), -3);
  EXPECT_EQ(evaluate("-7 3 mod"), 2);
  EXPECT_EQ(evaluate("7 N floordiv 7 -1 mod +"), 0);
  EXPECT_EQ(evaluate("3 5 min 1 max"), 3);
}

} // namespace
} // namespace dspk::test
