#include "tools/dspk-compile/check/Launcher.h"

#include "codegen/pack/PackWriter.h"

#include "dspk/Error.h"
#include "dspk/Pack.h"
#include "dspk/Verify.h"

namespace dspk::compiler {

llvm::Expected<std::vector<CheckedDevice>>
findDevices(ArrayRef<std::string> names, ArrayRef<Target> targets) try {
  std::vector<Device> devices;
  for (const std::string &name : names)
    if (Device device = Device::open(name);
        !llvm::is_contained(devices, device))
      devices.push_back(device);
  if (names.empty())
    for (const DeviceInfo &info : Device::list())
      if (info.available())
        devices.push_back(Device::open(info.name));

  std::vector<CheckedDevice> found;
  for (Device device : devices)
    found.push_back({device.name(), targets.empty()
                                        ? std::vector{device.info().target}
                                        : std::vector<std::string>()});
  for (const Target &target : targets) {
    bool runs = false;
    for (auto [device, entry] : llvm::zip(devices, found))
      if (device.supports(target.name)) {
        entry.targets.push_back(target.name);
        runs = true;
      }
    if (!runs)
      return llvm::createStringError("no device here runs " + target.name);
  }
  llvm::erase_if(found, [](auto &entry) { return entry.targets.empty(); });
  return found;
} catch (const Error &error) {
  return llvm::createStringError(error.what());
}

/// In turn: an odd offset and odd gaps; dense; and backwards in column-major
/// order. Each goes only as far as `type`, the variant's, allows.
static verify::Placement getPlacement(ArrayType type, size_t rank,
                                      unsigned turn) {
  using enum verify::Spacing;
  verify::Placement placement{std::array{Odd, Dense, Scattered}[turn % 3]};
  for (size_t axis = 0; placement.spacing == Scattered && axis < rank; ++axis)
    placement.fastestAxes.push_back(static_cast<int64_t>(axis));
  if (type.getUnitAxis() >= 0)
    placement.unitAxis = type.getUnitAxis();
  placement.alignment =
      std::max<int64_t>(type.getAlignment() / type.getElementBytes(), 1);
  return placement;
}

namespace {
/// A tensor on a device. What nothing has written of it is poison.
struct PlacedTensor {
  PlacedTensor(Stream &stream, const Tensor &tensor, ElementType element,
               const verify::Placement &placement)
      : array(stream, element,
              verify::layOut(std::span<const int64_t>(tensor.shape), placement),
              verify::poisonFor(element)),
        before(array.blank()) {
    verify::forEachNumber(before.array(), [&](auto &number, size_t word) {
      uint64_t stored = tensor.type.encode(tensor.words[word]);
      if (tensor.writers[word / tensor.parts])
        std::memcpy(&number, &stored, sizeof(number));
    });
    array.write(before);
  }

  verify::PlacedArray array;
  verify::Image before;
};
} // namespace

static Argument getNumber(StringRef name, ElementType type, Word word) {
  if (!isInteger(type))
    return {name, toReal(word)};
  if (type == ElementType::U64)
    return {name, static_cast<uint64_t>(word)};
  return {name, word};
}

static std::vector<Output> launch(const Kernel &bound,
                                  const InstanceInfo &instance,
                                  const Variant &variant, Stream &stream,
                                  const Launch &given, unsigned placement) {
  KernelOp source = variant.source;
  auto arguments = source.getBody()->getArguments();
  std::vector<std::optional<PlacedTensor>> arrays(arguments.size());
  std::vector<Argument> passed;
  auto type = instance.types.begin();
  for (auto [argument, lowered, number, tensor, placed] :
       llvm::zip(arguments, variant.lowered.get().getBody()->getArgumentTypes(),
                 given.numbers, given.arrays, arrays)) {
    StringRef name = getName(argument);
    if (auto layout = dyn_cast<ArrayType>(lowered)) {
      placed.emplace(stream, tensor, *type++,
                     getPlacement(layout, tensor.shape.size(), placement));
      passed.emplace_back(name, placed->array.view());
    } else {
      passed.push_back(getNumber(
          name, lowered.isIndex() ? ElementType::I64 : *type++, number));
    }
  }
  bound.launch(stream, passed);

  std::vector<Output> outputs(arguments.size());
  for (auto [argument, placed, output] :
       llvm::zip(arguments, arrays, outputs)) {
    if (!placed)
      continue;
    bool isWritable = getArrayType(argument).getAccess() != Access::In;
    output = std::make_shared<verify::Image>(placed->array.read());
    if (isWritable
            ? output->findStrayWrite().has_value()
            : !std::ranges::equal(output->memory(), placed->before.memory()))
      throw Fault{argument.getLoc(),
                  (isWritable ? "memory beside %" : "the input %") +
                      getName(argument).str() + " has changed"};
  }
  return outputs;
}

Launcher loadVariants(MutableArrayRef<Variant> variants) {
  std::string bytes = writePack(variants);
  Kernel kernel =
      Pack::fromBytes(std::as_bytes(std::span(bytes))).kernels().front();
  return [=](size_t number, StringRef device, const Launch &given,
             unsigned placement) -> Attempt {
    // A pack lists the variants of each instance together, and in order.
    const Variant &variant = variants[number];
    std::string types = variant.getTypeNames();
    size_t index =
        std::ranges::find(kernel.variants(), types, &VariantInfo::instance)
            ->index +
        llvm::count_if(variants.take_front(number), [&](const Variant &other) {
          return other.recipe.types == variant.recipe.types;
        });
    try {
      return launch(kernel.withVariant(index),
                    *std::ranges::find(kernel.signature().instances, types,
                                       &InstanceInfo::name),
                    variant, Device::open(device).defaultStream(), given,
                    placement);
    } catch (const Error &error) {
      if (error.code() == ErrorCode::Unsupported)
        return error.what();
      throw Fault{KernelOp(variant.source).getLoc(), error.what()};
    }
  };
}

} // namespace dspk::compiler
