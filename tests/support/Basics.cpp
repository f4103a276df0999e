#include "tests/support/Basics.h"

#include <cstdlib>

namespace fs = std::filesystem;

namespace dspk::test {

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "dspk-test-XXXXXX";
  if (!mkdtemp(name.data()))
    throw std::system_error(errno, std::generic_category(), name);
  folder = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

std::vector<std::string> ScratchFolder::list() const {
  std::vector<std::string> names;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::optional<fs::path> testData() {
  const char *folder = std::getenv("DSPK_TEST_DATA");
  if (!folder || !*folder)
    return std::nullopt;
  return folder;
}

std::string labelOf(const DeviceInfo &device) {
  std::string label = (device.software ? "software_" : "") + device.name;
  std::ranges::replace(label, ':', '_');
  return label;
}

} // namespace dspk::test

int main(int argc, char **argv) {
  // Neither the tests nor the programs they start see the user's settings.
  dspk::test::ScratchFolder cache;
  setenv("DSPK_CACHE_DIR", cache.path().c_str(), 1);
  setenv("DSPK_TUNE", "off", 1);
  unsetenv("DSPK_DEVICE");

  testing::InitGoogleMock(&argc, argv);
  if (RUN_ALL_TESTS() != 0)
    return 1;
  constexpr int kAllSkipped = 77;
  const testing::UnitTest &tests = *testing::UnitTest::GetInstance();
  bool ranNothing = tests.successful_test_count() == 0;
  return ranNothing && !GTEST_FLAG_GET(list_tests) ? kAllSkipped : 0;
}
