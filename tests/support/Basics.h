// What tests share that needs only the runtime.

#ifndef DSPK_TESTS_SUPPORT_BASICS_H
#define DSPK_TESTS_SUPPORT_BASICS_H

#include "dspk/Device.h"
#include "dspk/Error.h"
#include "dspk/Kernel.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <optional>

namespace dspk::test {

/// An empty folder that is removed with all in it.
class ScratchFolder {
public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder();

  const std::filesystem::path &path() const { return folder; }
  std::filesystem::path operator/(std::string_view name) const {
    return folder / name;
  }
  /// The names in it, sorted.
  std::vector<std::string> list() const;

private:
  std::filesystem::path folder;
};

/// The folder that DSPK_TEST_DATA names.
std::optional<std::filesystem::path> testData();
inline constexpr const char *kNoTestData =
    "DSPK_TEST_DATA does not name the folder of real recordings";

/// A part of a test's name: "cpu", "cuda_0", or "software_vulkan_0".
std::string labelOf(const DeviceInfo &device);

/// Runs on each device of Device::list(), and says why if one cannot be used.
class AnyDeviceTest : public testing::TestWithParam<DeviceInfo> {
protected:
  void SetUp() override {
    if (!GetParam().available())
      GTEST_SKIP() << GetParam().unavailableReason;
  }

  Stream &stream() { return Device::open(GetParam().name).defaultStream(); }
};

#define DSPK_TEST_ON_EVERY_DEVICE(Suite)                                       \
  INSTANTIATE_TEST_SUITE_P(                                                    \
      , Suite, testing::ValuesIn(Device::list()),                              \
      [](const auto &each) { return test::labelOf(each.param); })

/// Matches a function that throws an Error whose message holds `text`.
inline auto fails(ErrorCode code, const std::string &text) {
  return testing::Throws<Error>(testing::AllOf(
      testing::Property(&Error::code, code),
      testing::Property(&Error::what, testing::HasSubstr(text))));
}

} // namespace dspk::test

namespace dspk {
inline void PrintTo(const DeviceInfo &device, std::ostream *out) {
  *out << device.name;
}
} // namespace dspk

#endif // DSPK_TESTS_SUPPORT_BASICS_H
