#include "runtime/kernel/Validate.h"

#include "dspk/View.h"
#include "runtime/kernel/Expression.h"
#include "runtime/kernel/KernelState.h"
#include "runtime/pack/Format.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Hash.h"

#include <bit>
#include <cstring>
#include <set>

namespace dspk::detail {

static_assert(std::endian::native == std::endian::little);

namespace {

/// Tables may share a string or a vector, so a small pack could take any memory
/// and time to read. This bounds them, counting each use.
constexpr uint64_t kMaxTableBytes = 256 << 20;
/// Printing a formula takes time that grows with the square of its length.
constexpr size_t kMaxShapeTokens = 4096;

class KernelValidator {
public:
  KernelValidator(const schema::Kernel &kernel, std::string_view packName,
                  uint64_t &tableBytes)
      : kernel(kernel), packName(packName), tableBytes(tableBytes) {}

  void validate() {
    std::set<std::string_view> names;
    admit(kernel.name());
    auto declare = [&](const flatbuffers::String *name) {
      admit(name);
      require(name->size() != 0 && names.insert(name->string_view()).second,
              "an empty or repeated name");
    };
    for (const schema::Size *size : *kernel.sizes()) {
      declare(size->name());
      admit(size->doc());
      admit(size->candidates());
      require(size->kind() <= schema::SizeKind::MAX, "a size of unknown kind");
      require(size->kind() != schema::SizeKind::Tunable ||
                  flatbuffers::VectorLength(size->candidates()) != 0,
              "a tunable without candidates");
    }
    for (const schema::Argument *argument : *kernel.arguments()) {
      declare(argument->name());
      require(argument->access() <= schema::Access::MAX,
              "an argument of unknown access");
      require(rankOf(*argument) <= (isArray(*argument) ? kMaxRank : 0),
              "an argument with too many axes");
      for (const schema::Expr *length : itemsOf(argument->shape()))
        checkLength(*length);
    }
    require(kernel.instances()->size() != 0, "no instance");
    names.clear();
    for (const schema::Instance *instance : *kernel.instances()) {
      require(names.insert(instance->name()->string_view()).second,
              "a repeated instance");
      check(*instance);
    }
  }

private:
  static bool isArray(const schema::Argument &argument) {
    return argument.access() != schema::Access::Value;
  }
  static size_t rankOf(const schema::Argument &argument) {
    return flatbuffers::VectorLength(argument.shape());
  }

  void require(bool condition, std::string_view flaw) const {
    if (!condition)
      fail(ErrorCode::InvalidData, "{} is malformed: kernel '{}' has {}",
           packName, kernel.name()->string_view(), flaw);
  }

  /// FlatBuffers verifies the alignment of a vector's count, not of its items.
  template <typename T>
  void admit(const flatbuffers::Vector<T> *vector) const {
    using Item = std::remove_pointer_t<T>;
    if (!vector)
      return;
    require(vector->size() == 0 ||
                reinterpret_cast<uintptr_t>(vector->Data()) % alignof(Item) ==
                    0,
            "a misaligned list");
    tableBytes += vector->size() * sizeof(Item);
    if (tableBytes > kMaxTableBytes)
      fail(ErrorCode::InvalidData,
           "{} has tables that unpack past the limit of {} MiB", packName,
           kMaxTableBytes >> 20);
  }

  /// The signature holds it as text.
  void checkLength(const schema::Expr &length) const {
    check(&length);
    require(length.postfix()->size() <= kMaxShapeTokens,
            "too long a formula for a shape");
    for (const schema::Token *token : *length.postfix())
      if (token->opcode() == schema::Opcode::Size)
        admit(kernel.sizes()->Get(token->value())->name());
  }

  void check(const schema::Expr *expr) const {
    if (expr)
      admit(expr->postfix());
    require(!expr || isWellFormed(*expr, kernel.sizes()->size()),
            "a broken formula");
  }

  void check(const schema::Instance &instance) const {
    admit(instance.name());
    admit(instance.types());
    require(instance.types()->size() == kernel.arguments()->size(),
            "an instance without one type for each argument");
    for (schema::ElementType type : *instance.types())
      require(type <= schema::ElementType::MAX, "an unknown element type");
    for (const schema::Variant *variant : *instance.variants()) {
      admit(instance.name());
      check(*variant);
      size_t end = 0;
      for (const schema::Parameter *parameter : *variant->parameters()) {
        require(fitsItsSubject(*parameter, instance, *variant),
                "a parameter that refers to nothing, or has the wrong width");
        require(parameter->offset() >= end &&
                    parameter->offset() % parameter->bytes() == 0,
                "a misplaced parameter");
        end = parameter->offset() + parameter->bytes();
      }
      require(end <= variant->parameter_bytes() &&
                  variant->parameter_bytes() <= driver::kMaxParameterBytes,
              "a parameter block of the wrong size");
    }
  }

  void check(const schema::Variant &variant) const {
    for (const flatbuffers::String *text :
         {variant.target(), variant.layout_name(), variant.schedule()})
      admit(text);
    admit(variant.layouts());
    admit(variant.fixed_sizes());
    admit(variant.parameters());
    require(variant.index_bits() == 32 || variant.index_bits() == 64,
            "indices of neither 32 nor 64 bits");
    require(variant.threads() != 0, "a variant without threads");
    require(variant.layouts()->size() == kernel.arguments()->size(),
            "a variant without one layout for each argument");
    for (size_t i = 0; i < variant.layouts()->size(); ++i) {
      const schema::Layout &layout = *variant.layouts()->Get(i);
      const schema::Argument &argument = *kernel.arguments()->Get(i);
      require(!isArray(argument) ||
                  (layout.unit_axis() >= -1 &&
                   layout.unit_axis() < static_cast<int>(rankOf(argument)) &&
                   std::popcount(layout.alignment()) <= 1),
              "an impossible layout");
    }
    for (const schema::FixedSize *fixed : itemsOf(variant.fixed_sizes()))
      require(fixed->size() < kernel.sizes()->size(),
              "a variant that fixes an unknown size");
    for (const schema::Expr *condition : itemsOf(variant.conditions()))
      check(condition);
    for (const schema::Expr *expr :
         {variant.blocks(), variant.iterations(), variant.block_cycles(),
          variant.latency_cycles(), variant.workers(), variant.held_bytes(),
          variant.finishing_blocks()})
      check(expr);
    admit(variant.workspace());
    for (const schema::WorkspaceArray *array : itemsOf(variant.workspace()))
      check(array->bytes());
  }

  bool fitsItsSubject(const schema::Parameter &parameter,
                      const schema::Instance &instance,
                      const schema::Variant &variant) const {
    size_t index = parameter.index();
    const schema::Argument *argument = index < kernel.arguments()->size()
                                           ? kernel.arguments()->Get(index)
                                           : nullptr;
    bool isIndexWide = parameter.bytes() == 4 || parameter.bytes() == 8;
    switch (parameter.kind()) {
    case schema::ParameterKind::Address:
      return argument && isArray(*argument) &&
             parameter.bytes() == sizeof(driver::Address);
    case schema::ParameterKind::Stride:
      return argument && parameter.axis() < rankOf(*argument) && isIndexWide;
    case schema::ParameterKind::Size:
      return index < kernel.sizes()->size() && isIndexWide;
    case schema::ParameterKind::Value:
      return argument && !isArray(*argument) &&
             parameter.bytes() ==
                 sizeOf(static_cast<ElementType>(instance.types()->Get(index)));
    case schema::ParameterKind::Workspace:
      return index < flatbuffers::VectorLength(variant.workspace()) &&
             parameter.bytes() == sizeof(driver::Address);
    case schema::ParameterKind::FirstBlock:
    case schema::ParameterKind::Finishing:
      return isIndexWide;
    }
    return false;
  }

  const schema::Kernel &kernel;
  std::string_view packName;
  uint64_t &tableBytes;
};

} // namespace

static std::span<const std::byte> checkedBody(std::span<const std::byte> file,
                                              std::string_view name) {
  schema::Header header{};
  std::copy_n(file.begin(), std::min(file.size(), sizeof(header)),
              reinterpret_cast<std::byte *>(&header));
  if (header.magic != schema::kMagic)
    fail(ErrorCode::InvalidData, "{} is not a pack; make one with dspk-compile",
         name);
  if (file.size() < sizeof(header))
    fail(ErrorCode::InvalidData,
         "{} is damaged: it is cut short within its header", name);
  if (header.version != schema::kFormatVersion)
    fail(ErrorCode::InvalidData,
         "{} has format version {}, but this runtime reads version {}; compile "
         "it again",
         name, header.version, schema::kFormatVersion);

  std::span<const std::byte> body = file.subspan(sizeof(header));
  if (header.bytes != body.size())
    fail(ErrorCode::InvalidData,
         "{} is damaged: its header promises {} bytes, but {} follow", name,
         header.bytes, body.size());
  if (header.checksum != hashBytes(body.data(), body.size()))
    fail(ErrorCode::InvalidData, "{} is damaged: its checksum does not match",
         name);
  return body;
}

const schema::Pack &validatePack(std::span<const std::byte> file,
                                 std::string_view name) {
  std::span<const std::byte> body = checkedBody(file, name);
  auto isFlatBuffer = [&] {
    flatbuffers::Verifier verifier(
        reinterpret_cast<const uint8_t *>(body.data()), body.size());
    return schema::VerifyPackBuffer(verifier);
  };
  if (body.size() >= FLATBUFFERS_MAX_BUFFER_SIZE || !isFlatBuffer())
    fail(ErrorCode::InvalidData, "{} is malformed: its tables do not verify",
         name);

  const schema::Pack &pack = *schema::GetPack(body.data());
  std::set<std::string_view> names;
  uint64_t tableBytes = 0;
  for (const schema::Kernel *kernel : *pack.kernels()) {
    if (!names.insert(kernel->name()->string_view()).second)
      fail(ErrorCode::InvalidData,
           "{} is malformed: it has two kernels named '{}'", name,
           kernel->name()->string_view());
    KernelValidator(*kernel, name, tableBytes).validate();
  }
  return pack;
}

} // namespace dspk::detail
