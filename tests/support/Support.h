// What the tests of the library, the tools and the kernels share.

#ifndef DSPK_TESTS_SUPPORT_SUPPORT_H
#define DSPK_TESTS_SUPPORT_SUPPORT_H

#include "dspk/Library.h"
#include "lib/conformance/Checker.h"
#include "tests/support/Basics.h"

namespace dspk::test {

/// Runs on each device that the library was built for.
class DeviceTest : public AnyDeviceTest {
protected:
  void SetUp() override {
    AnyDeviceTest::SetUp();
    if (IsSkipped())
      return;
    Kernel kernel = libraryKernels().front();
    const InstanceInfo &instance = kernel.signature().instances.front();
    if (conformance::variantsFor(stream().device(), kernel, instance).empty())
      GTEST_SKIP() << "the library was built without " << GetParam().target;
  }
};

} // namespace dspk::test

#endif // DSPK_TESTS_SUPPORT_SUPPORT_H
