#include "tools/dspk-compile/check/Launcher.h"

#include "codegen/pack/PackWriter.h"

#include "dspk/Error.h"
#include "dspk/Pack.h"

namespace dspk::compiler {

/// Elements of poison on each side of an array: a multiple of every alignment,
/// and more than a vector.
static constexpr int64_t kBand = 128;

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

namespace {
/// An array in a buffer, every other byte of which is poison.
class PlacedArray {
public:
  /// `type` has what the variant assumes of the layout.
  PlacedArray(const Tensor &tensor, ArrayType type, unsigned placement);

  View upload(Stream &stream, ElementType element);
  /// Nothing if more has changed than the variant may write.
  std::optional<Output> download(Stream &stream, bool isWritable);

private:
  /// Calls `visit` with each word's number and its place in `bytes`.
  void forEachScalar(function_ref<void(size_t, uint8_t *)> visit);
  View viewBytes() const {
    return buffer.view(ElementType::U8, {std::ssize(bytes)});
  }

  const Tensor &tensor;
  unsigned scalarBytes;
  /// All ones are NaN, but -1 is too likely an integer.
  uint8_t poison;
  SmallVector<int64_t> strides;
  int64_t origin = kBand;
  std::vector<uint8_t> bytes;
  Buffer buffer;
};
} // namespace

PlacedArray::PlacedArray(const Tensor &tensor, ArrayType type,
                         unsigned placement)
    : tensor(tensor), scalarBytes(tensor.type.bits / 8),
      poison(tensor.type.isFloat ? 0xFF : 0xA5), strides(tensor.shape.size()) {
  // In turn: an odd offset and odd gaps; dense; and all that may be backwards.
  bool hasGaps = placement % 3 != 1, isReversed = placement % 3 == 2;
  int64_t elementBytes = type.getElementBytes();
  int64_t grain = std::max<int64_t>(type.getAlignment() / elementBytes, 1);
  auto order = llvm::to_vector(llvm::reverse(llvm::seq<int>(strides.size())));
  if (isReversed)
    std::ranges::reverse(order);
  std::ranges::stable_partition(
      order, [&](int axis) { return axis == type.getUnitAxis(); });

  int64_t extent = isReversed && type.getUnitAxis() < 0 ? 2 : 1;
  origin += hasGaps ? grain : 0;
  for (int axis : order) {
    int64_t last = std::max<int64_t>(tensor.shape[axis] - 1, 0);
    bool flips = isReversed && axis != type.getUnitAxis();
    strides[axis] = flips ? -extent : extent;
    origin += flips ? last * extent : 0;
    extent *= last + 1;
    extent = llvm::alignTo(hasGaps ? (extent + 1) | 1 : extent, grain);
  }
  bytes.assign((extent + grain + 2 * kBand) * elementBytes, poison);
  forEachScalar([&](size_t word, uint8_t *place) {
    uint64_t stored = tensor.type.encode(tensor.words[word]);
    if (tensor.writers[word / tensor.parts])
      std::memcpy(place, &stored, scalarBytes);
  });
}

void PlacedArray::forEachScalar(function_ref<void(size_t, uint8_t *)> visit) {
  SmallVector<int64_t> indices(strides.size());
  int64_t offset = origin;
  for (size_t word = 0; word < tensor.words.size();) {
    for (int64_t part = 0; part < tensor.parts; ++part)
      visit(word++, &bytes[(offset * tensor.parts + part) * scalarBytes]);
    for (size_t axis = indices.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++indices[axis] < tensor.shape[axis])
        break;
      offset -= strides[axis] * std::exchange(indices[axis], 0);
    }
  }
}

View PlacedArray::upload(Stream &stream, ElementType element) {
  buffer = Buffer(stream, bytes.size());
  stream.copy(View::of(bytes), viewBytes());
  return buffer.view(element, std::span<const int64_t>(tensor.shape),
                     std::span<const int64_t>(strides), origin);
}

std::optional<Output> PlacedArray::download(Stream &stream, bool isWritable) {
  std::vector<uint8_t> after(bytes.size());
  stream.copy(viewBytes(), View::of(after));
  stream.synchronize();
  Output output;
  std::memset(&output.poison, poison, scalarBytes);
  if (isWritable)
    forEachScalar([&](size_t, uint8_t *place) {
      std::memcpy(place, &after[place - bytes.data()], scalarBytes);
      std::memcpy(&output.scalars.emplace_back(), place, scalarBytes);
    });
  return after == bytes ? std::optional(std::move(output)) : std::nullopt;
}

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
  std::vector<std::optional<PlacedArray>> arrays(arguments.size());
  std::vector<Argument> passed;
  auto type = instance.types.begin();
  for (auto [argument, lowered, number, tensor, array] :
       llvm::zip(arguments, variant.lowered.get().getBody()->getArgumentTypes(),
                 given.numbers, given.arrays, arrays)) {
    StringRef name = getName(argument);
    if (auto layout = dyn_cast<ArrayType>(lowered))
      passed.emplace_back(
          name,
          array.emplace(tensor, layout, placement).upload(stream, *type++));
    else
      passed.push_back(getNumber(
          name, lowered.isIndex() ? ElementType::I64 : *type++, number));
  }
  bound.launch(stream, passed);

  std::vector<Output> outputs(arguments.size());
  for (auto [argument, array, output] : llvm::zip(arguments, arrays, outputs)) {
    if (!array)
      continue;
    bool isWritable = getArrayType(argument).getAccess() != Access::In;
    std::optional<Output> found = array->download(stream, isWritable);
    if (!found)
      throw Fault{argument.getLoc(),
                  (isWritable ? "memory beside %" : "the input %") +
                      getName(argument).str() + " has changed"};
    output = std::move(*found);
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
