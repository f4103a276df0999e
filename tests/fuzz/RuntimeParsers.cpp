// Packs, and the tuning cache.

#include "Fuzzer.h"

#include "dspk/Error.h"
#include "dspk/Pack.h"
#include "runtime/kernel/KernelState.h"
#include "runtime/pack/Format.h"
#include "runtime/support/Hash.h"
#include "runtime/tuner/CacheFormat.h"

#include <cstring>

namespace dspk::fuzz {

/// Works out a call's outputs and variants, which evaluates the formulas. No
/// code is loaded, so the arrays need only addresses.
static void fitCall(const Kernel &kernel, const InstanceInfo &instance) {
  constexpr int64_t kLength = 8;
  constexpr uintptr_t kSpacing = uintptr_t{1} << 36;
  std::vector<Argument> call;
  auto addArray = [&](const std::string &name, ElementType type,
                      const Dims &shape) {
    auto *address = reinterpret_cast<void *>((call.size() + 1) * kSpacing);
    call.emplace_back(name, View(address, type, shape));
  };

  const Signature &signature = kernel.signature();
  for (size_t i = 0; i < signature.arguments.size(); ++i) {
    const ArgumentInfo &argument = signature.arguments[i];
    Dims shape;
    while (shape.size() < argument.shape.size())
      shape.push_back(kLength);
    if (argument.access == Access::Value && !argument.defaultValue)
      call.emplace_back(argument.name, 1);
    else if (argument.access == Access::In || argument.access == Access::InOut)
      addArray(argument.name, instance.types[i], shape);
  }
  for (const SizeInfo &size : signature.sizes)
    if (size.kind == SizeKind::Parameter && !size.defaultValue)
      call.emplace_back(size.name, 2);

  Kernel bound = kernel.withInstance(instance.name);
  std::vector<OutputInfo> outputs = bound.outputs(call);
  for (const OutputInfo &output : outputs)
    addArray(output.name, output.type, output.shape);
  bound.eligibleVariants(Device::cpu(), call);
}

/// The header is written anew, or every change would stop at the checksum.
static void parsePack(std::string_view input) {
  std::string_view body =
      input.substr(std::min(input.size(), sizeof(schema::Header)));
  schema::Header header{schema::kMagic, schema::kFormatVersion, body.size(),
                        detail::hashText(body)};
  std::string file(reinterpret_cast<const char *>(&header), sizeof(header));
  file += body;
  Pack pack = Pack::fromBytes(std::as_bytes(std::span(file)));

  for (const Kernel &kernel : pack.kernels()) {
    toString(kernel.signature());
    fitCall(kernel, kernel.signature().instances.front());
  }
  for (const schema::Kernel *kernel :
       *schema::GetPack(file.data() + sizeof(header))->kernels())
    for (const schema::Variant *variant :
         *kernel->instances()->Get(0)->variants())
      detail::unpackCode(*variant);
}

static void parseCache(std::string_view input) {
  std::string text = printEntries(detail::parseEntries(input, "input"));
  try {
    require(printEntries(detail::parseEntries(text, "output")) == text,
            "entries read back as they were written");
  } catch (const Error &) {
    require(false, "what was written can be read");
  }
}

static void parseAccount(std::string_view input) {
  TuningAccount account = detail::parseAccount(input, "input");
  require(detail::parseAccount(detail::printAccount(account), "output").usage ==
              account.usage,
          "an account reads back as it was written");
}

std::span<const Parser> parsers() {
  static constexpr Parser kParsers[] = {
      {"pack", parsePack}, {"cache", parseCache}, {"account", parseAccount}};
  return kParsers;
}

} // namespace dspk::fuzz
