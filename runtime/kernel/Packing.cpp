#include "runtime/kernel/Packing.h"

#include "runtime/device/DeviceState.h"
#include "runtime/device/Geometry.h"

#include <utility>

namespace dspk::detail {

/// Cycles for each element that is copied, and for setting up the copies. More
/// leave more calls to the general variant.
static constexpr double kCopyCycles = 1.5, kSetUpCycles = 5000;
/// The copies take at most this share of the memory.
static constexpr double kMemoryShare = 0.125;

/// Dense strides with `unitAxis` fastest, and the others as they are in
/// `array`.
static Dims stridesFor(const View &array, size_t unitAxis) {
  Dims strides = array.shape();
  strides[unitAxis] = 1;
  int64_t stride = array.shape()[unitAxis];
  for (int64_t axis : axesByStride(array.strides()))
    if (std::cmp_not_equal(axis, unitAxis))
      strides[axis] = std::exchange(stride, stride * array.shape()[axis]);
  return strides;
}

static std::vector<Packed> listCopies(const Call &call, Arguments arguments,
                                      const schema::Variant &variant) {
  std::vector<Packed> packing;
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    const View *array = call.array(i);
    int unitAxis = variant.layouts()->Get(i)->unit_axis();
    if (array && !array->empty() && unitAxis >= 0 &&
        array->shape()[unitAxis] > 1 && array->strides()[unitAxis] != 1)
      packing.push_back(
          {static_cast<size_t>(call.given[i] - arguments.data()),
           stridesFor(*array, unitAxis),
           call.kernel.signature.arguments[i].access != Access::In});
  }
  return packing;
}

std::vector<Packed> planPacking(const Kernel &handle, const Call &call,
                                Arguments arguments, const DeviceState &device,
                                const Fit &general) {
  const KernelState &kernel = call.kernel;
  std::vector<Packed> best;
  double least = general.work;
  if (!device.isCpu || call.boundVariant || least < kSetUpCycles)
    return best;
  for (const VariantInfo &info : kernel.variants) {
    if (info.instance != call.instance->name || kernel.isGeneral(info.index))
      continue;
    std::vector packing =
        listCopies(call, arguments, *kernel.compiled[info.index]);
    std::vector<Argument> imagined(arguments.begin(), arguments.end());
    double cycles = kSetUpCycles, bytes = 0;
    for (const auto &[position, strides, isWritten] : packing) {
      const View &array = std::get<View>(arguments[position].value());
      imagined[position] = {
          arguments[position].name(),
          View(array.address(), array.type(), array.shape(), strides)};
      cycles += kCopyCycles * static_cast<double>(array.elementCount()) *
                (isWritten ? 2 : 1);
      bytes += static_cast<double>(array.elementCount()) *
               static_cast<double>(sizeOf(array.type()));
    }
    if (packing.empty() || cycles >= least ||
        bytes > kMemoryShare * static_cast<double>(device.info.memoryBytes))
      continue;
    auto result = fitVariant(Call(handle, imagined), device, info.index);
    if (const auto *fit = std::get_if<Fit>(&result);
        fit && cycles + fit->work < least) {
      least = cycles + fit->work;
      best = std::move(packing);
    }
  }
  return best;
}

void launchPacked(Stream &stream, Arguments arguments,
                  std::span<const Packed> packing,
                  const std::function<void(Arguments)> &launch) {
  std::vector<Argument> replaced(arguments.begin(), arguments.end());
  std::vector<Array> copies;
  auto original = [&](const Packed &packed) -> const View & {
    return std::get<View>(arguments[packed.position].value());
  };
  for (const Packed &packed : packing) {
    const View &array = original(packed);
    const View &copy = copies.emplace_back(stream, array.type(), array.shape(),
                                           packed.strides);
    // An output is copied too, since the kernel need not write all of it.
    stream.copy(array, copy);
    replaced[packed.position] = {arguments[packed.position].name(), copy};
  }
  launch(replaced);
  for (size_t i = 0; i < packing.size(); ++i)
    if (packing[i].isWritten)
      stream.copy(copies[i], original(packing[i]));
}

} // namespace dspk::detail
