#include "TestPacks.h"

#include "TestKernels.h"
#include "runtime/pack/Format.h"
#include "runtime/pack/Pack_generated.h"
#include "runtime/support/Files.h"
#include "runtime/support/Hash.h"

#include <zstd.h>

#include <cstring>
#include <map>
#include <sstream>

namespace dspk::test {

using schema::Opcode;
using Kind = schema::ParameterKind;

namespace {

class KernelBuilder {
public:
  explicit KernelBuilder(const std::string &name) {
    kernel->name = name;
    kernel->instances.push_back(std::make_unique<schema::InstanceT>());
    instance().name = "f32";
  }

  schema::SizeT &size(const std::string &name,
                      schema::SizeKind kind = schema::SizeKind::Shape) {
    sizeIndex[name] = kernel->sizes.size();
    auto &size = *kernel->sizes.emplace_back(std::make_unique<schema::SizeT>());
    size.name = name;
    size.kind = kind;
    return size;
  }

  schema::ArgumentT &
  argument(const std::string &name, schema::Access access,
           const std::vector<std::string> &shape,
           schema::ElementType type = schema::ElementType::F32) {
    auto &argument =
        *kernel->arguments.emplace_back(std::make_unique<schema::ArgumentT>());
    argument.name = name;
    argument.access = access;
    for (const std::string &length : shape)
      argument.shape.push_back(formula(length));
    instance().types.push_back(type);
    return argument;
  }

  /// Appends a field to the block of every variant.
  void parameter(Kind kind, unsigned index, unsigned axis = 0,
                 unsigned bytes = 8) {
    parameters.emplace_back(kind, bytes, index, axis, parameterBytes);
    parameterBytes += bytes;
  }

  std::vector<std::byte> seal(const Specs &specs, const std::string &entry,
                              const std::string &blocks,
                              const Edit &edit = {}) {
    for (const VariantSpec &spec : specs)
      addVariant(spec, entry, blocks);
    if (edit)
      edit(*kernel);
    schema::PackT pack;
    pack.compiler_version = "test";
    pack.kernels.push_back(std::move(kernel));
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(schema::CreatePack(builder, &pack));

    std::vector<std::byte> file(sizeof(schema::Header) + builder.GetSize());
    std::memcpy(file.data() + sizeof(schema::Header),
                builder.GetBufferPointer(), builder.GetSize());
    reseal(file);
    return file;
  }

  std::unique_ptr<schema::ExprT> formula(const std::string &postfix) {
    static const std::map<std::string, Opcode> operators = {
        {"+", Opcode::Add},
        {"*", Opcode::Mul},
        {"floordiv", Opcode::FloorDiv},
        {"ceildiv", Opcode::CeilDiv},
        {"mod", Opcode::Mod},
        {"min", Opcode::Min},
        {"max", Opcode::Max}};
    auto expr = std::make_unique<schema::ExprT>();
    std::istringstream words(postfix);
    for (std::string word; words >> word;) {
      if (word == "-")
        expr->postfix.insert(
            expr->postfix.end(),
            {{Opcode::Constant, -1}, {Opcode::Mul, 0}, {Opcode::Add, 0}});
      else if (operators.contains(word))
        expr->postfix.emplace_back(operators.at(word), 0);
      else if (sizeIndex.contains(word))
        expr->postfix.emplace_back(Opcode::Size, sizeIndex.at(word));
      else
        expr->postfix.emplace_back(Opcode::Constant, std::stoll(word));
    }
    return expr;
  }

private:
  schema::InstanceT &instance() { return *kernel->instances.front(); }

  void addVariant(const VariantSpec &spec, const std::string &entry,
                  const std::string &blocks) {
    auto &variant =
        *instance().variants.emplace_back(std::make_unique<schema::VariantT>());
    variant.target = spec.target;
    variant.layout_name = spec.layout;
    variant.schedule = spec.name;
    size_t rank = kernel->arguments.front()->shape.size();
    for (const auto &argument : kernel->arguments)
      variant.layouts.push_back(
          argument->shape.size() == rank
              ? schema::Layout(spec.unitAxis, spec.alignment)
              : schema::Layout(-1, 0));
    for (const auto &[name, value] : spec.fixed)
      variant.fixed_sizes.emplace_back(sizeIndex.at(name), value);
    if (!spec.condition.empty())
      variant.conditions.push_back(formula(spec.condition));
    if (!spec.iterations.empty())
      variant.iterations = formula(spec.iterations);
    variant.index_bits = spec.indexBits;

    std::string code = detail::readFile(DSPK_TEST_KERNELS) + spec.revision;
    variant.code.resize(ZSTD_compressBound(code.size()));
    variant.code.resize(ZSTD_compress(variant.code.data(), variant.code.size(),
                                      code.data(), code.size(), 1));
    variant.code_hash = detail::hashText(code);
    variant.entry = spec.entry.empty() ? entry : spec.entry;
    variant.parameters = parameters;
    variant.parameter_bytes = parameterBytes;
    variant.blocks = formula(blocks);
    variant.threads = spec.cost;
    variant.fast_memory_bytes = kProbeFastMemoryBytes;
    variant.block_cycles = formula(spec.blockCycles);
  }

  std::unique_ptr<schema::KernelT> kernel = std::make_unique<schema::KernelT>();
  std::map<std::string, int64_t> sizeIndex;
  std::vector<schema::Parameter> parameters;
  unsigned parameterBytes = 0;
};

} // namespace

void reseal(std::vector<std::byte> &pack) {
  schema::Header header{schema::kMagic, schema::kFormatVersion,
                        pack.size() - sizeof(header)};
  header.checksum =
      detail::hashBytes(pack.data() + sizeof(header), header.bytes);
  std::memcpy(pack.data(), &header, sizeof(header));
}

std::vector<std::byte> filterPack(const Specs &specs, const Edit &edit) {
  const std::string rows = "T pad + K - 1 +";
  KernelBuilder builder("filter");
  for (const char *name : {"T", "C", "K"})
    builder.size(name);
  builder.size("pad", schema::SizeKind::Parameter).default_value = 0;
  builder.argument("x", schema::Access::In, {"T", "C"});
  builder.argument("h", schema::Access::In, {"K"});
  builder.argument("y", schema::Access::Out, {rows, "C"});
  builder.argument("scale", schema::Access::Value, {}).default_value = 1;
  for (unsigned array : {0, 1, 2})
    builder.parameter(Kind::Address, array);
  for (unsigned array : {0, 1, 2})
    for (unsigned axis = 0; axis < (array == 1 ? 1 : 2); ++axis)
      builder.parameter(Kind::Stride, array, axis);
  for (unsigned size : {0, 1, 2})
    builder.parameter(Kind::Size, size);
  builder.parameter(Kind::Value, 3, 0, sizeof(float));
  return builder.seal(specs, "filter", rows, edit);
}

static Kernel onlyKernel(const std::vector<std::byte> &pack) {
  return Pack::fromBytes(pack).kernels().front();
}

Kernel filterKernel(const Specs &specs, const Edit &edit) {
  return onlyKernel(filterPack(specs, edit));
}

static void addVectorParameters(KernelBuilder &builder, unsigned size) {
  builder.parameter(Kind::Address, 0);
  builder.parameter(Kind::Stride, 0);
  builder.parameter(Kind::Size, size);
}

Kernel bumpKernel(const Specs &specs) {
  KernelBuilder builder("bump");
  builder.size("N");
  builder.argument("a", schema::Access::InOut, {"N"});
  builder.argument("step", schema::Access::Value, {}, schema::ElementType::I16);
  addVectorParameters(builder, 0);
  builder.parameter(Kind::Value, 1, 0, sizeof(int16_t));
  return onlyKernel(builder.seal(specs, "bump", "N"));
}

Kernel stagedKernel(const std::string &bytes, const Specs &specs) {
  KernelBuilder builder("staged");
  builder.size("N");
  builder.argument("a", schema::Access::InOut, {"N"});
  for (Kind kind : {Kind::Address, Kind::Workspace, Kind::Finishing})
    builder.parameter(kind, 0);
  return onlyKernel(
      builder.seal(specs, "staged", "N", [&](schema::KernelT &kernel) {
        for (auto &variant : kernel.instances.front()->variants) {
          auto &array = *variant->workspace.emplace_back(
              std::make_unique<schema::WorkspaceArrayT>());
          array.bytes = builder.formula(bytes);
          array.zeroed = true;
          variant->finishing_blocks = builder.formula("N");
        }
      }));
}

Kernel probeKernel() {
  KernelBuilder builder("probe");
  builder.size("N");
  builder.argument("a", schema::Access::Out, {"N"}, schema::ElementType::U64);
  addVectorParameters(builder, 0);
  return onlyKernel(builder.seal({{}}, "probe", "N"));
}

Kernel sizedKernel(const std::string &length, const Specs &specs) {
  KernelBuilder builder("sized");
  builder.size("N");
  schema::SizeT &chunk = builder.size("chunk", schema::SizeKind::Tunable);
  chunk.candidates = {4, 8};
  chunk.default_value = 8;
  builder.argument("a", schema::Access::Out, {length});
  addVectorParameters(builder, 1);
  return onlyKernel(builder.seal(specs, "writeSize", length));
}

} // namespace dspk::test
