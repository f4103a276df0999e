// What the driver tests share: devices, fixtures and the test kernel.

#ifndef DSPK_TESTS_DRIVERS_HARNESS_H
#define DSPK_TESTS_DRIVERS_HARNESS_H

#include "dspk/Error.h"
#include "runtime/drivers/Driver.h"
#include "tests/drivers/kernels/Mix.h"

#include <gtest/gtest.h>

namespace dspk::test {

using driver::Address;
using Words = std::vector<uint32_t>;

/// A file in the folder `driver-fixtures` beside this program.
std::string fixturePath(std::string_view name);

/// Starts "cpu", "cuda", "hip" or "vulkan", from `library` if one is given.
std::unique_ptr<driver::Driver> startDriver(std::string_view name,
                                            const std::string &library = "");

/// Succeeds if `action` throws an Error with this code and these words.
testing::AssertionResult throws(ErrorCode code, std::string_view words,
                                const std::function<void()> &action);

/// The code of a fixture, with the storage that `code` refers to.
struct TestCode {
  TestCode(std::string_view fixture, std::string entry);
  TestCode(const TestCode &) = delete;
  void setBytes(std::string contents);

  std::string bytes;
  std::vector<driver::Field> fields;
  driver::Code code;
};

/// The kernel of Mix.h in the form that `device` runs, with `padding` unused
/// bytes of parameters: 0 or kMixPadding.
struct MixCode : TestCode {
  explicit MixCode(const driver::Device &device, uint32_t padding = 0);
};

class MixKernel {
public:
  explicit MixKernel(driver::Device &device, uint32_t padding = 0);
  MixKernel(driver::Device &device, const driver::Code &code);

  /// A launch that just covers `count` elements. It lasts as long as `*this`.
  driver::Launch operator()(Address output, Address input, uint64_t count,
                            uint32_t rounds = 1, uint64_t skip = 0);

private:
  std::unique_ptr<driver::Program> program;
  size_t parameterBytes;
  std::vector<std::vector<std::byte>> blocks;
};

/// Words that differ from one another in every byte.
Words pattern(size_t count);
/// What the kernel makes of `words`.
Words mixAll(Words words, uint32_t rounds = 1);

/// A device that tests can run on, or a driver and why it offers none.
struct Subject {
  std::string name;
  std::shared_ptr<driver::Driver> driver;
  size_t index = 0;
  std::string unavailableReason;
};

/// The devices of every driver whose name starts with `prefix`. The doubles are
/// "fake_cuda" and "fake_hip".
std::vector<Subject> findSubjects(std::string_view prefix = "");
void PrintTo(const Subject &subject, std::ostream *out);

/// Opens a subject and a queue on it, or skips the test.
class DeviceTest : public testing::TestWithParam<Subject> {
protected:
  void SetUp() override;
  void TearDown() override;

  // The memory lasts until the test ends.
  Address allocate(size_t bytes);
  Address upload(const Words &words);
  std::span<uint32_t> allocatePinned(size_t count);

  /// Waits for the queue.
  template <typename T = uint32_t>
  std::vector<T> download(Address address, size_t count) {
    std::vector<T> values(count);
    queue->download(address, values.data(), count * sizeof(T));
    queue->synchronize();
    return values;
  }

  driver::Device *device = nullptr;
  std::unique_ptr<driver::Queue> queue;

private:
  std::vector<Address> allocations;
  std::vector<void *> pinned;
};

} // namespace dspk::test

#endif // DSPK_TESTS_DRIVERS_HARNESS_H
