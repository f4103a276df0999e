#include "lib/spikes/ParameterText.h"

#include "lib/io/Support.h"
#include "runtime/support/Environment.h"
#include "runtime/support/Text.h"

namespace dspk::spikes::detail {
namespace {

/// The text of a type. parse() returns whether it understood.
template <typename T>
struct Text {
  static std::string name() { return std::is_integral_v<T> ? "INT" : "FLOAT"; }
  static std::string format(T value) { return fmt::format("{}", value); }
  static bool parse(std::string_view text, T &value) {
    std::optional number = dspk::detail::parseNumber<T>(text);
    value = number.value_or(value);
    return number.has_value();
  }
};

template <>
struct Text<bool> {
  static std::string name() { return "true|false"; }
  static std::string format(bool value) { return value ? "true" : "false"; }
  static bool parse(std::string_view text, bool &value) {
    std::string word = io::detail::toLower(text);
    value = word == "true" || word == "1";
    return value || word == "false" || word == "0";
  }
};

template <typename T>
struct Text<std::optional<T>> {
  static std::string name() { return Text<T>::name(); }
  static std::string format(std::optional<T> value) {
    return value ? Text<T>::format(*value) : "";
  }
  static bool parse(std::string_view text, std::optional<T> &value) {
    value.reset();
    return text.empty() || Text<T>::parse(text, value.emplace());
  }
};

template <typename T>
struct Text<std::vector<T>> {
  static std::string name() { return Text<T>::name() + ",..."; }
  static std::string format(const std::vector<T> &values) {
    return dspk::detail::join(values, Text<T>::format, ",");
  }
  static bool parse(std::string_view text, std::vector<T> &values) {
    values.clear();
    for (std::string_view word : io::detail::split(text, ", "))
      if (!Text<T>::parse(word, values.emplace_back()))
        return false;
    return true;
  }
};

} // namespace

std::string formatField(const Parameters &parameters,
                        const ParameterField &field) {
  return std::visit(
      [&]<typename T>(T Parameters::*member) {
        return Text<T>::format(parameters.*member);
      },
      field.member);
}

void parseField(Parameters &parameters, const ParameterField &field,
                std::string_view text) {
  auto parse = [&]<typename T>(T Parameters::*member) {
    return Text<T>::parse(text, parameters.*member);
  };
  if (!std::visit(parse, field.member))
    dspk::detail::reject("{} takes {}, not '{}'", field.name, typeName(field),
                         text);
}

std::string typeName(const ParameterField &field) {
  return std::visit([]<typename T>(T Parameters::*) { return Text<T>::name(); },
                    field.member);
}

} // namespace dspk::spikes::detail
