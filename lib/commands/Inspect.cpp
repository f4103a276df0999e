// dspk inspect

#include "lib/commands/Commands.h"

#include "dspk/Pack.h"
#include "lib/io/Json.h"
#include "runtime/support/Text.h"

#include <fmt/format.h>

#include <algorithm>

namespace dspk::cli {
namespace {

using detail::join;
using io::detail::Json;

/// In the order of Access, and of SizeKind.
constexpr std::string_view kAccessNames[] = {"in", "out", "inout", "value"};
constexpr std::string_view kKindNames[] = {"shape", "parameter", "tunable"};

Json toJson(const ArgumentInfo &argument) {
  Json json = {{"name", argument.name},
               {"access", kAccessNames[static_cast<size_t>(argument.access)]}};
  if (argument.access != Access::Value)
    json["shape"] = argument.shape;
  if (argument.defaultValue)
    json["default"] = *argument.defaultValue;
  return json;
}

Json toJson(const SizeInfo &size) {
  Json json = {{"name", size.name},
               {"kind", kKindNames[static_cast<size_t>(size.kind)]}};
  if (size.defaultValue)
    json["default"] = *size.defaultValue;
  if (size.kind == SizeKind::Tunable) {
    json["candidates"] = size.candidates;
    json["doc"] = size.doc;
  }
  return json;
}

Json toJson(const InstanceInfo &instance) {
  Json types = Json::array();
  for (ElementType type : instance.types)
    types.push_back(toString(type));
  return {{"name", instance.name}, {"types", types}};
}

Json toJson(const VariantInfo &variant) {
  return {{"instance", variant.instance},
          {"target", variant.target},
          {"layout", variant.layout},
          {"schedule", variant.schedule},
          {"threads", variant.threads},
          {"fast_memory_bytes", variant.fastMemoryBytes},
          {"index_bits", variant.indexBits}};
}

Json toJson(const Kernel &kernel) {
  auto listOf = [](const auto &items) {
    Json list = Json::array();
    for (const auto &item : items)
      list.push_back(toJson(item));
    return list;
  };
  const Signature &signature = kernel.signature();
  return {{"name", signature.name},
          {"arguments", listOf(signature.arguments)},
          {"sizes", listOf(signature.sizes)},
          {"instances", listOf(signature.instances)},
          {"variants", listOf(kernel.variants())}};
}

void printVariants(const Kernel &kernel, const InstanceInfo &instance) {
  size_t layoutWidth = std::string_view("layout").size();
  for (const VariantInfo &variant : kernel.variants())
    layoutWidth = std::max(layoutWidth, variant.layout.size());
  auto printRow = [&](std::string_view target, std::string_view layout,
                      auto threads, auto memory, std::string_view schedule) {
    fmt::print("    {:<9}  {:<{}}  {:>7}  {:>11}  {}\n", target, layout,
               layoutWidth, threads, memory, schedule);
  };
  printRow("target", "layout", "threads", "fast memory", "schedule");
  for (const VariantInfo &variant : kernel.variants())
    if (variant.instance == instance.name)
      printRow(variant.target, variant.layout, variant.threads,
               fmt::format("{} B", variant.fastMemoryBytes), variant.schedule);
}

void print(const Kernel &kernel) {
  const Signature &signature = kernel.signature();
  fmt::print("\n{}\n", toString(signature));
  for (const SizeInfo &size : signature.sizes)
    if (size.kind == SizeKind::Tunable)
      fmt::print("  tunable {} in [{}]: {}\n", size.name,
                 fmt::join(size.candidates, ", "), size.doc);
  for (const InstanceInfo &instance : signature.instances) {
    std::vector<std::string> types;
    for (size_t i = 0; i < instance.types.size(); ++i)
      types.push_back(fmt::format("{}: {}", signature.arguments[i].name,
                                  toString(instance.types[i])));
    fmt::print("  {}({})\n", instance.name, join(types));
    printVariants(kernel, instance);
  }
}

} // namespace

void inspectPack(const InspectOptions &options) {
  Pack pack = Pack::load(options.pack);
  std::vector<Kernel> kernels = options.kernel.empty()
                                    ? pack.kernels()
                                    : std::vector{pack.kernel(options.kernel)};
  if (!options.json) {
    fmt::print("{}, from dspk-compile {}\n", options.pack,
               pack.compilerVersion());
    for (const Kernel &kernel : kernels)
      print(kernel);
    return;
  }
  Json json = {{"compiler", pack.compilerVersion()},
               {"kernels", Json::array()}};
  for (const Kernel &kernel : kernels)
    json["kernels"].push_back(toJson(kernel));
  // A tunable's text need not be UTF-8.
  fmt::print("{}\n", json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

} // namespace dspk::cli
