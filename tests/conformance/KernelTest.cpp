// Every variant of each kernel with cases, on every device, against float64.

#include "dspk/Library.h"
#include "lib/conformance/Checker.h"
#include "tests/support/Support.h"

#include <cstdlib>

namespace dspk::conformance {
namespace {

struct Subject {
  DeviceInfo device;
  Kernel kernel;
  InstanceInfo instance;
};

std::ostream &operator<<(std::ostream &out, const Subject &subject) {
  std::string types = subject.instance.name;
  std::ranges::replace(types, ',', '_');
  return out << test::labelOf(subject.device) << '_' << subject.kernel.name()
             << '_' << types;
}

std::vector<Subject> listSubjects(bool everyInstance) {
  std::vector<Subject> subjects;
  for (const DeviceInfo &device : Device::list())
    for (const Kernel &kernel : withCases(libraryKernels()))
      for (const InstanceInfo &instance : kernel.signature().instances) {
        subjects.push_back({device, kernel, instance});
        if (!everyInstance)
          break;
      }
  return subjects;
}

class KernelTest : public testing::TestWithParam<Subject> {
protected:
  void SetUp() override {
    if (!GetParam().device.available())
      GTEST_SKIP() << GetParam().device.unavailableReason;
    variants = variantsFor(device(), kernel, instance);
    if (variants.empty())
      GTEST_SKIP() << "the library was built without "
                   << device().info().target;
  }

  static Device device() { return Device::open(GetParam().device.name); }

  static void expectClean(const Report &report) {
    for (const std::string &failure : report.failures)
      ADD_FAILURE() << failure;
    for (const std::string &reason : report.unfit)
      std::cout << "not run: " << reason << '\n';
    std::cout << report.passed << " variants passed, in " << report.launches
              << " launches\n";
    if (report.passed == 0 && report.failures.empty())
      GTEST_SKIP() << "the device can run no variant";
  }

  /// Calls `use` with a tiny case, and its arguments as dense arrays.
  void withTinyCall(
      const std::function<void(const Case &, std::vector<Argument>)> &use) {
    Stream &stream = device().defaultStream();
    generateCases(
        kernel.name(), instance, Coverage::Tiny, [&](const Case &test) {
          std::vector<Array> arrays;
          std::vector<Argument> arguments = test.numbers;
          for (const Case::Input &input : test.inputs)
            arguments.emplace_back(
                input.name, arrays.emplace_back(upload(stream, input.data)));
          for (const Case::Output &output : test.outputs) {
            const Tensor &result = output.expected.result;
            arguments.emplace_back(
                output.name,
                arrays.emplace_back(stream, result.type, result.shape));
          }
          use(test, arguments);
        });
  }

  const Kernel &kernel = GetParam().kernel;
  const InstanceInfo &instance = GetParam().instance;
  std::vector<const VariantInfo *> variants;
};

class EveryVariant : public KernelTest {};
INSTANTIATE_TEST_SUITE_P(, EveryVariant, testing::ValuesIn(listSubjects(true)),
                         testing::PrintToStringParamName());

TEST_P(EveryVariant, MatchesFloat64) {
  expectClean(
      checkVariants(device(), kernel, instance, variants, Coverage::Full));
}

TEST_P(EveryVariant, RefusesAShortOutputByName) {
  withTinyCall([&](const Case &test, std::vector<Argument> arguments) {
    const Case::Output &output = test.outputs.back();
    size_t axis = output.timeAxis.value_or(0);
    View whole = std::get<View>(arguments.back().value());
    arguments.back() = {output.name, whole.slice(axis, 1, whole.shape()[axis])};
    for (const VariantInfo *variant : variants)
      EXPECT_THAT(
          [&] {
            kernel.withVariant(variant->index)
                .launch(device().defaultStream(), arguments);
          },
          test::fails(ErrorCode::InvalidArgument, ": " + output.name + " "));
  });
}

/// These need gigabytes, and what they test does not depend on element types.
class Large : public KernelTest {};
INSTANTIATE_TEST_SUITE_P(, Large, testing::ValuesIn(listSubjects(false)),
                         testing::PrintToStringParamName());

TEST_P(Large, LaunchComputesEveryElement) {
  // An emulated GPU would take minutes over all variants. The general ones
  // have the smallest tiles, so they need the most groups.
  std::vector<Placement> placements = {{Spacing::Aligned, false}};
  if (device().info().software)
    std::erase_if(variants, [](const VariantInfo *variant) {
      return variant->layout != "general";
    });
  else
    placements.push_back({Spacing::Aligned, true});
  expectClean(checkVariants(device(), kernel, instance, variants,
                            Coverage::Huge, placements));
}

/// Spreads an array's slices along `axis` over more than 2^31 elements. Memory
/// between them is never touched, so a host commits none.
struct FarArray {
  FarArray(Stream &stream, const View &dense, size_t axis)
      : stream(stream), dense(dense), axis(axis) {
    // Keeps the variants that want aligned rows in play.
    constexpr int64_t kRow = 64;
    Dims strides = dense.strides();
    int64_t next = 1;
    for (size_t other = dense.rank(); other-- > 0;)
      if (other != axis)
        strides[other] = std::exchange(next, next * kRow);
    int64_t gaps = dense.shape()[axis] - 1;
    strides[axis] = ((int64_t(1) << 31) / gaps / kRow + 1) * kRow;
    memory =
        Buffer(stream, (strides[axis] * gaps + next) * sizeOf(dense.type()));
    far = memory.view(dense.type(), dense.shape(), strides);
  }

  void copy(const View &from, const View &to) {
    for (int64_t index = 0; index < dense.shape()[axis]; ++index)
      stream.copy(from.select(axis, index), to.select(axis, index));
  }

  Stream &stream;
  View dense, far;
  size_t axis;
  Buffer memory;
};

TEST_P(Large, IndicesNeverWrap) {
  Stream &stream = device().defaultStream();
  withTinyCall([&](const Case &test, std::vector<Argument> arguments) {
    const Expected &expected = test.outputs.back().expected;
    View output = std::get<View>(arguments.back().value());
    size_t correct = 0;

    auto check = [&](Argument &argument, FarArray &array) {
      argument = {argument.name(), array.far};
      // Variants that would wrap must declare themselves ineligible.
      for (const VariantInfo *variant :
           kernel.eligibleVariants(device(), arguments)) {
        stream.zero(output);
        array.copy(array.dense, array.far);
        kernel.withVariant(variant->index).launch(stream, arguments);
        array.copy(array.far, array.dense);
        Array host =
            upload(Device::cpu().defaultStream(), download(stream, output));
        EXPECT_EQ(findMismatch(host, expected), std::nullopt)
            << argument.name() << " with strides "
            << toString(array.far.strides()) << " in " << variant->schedule;
        ++correct;
      }
      argument = {argument.name(), array.dense};
    };

    for (Argument &argument :
         std::span(arguments).subspan(test.numbers.size())) {
      View dense = std::get<View>(argument.value());
      for (size_t axis = 0; axis < dense.rank(); ++axis) {
        std::optional<FarArray> array;
        try {
          array.emplace(stream, dense, axis);
        } catch (const Error &error) {
          ASSERT_EQ(error.code(), ErrorCode::OutOfMemory) << error.what();
          GTEST_SKIP() << error.what();
        }
        check(argument, *array);
        array.reset();
        device().trimMemory();
      }
    }
    if (correct == 0)
      GTEST_SKIP() << "every variant refuses indices past 2^31";
  });
}

/// Without this, a lavapipe that ignored the setting would pass unnoticed.
TEST(Lavapipe, HasTheVectorWidthAskedFor) {
  const char *width = std::getenv("LP_NATIVE_VECTOR_WIDTH");
  if (!width)
    GTEST_SKIP() << "LP_NATIVE_VECTOR_WIDTH is not set";
  EXPECT_THAT(Device::open("vulkan").info().model,
              testing::HasSubstr(std::string(width) + " bits"));
}

} // namespace
} // namespace dspk::conformance
