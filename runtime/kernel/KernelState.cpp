#include "runtime/kernel/KernelState.h"

#include "runtime/device/DeviceState.h"
#include "runtime/kernel/Expression.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Hash.h"

#include <zstd.h>

namespace dspk::detail {

// These enumerations are converted by value.
template <auto kOurs, auto kTheirs>
static constexpr bool kSame =
    static_cast<int>(kOurs) == static_cast<int>(kTheirs);
static_assert(kSame<ElementType::C128, schema::ElementType::MAX>);
static_assert(kSame<Access::Value, schema::Access::MAX>);
static_assert(kSame<SizeKind::Tunable, schema::SizeKind::MAX>);
static_assert(
    kSame<driver::kSubgroupShuffle, schema::Feature::SubgroupShuffle> &&
    kSame<driver::kInt64Atomics, schema::Feature::Int64Atomics> &&
    kSame<driver::kGroupedProducts, schema::Feature::GroupedProducts>);

/// A hundred times a large variant's code; a small frame could fill memory.
static constexpr uint64_t kMaxCodeBytes = 64 << 20;

static constinit std::atomic<uint64_t> kernelsMade = 0;

static Signature readSignature(const schema::Kernel &kernel) {
  Signature signature{kernel.name()->str()};
  for (const schema::Argument *argument : *kernel.arguments()) {
    ArgumentInfo &info = signature.arguments.emplace_back();
    info.name = argument->name()->str();
    info.access = static_cast<Access>(argument->access());
    info.defaultValue = argument->default_value();
    for (const schema::Expr *length : itemsOf(argument->shape()))
      info.shape.push_back(print(*length, kernel));
  }
  for (const schema::Size *size : *kernel.sizes()) {
    SizeInfo &info = signature.sizes.emplace_back();
    info.name = size->name()->str();
    info.kind = static_cast<SizeKind>(size->kind());
    info.defaultValue = size->default_value();
    info.doc = flatbuffers::GetString(size->doc());
    for (int64_t candidate : itemsOf(size->candidates()))
      info.candidates.push_back(candidate);
  }
  for (const schema::Instance *instance : *kernel.instances()) {
    InstanceInfo &info = signature.instances.emplace_back();
    info.name = instance->name()->str();
    for (schema::ElementType type : *instance->types())
      info.types.push_back(static_cast<ElementType>(type));
  }
  return signature;
}

KernelState::KernelState(const schema::Kernel &definition)
    : definition(definition), id(++kernelsMade),
      signature(readSignature(definition)) {
  for (const schema::Instance *instance : *definition.instances()) {
    for (const schema::Variant *variant : *instance->variants()) {
      variants.push_back({.index = variants.size(),
                          .instance = instance->name()->str(),
                          .target = variant->target()->str(),
                          .layout = variant->layout_name()->str(),
                          .schedule = variant->schedule()->str(),
                          .codeHash = variant->code_hash(),
                          .threads = variant->threads(),
                          .fastMemoryBytes = variant->fast_memory_bytes(),
                          .indexBits = variant->index_bits()});
      compiled.push_back(variant);
      codeHash += variant->code_hash();
      for (const schema::Layout *layout : *variant->layouts())
        maxAlignment = std::max<uint64_t>(maxAlignment, layout->alignment());
    }
  }
}

KernelState::~KernelState() {
  const DeviceState *drained = nullptr;
  for (auto &[key, program] : programs) {
    DeviceState *device = key.first;
    if (!device->isUsable())
      std::ignore = program.release();
    else if (std::exchange(drained, device) != device)
      device->drainStreams();
  }
}

std::string KernelState::label(size_t variant) const {
  return fmt::format("{} {{{}}}", variants[variant].layout,
                     variants[variant].schedule);
}

driver::Requirements KernelState::requirements(size_t variant) const {
  const schema::Variant &code = *compiled[variant];
  bool isOpen = code.held_bytes() != nullptr;
  return {variants[variant].target,
          code.threads(),
          isOpen ? 0 : code.fast_memory_bytes(),
          code.subgroup_size(),
          static_cast<uint32_t>(code.features()),
          isOpen};
}

std::vector<std::byte> unpackCode(const schema::Variant &variant) {
  auto checkSize = [](uint64_t bytes) {
    if (bytes > kMaxCodeBytes)
      fail(ErrorCode::InvalidData,
           "a variant's code unpacks past the limit of {} MiB",
           kMaxCodeBytes >> 20);
  };
  ZSTD_inBuffer input{variant.code()->data(), variant.code()->size(), 0};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context)
    throw std::bad_alloc();
  // A frame need not state its size.
  uint64_t expected = ZSTD_getFrameContentSize(input.src, input.size);
  if (expected >= ZSTD_CONTENTSIZE_ERROR)
    expected = input.size;
  checkSize(expected);

  std::vector<std::byte> code(expected + 1);
  ZSTD_outBuffer output{code.data(), code.size(), 0};
  size_t status = 0;
  while (!ZSTD_isError(
             status = ZSTD_decompressStream(context.get(), &output, &input)) &&
         output.pos == output.size) {
    checkSize(output.pos);
    if (status == 0)
      break;
    code.resize(std::min<uint64_t>(2 * code.size(), kMaxCodeBytes + 1));
    output = {code.data(), code.size(), output.pos};
  }
  if (status != 0 || hashBytes(code.data(), output.pos) != variant.code_hash())
    fail(ErrorCode::InvalidData,
         "a variant's code is damaged; compile the pack again");
  code.resize(output.pos + 1);
  code.back() = std::byte{0};
  return code;
}

const driver::Program &KernelState::program(DeviceState &device,
                                            size_t variant) const {
  {
    auto lock = lockTables();
    if (auto found = programs.find({&device, variant}); found != programs.end())
      return *found->second;
  }

  Setup setup;
  const schema::Variant &source = *compiled[variant];
  std::vector<std::byte> bytes = unpackCode(source);
  driver::Code code{.bytes = {bytes.data(), bytes.size() - 1},
                    .hash = source.code_hash(),
                    .entry = source.entry()->str(),
                    .requirements = requirements(variant),
                    .parameterBytes = source.parameter_bytes()};
  std::vector<driver::Field> fields;
  for (const schema::Parameter *parameter : *source.parameters()) {
    fields.push_back({parameter->offset(), parameter->bytes()});
    if (parameter->kind() == schema::ParameterKind::FirstBlock)
      code.firstBlock = fields.back();
  }
  code.fields = fields;
  log(LogLevel::Debug, "{} on {}: loading {}", signature.name, device.info.name,
      label(variant));
  std::unique_ptr<driver::Program> loaded = device.driver().load(code);
  device.loadSeconds += setup.seconds();
  ++device.loads;

  // If another thread was first, this copy goes once the lock is released.
  auto lock = lockTables();
  return *programs.try_emplace({&device, variant}, std::move(loaded))
              .first->second;
}

} // namespace dspk::detail
