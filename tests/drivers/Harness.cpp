#include "tests/drivers/Harness.h"

#include "dspk/TuningCache.h"
#include "runtime/support/Files.h"
#include "runtime/support/Hash.h"

#include <cstring>
#include <map>

namespace dspk::test {

std::string fixturePath(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() /
         "driver-fixtures" / name;
}

std::unique_ptr<driver::Driver> startDriver(std::string_view name,
                                            const std::string &library) {
  if (name == "cpu")
    return driver::createCpuDriver();
  auto [variable, create] =
      name == "cuda" ? std::pair("DSPK_CUDA_LIBRARY", &driver::createCudaDriver)
      : name == "hip"
          ? std::pair("DSPK_HIP_LIBRARY", &driver::createHipDriver)
          : std::pair("DSPK_VULKAN_LIBRARY", &driver::createVulkanDriver);
  if (library.empty())
    return create();

  struct Setting {
    ~Setting() { unsetenv(name); }
    const char *name;
  } setting = {variable};
  setenv(setting.name, library.c_str(), /*overwrite=*/1);
  return create();
}

testing::AssertionResult throws(ErrorCode code, std::string_view words,
                                const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    if (error.code() == code &&
        std::string_view(error.what()).find(words) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "it threw code " << static_cast<int>(error.code()) << ": "
           << error.what();
  }
  return testing::AssertionFailure() << "it did not throw";
}

TestCode::TestCode(std::string_view fixture, std::string entry) {
  setBytes(detail::readFile(fixturePath(fixture)));
  code.entry = std::move(entry);
  code.requirements.threads = kMixThreads;
}

void TestCode::setBytes(std::string contents) {
  bytes = std::move(contents);
  code.bytes = std::as_bytes(std::span(bytes));
  code.hash = detail::hashText(bytes);
}

static std::string mixFixture(const DeviceInfo &info, uint32_t padding) {
  std::string stem = "Mix" + std::to_string(padding);
  if (info.target.starts_with("sm_") || info.model == "Fake GPU")
    return stem + ".ptx";
  if (info.target.starts_with("gfx"))
    return stem + "." + info.target + ".hsaco";
  return stem + (info.target.starts_with("vulkan") ? ".spv" : ".so");
}

MixCode::MixCode(const driver::Device &device, uint32_t padding)
    : TestCode(mixFixture(device.info(), padding), "mix") {
  auto last = static_cast<uint16_t>(padding + offsetof(MixParameters, rounds));
  for (uint16_t offset = 0; offset < last; offset += 8)
    fields.push_back({offset, 8});
  code.firstBlock = fields.back();
  fields.push_back({last, 4});
  code.fields = fields;
  code.parameterBytes = last + 4;
}

MixKernel::MixKernel(driver::Device &device, uint32_t padding)
    : MixKernel(device, MixCode(device, padding).code) {}

MixKernel::MixKernel(driver::Device &device, const driver::Code &code)
    : program(device.load(code)), parameterBytes(code.parameterBytes) {}

driver::Launch MixKernel::operator()(Address output, Address input,
                                     uint64_t count, uint32_t rounds,
                                     uint64_t skip) {
  MixParameters parameters = {output, input, skip, count, 0, rounds};
  std::vector<std::byte> &block = blocks.emplace_back(parameterBytes);
  std::memcpy(&block[parameterBytes - kMixParameterBytes], &parameters,
              kMixParameterBytes);
  return {program.get(), block,
          static_cast<int64_t>((skip + count + kMixThreads - 1) / kMixThreads)};
}

Words pattern(size_t count) {
  Words words(count);
  for (size_t i = 0; i < count; ++i)
    words[i] = static_cast<uint32_t>(i + 1) * 2654435761U;
  return words;
}

Words mixAll(Words words, uint32_t rounds) {
  for (size_t i = 0; i < words.size(); ++i)
    words[i] = mixed(words[i], i, rounds);
  return words;
}

static std::vector<Subject> discoverSubjects() {
  // Keep the user's cache out of the tests, and the tests out of it.
  setCacheDirectory({});
  std::vector<Subject> subjects;
  for (std::string name :
       {"cpu", "cuda", "hip", "vulkan", "fake_cuda", "fake_hip"}) {
    try {
      std::shared_ptr<driver::Driver> driver =
          name.starts_with("fake_")
              ? startDriver(name.substr(name.find('_') + 1),
                            fixturePath(name + ".so"))
              : startDriver(name);
      size_t index = 0;
      for (const DeviceInfo &info : driver->enumerate()) {
        subjects.push_back({name + "_" + std::to_string(index), driver, index,
                            info.unavailableReason});
        ++index;
      }
    } catch (const Error &error) {
      if (error.code() != ErrorCode::Unavailable || name.starts_with("fake_"))
        throw;
      subjects.push_back({name, nullptr, 0, error.what()});
    }
  }
  return subjects;
}

std::vector<Subject> findSubjects(std::string_view prefix) {
  // As in the runtime, drivers and devices are never destroyed.
  static const auto *all = new std::vector(discoverSubjects());
  std::vector<Subject> subjects = *all;
  std::erase_if(subjects, [&](const Subject &subject) {
    return !subject.name.starts_with(prefix);
  });
  return subjects;
}

void PrintTo(const Subject &subject, std::ostream *out) {
  *out << subject.name;
}

void DeviceTest::SetUp() {
  const Subject &subject = GetParam();
  if (!subject.unavailableReason.empty())
    GTEST_SKIP() << subject.unavailableReason;

  static auto *opened = new std::map<std::string, driver::Device *>;
  driver::Device *&slot = (*opened)[subject.name];
  if (!slot)
    slot = subject.driver->open(subject.index).release();
  device = slot;
  std::string kernel = mixFixture(device->info(), 0);
  if (kernel.ends_with(".hsaco") &&
      !std::filesystem::exists(fixturePath(kernel)))
    GTEST_SKIP() << kernel << " was not built; see tests/drivers/kernels";
  queue = device->createQueue();
}

void DeviceTest::TearDown() {
  if (queue)
    queue->synchronize();
  for (Address address : allocations)
    device->free(address);
  for (void *memory : pinned)
    device->freePinned(memory);
}

Address DeviceTest::allocate(size_t bytes) {
  return allocations.emplace_back(device->allocate(bytes));
}

Address DeviceTest::upload(const Words &words) {
  size_t bytes = std::span(words).size_bytes();
  Address address = allocate(bytes);
  queue->upload(words.data(), address, bytes);
  return address;
}

std::span<uint32_t> DeviceTest::allocatePinned(size_t count) {
  pinned.push_back(device->allocatePinned(count * sizeof(uint32_t)));
  return {static_cast<uint32_t *>(pinned.back()), count};
}

} // namespace dspk::test
