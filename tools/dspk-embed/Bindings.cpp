#include "tools/dspk-embed/Bindings.h"

#include "dspk/Pack.h"

#include <fmt/format.h>

#include <cctype>
#include <cmath>
#include <functional>

namespace dspk::embed {
namespace {

/// C++'s keywords, and the one parameter that every function has.
constexpr std::string_view kReservedWords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch "
    "char class compl concept const const_cast consteval constexpr constinit "
    "continue decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int long "
    "mutable namespace new noexcept not not_eq nullptr operator or or_eq "
    "private protected public register requires return short signed sizeof "
    "static static_assert static_cast struct switch template this "
    "thread_local throw true try typedef typeid typename union unsigned using "
    "virtual void volatile while xor xor_eq stream ";

/// The C++ type of each ElementType.
constexpr std::string_view kCxxTypes[] = {"int8_t",
                                          "uint8_t",
                                          "int16_t",
                                          "uint16_t",
                                          "int32_t",
                                          "uint32_t",
                                          "int64_t",
                                          "uint64_t",
                                          "float",
                                          "double",
                                          "std::complex<float>",
                                          "std::complex<double>"};

bool isAlphanumeric(unsigned char c) { return std::isalnum(c); }

std::string toIdentifier(std::string name) {
  std::ranges::replace_if(name, std::not_fn(isAlphanumeric), '_');
  if (name.empty() || std::isdigit(name.front()))
    name.insert(0, "_");
  if (kReservedWords.find(' ' + name + ' ') != std::string_view::npos)
    name += '_';
  return name;
}

/// "fir_bank" and "Kernel" give "firBankKernel".
std::string toFunctionName(std::string_view name,
                           std::string_view suffix = "") {
  std::string camel;
  bool startsWord = false;
  for (char c : name) {
    if (isAlphanumeric(c))
      camel += startsWord ? static_cast<char>(std::toupper(c)) : c;
    startsWord = !isAlphanumeric(c);
  }
  return toIdentifier(camel.append(suffix));
}

std::string toLiteral(double value) {
  if (std::isfinite(value))
    return fmt::format("{}", value);
  return fmt::format("{}std::numeric_limits<double>::{}()",
                     value < 0 ? "-" : "",
                     std::isnan(value) ? "quiet_NaN" : "infinity");
}

/// A type that holds a by-value argument of every instance.
std::string_view valueType(const Signature &signature, size_t argument) {
  ElementType common = signature.instances.at(0).types[argument];
  for (const InstanceInfo &instance : signature.instances) {
    ElementType type = instance.types[argument];
    if (type == common)
      continue;
    if (isComplex(type) || isComplex(common))
      common = ElementType::C128;
    else if (isInteger(type) && isInteger(common))
      common = ElementType::I64;
    else
      common = ElementType::F64;
  }
  return kCxxTypes[static_cast<size_t>(common)];
}

struct Parameter {
  /// As the kernel spells it.
  std::string name;
  std::string_view type;
  /// Empty if there is none.
  std::string defaultValue;
};

/// Arrays, then sizes, then values; but those with defaults last.
std::vector<Parameter> listParameters(const Signature &signature) {
  std::vector<Parameter> required, optional;
  auto add = [&](const Parameter &parameter) {
    (parameter.defaultValue.empty() ? required : optional).push_back(parameter);
  };
  for (const ArgumentInfo &argument : signature.arguments)
    if (argument.access != Access::Value)
      add({argument.name, "const dspk::View &"});
  for (const SizeInfo &size : signature.sizes)
    if (size.kind == SizeKind::Parameter)
      add({size.name, "int64_t",
           size.defaultValue ? std::to_string(*size.defaultValue) : ""});
  for (size_t index = 0; index < signature.arguments.size(); ++index)
    if (const ArgumentInfo &value = signature.arguments[index];
        value.access == Access::Value)
      add({value.name, valueType(signature, index),
           value.defaultValue ? toLiteral(*value.defaultValue) : ""});
  required.insert(required.end(), optional.begin(), optional.end());
  return required;
}

void bindKernel(const Signature &signature, std::string_view cxxNamespace,
                std::string_view packFunction, Bindings &out) {
  std::string declared, defined, passed;
  for (const Parameter &parameter : listParameters(signature)) {
    std::string name = toIdentifier(parameter.name);
    std::string text =
        fmt::format(",\n    {}{}{}", parameter.type,
                    parameter.type.ends_with('&') ? "" : " ", name);
    defined += text;
    declared += text;
    if (!parameter.defaultValue.empty())
      declared += " = " + parameter.defaultValue;
    passed += fmt::format("\n      {{\"{}\", {}}},", parameter.name, name);
  }

  std::string function = toFunctionName(signature.name);
  std::string accessor = toFunctionName(signature.name, "Kernel");
  out.header += fmt::format(R"(
/// {}
void {}(dspk::Stream &stream{});
const dspk::Kernel &{}();
)",
                            toString(signature), function, declared, accessor);
  out.source += fmt::format(R"(
const dspk::Kernel &{0}() {{
  static const auto *kernel = new dspk::Kernel({1}().kernel("{2}"));
  return *kernel;
}}

void {3}(dspk::Stream &stream{4}) {{
  ::{5}::{0}().launch(stream, {{{6}
  }});
}}
)",
                            accessor, packFunction, signature.name, function,
                            defined, cxxNamespace, passed);
}

/// Compilers read a string far faster than a list of numbers.
std::string toStringLiteral(std::string_view bytes) {
  constexpr size_t kBytesPerLine = 64;
  std::string literal;
  for (size_t start = 0; start < bytes.size(); start += kBytesPerLine) {
    literal += "\n\"";
    for (unsigned char byte : bytes.substr(start, kBytesPerLine))
      fmt::format_to(std::back_inserter(literal), "\\{:o}", byte);
    literal += '"';
  }
  return literal;
}

} // namespace

Bindings generateBindings(std::string_view pack, std::string_view stem,
                          std::string_view cxxNamespace) {
  std::string file = fmt::format("{}.dspk", stem);
  std::string packFunction = toFunctionName(stem, "Pack");

  Bindings out;
  out.header = fmt::format(R"(// Generated by dspk-embed from {}.

#pragma once

#include "dspk/Pack.h"

#include <limits>

namespace {} {{

const dspk::Pack &{}();
)",
                           file, cxxNamespace, packFunction);
  out.source =
      fmt::format(R"(// Generated by dspk-embed from {0}.

#include "{0}.h"

#pragma GCC diagnostic ignored "-Woverlength-strings"

alignas(8) static const char kBytes[] ={1};

namespace {2} {{

// Nothing here is destroyed, so kernels can run while the process exits.
const dspk::Pack &{3}() {{
  static const auto *pack = new dspk::Pack(dspk::Pack::fromStatic(
      std::as_bytes(std::span(kBytes, sizeof(kBytes) - 1)), "{0}"));
  return *pack;
}}
)",
                  file, toStringLiteral(pack), cxxNamespace, packFunction);

  for (const Kernel &kernel :
       Pack::fromBytes(std::as_bytes(std::span(pack)), file).kernels())
    bindKernel(kernel.signature(), cxxNamespace, packFunction, out);

  std::string close = fmt::format("\n}} // namespace {}\n", cxxNamespace);
  out.header += close;
  out.source += close;
  return out;
}

} // namespace dspk::embed
