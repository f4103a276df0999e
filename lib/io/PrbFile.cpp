#include "lib/io/PrbFile.h"

#include "lib/io/Support.h"
#include "runtime/support/Text.h"

#include <charconv>
#include <cmath>
#include <map>

namespace dspk::io::detail {
namespace {

/// Keeps a malformed file from exhausting the stack.
constexpr int kMaxDepth = 32;
/// Of all the values made, counting each copy, since ranges and earlier names
/// let a few lines fill memory. The map of 65536 contacts takes a quarter.
constexpr size_t kMaxValueBytes = 32 << 20;

/// A number, or any other value as JSON text.
struct Value {
  std::optional<double> number;
  std::string json;

  static Value of(double number) { return {number, fmt::format("{}", number)}; }
  bool isList() const { return json.starts_with('['); }
};

class PrbParser {
public:
  PrbParser(std::string_view text, const std::string &name)
      : text(text), rest(text), name(name) {
    consume("\xEF\xBB\xBF");
  }

  std::string parse() {
    while (skipSpace(), !rest.empty()) {
      std::string_view variable = takeName();
      if (variable == "import") {
        rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
        continue;
      }
      if (variable.empty() || !consume("="))
        unsupported("expected NAME = VALUE");
      variables[variable] = parseSum();
    }
    auto member = [](const auto &entry) {
      return fmt::format("\"{}\":{}", entry.first, entry.second.json);
    };
    return "{" + dspk::detail::join(variables, member) + "}";
  }

private:
  [[noreturn]] void unsupported(std::string_view problem) const {
    fail(ErrorCode::InvalidData,
         "'{}', line {}: {}. A .prb file is read as data and never executed, "
         "so write out what it computes",
         name, 1 + std::count(text.data(), rest.data(), '\n'), problem);
  }

  void skipSpace() {
    while (true) {
      rest.remove_prefix(
          std::min(rest.find_first_not_of(" \t\r\n\\"), rest.size()));
      if (!rest.starts_with('#'))
        return;
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
    }
  }

  bool consume(std::string_view token) {
    skipSpace();
    bool found = rest.starts_with(token);
    rest.remove_prefix(found ? token.size() : 0);
    return found;
  }

  std::string_view takeName() {
    const auto *end = std::ranges::find_if(rest, [](unsigned char letter) {
      return !std::isalnum(letter) && letter != '_' && letter != '.';
    });
    std::string_view word(rest.begin(), end);
    rest.remove_prefix(word.size());
    return word;
  }

  double numberOf(const Value &value) const {
    if (!value.number || !std::isfinite(*value.number))
      unsupported("expected a number");
    return *value.number;
  }

  void countCopy(std::string_view json) {
    valueBytes += json.size() + 1;
    if (valueBytes > kMaxValueBytes)
      fail(ErrorCode::InvalidData,
           "'{}' computes values past the limit of {} MiB", name,
           kMaxValueBytes >> 20);
  }

  void append(std::string &list, std::string_view item) {
    countCopy(item);
    if (list.size() > 1 && !item.empty())
      list += ',';
    list += item;
  }

  /// Items between commas, perhaps with a trailing one, and then `close`.
  template <typename ParseItem>
  void parseItems(std::string_view close, ParseItem parseItem) {
    while (!consume(close)) {
      parseItem();
      if (consume(close))
        return;
      if (!consume(","))
        unsupported(fmt::format("expected ',' or '{}'", close));
    }
  }

  Value parseSum() {
    Value sum = parseProduct();
    while (true) {
      int sign = consume("+") ? 1 : consume("-") ? -1 : 0;
      if (sign == 0)
        return sum;
      Value term = parseProduct();
      if (sign > 0 && sum.isList() && term.isList()) {
        sum.json.pop_back();
        append(sum.json, term.json.substr(1, term.json.size() - 2));
        sum.json += ']';
      } else {
        sum = Value::of(numberOf(sum) + sign * numberOf(term));
      }
    }
  }

  Value parseProduct() {
    Value product = parseFactor();
    while (true) {
      bool divides = consume("/");
      if (!divides && !consume("*"))
        return product;
      double factor = numberOf(parseFactor());
      product = Value::of(divides ? numberOf(product) / factor
                                  : numberOf(product) * factor);
    }
  }

  Value parseFactor() {
    if (++depth > kMaxDepth)
      unsupported(
          fmt::format("values nest past the limit of {} levels", kMaxDepth));
    Value value = consume("-")   ? Value::of(0 - numberOf(parseFactor()))
                  : consume("[") ? parseSequence("]")
                  : consume("(") ? parseSequence(")")
                  : consume("{") ? parseDictionary()
                                 : parseWord();
    --depth;
    return value;
  }

  Value parseSequence(std::string_view close) {
    std::string list = "[";
    std::optional<Value> only;
    parseItems(close, [&] {
      Value item = parseSum();
      skipSpace();
      // Without a comma, parentheses only group.
      if (list.size() == 1 && rest.starts_with(')'))
        only = item;
      append(list, item.json);
    });
    return only.value_or(Value{.json = list + ']'});
  }

  Value parseDictionary() {
    std::string object = "{";
    parseItems("}", [&] {
      Value key = parseSum();
      if (!consume(":"))
        unsupported("expected ':'");
      append(object, (key.number ? '"' + key.json + '"' : key.json) + ':' +
                         parseSum().json);
    });
    return {.json = object + '}'};
  }

  Value parseWord() {
    if (rest.starts_with('"') || rest.starts_with('\'')) {
      size_t end = rest.find(rest[0], 1);
      if (end == std::string_view::npos)
        unsupported("a quote is never closed");
      std::string content(rest.substr(1, end - 1));
      rest.remove_prefix(end + 1);
      // Only keys matter, and they are plain.
      std::erase_if(content, [](unsigned char letter) {
        return letter < ' ' || letter > '~' || letter == '"' || letter == '\\';
      });
      return {.json = '"' + content + '"'};
    }
    if (rest.find_first_of("0123456789.") == 0) {
      double number = 0;
      auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
      if (error != std::errc())
        unsupported("expected a number");
      rest.remove_prefix(end - rest.begin());
      return Value::of(number);
    }
    std::string_view word = takeName();
    if (word == "True" || word == "False" || word == "None")
      return {.json = word == "None" ? "null" : toLower(word)};
    if (auto found = variables.find(word); found != variables.end()) {
      countCopy(found->second.json);
      return found->second;
    }
    if (word.empty() || !consume("("))
      unsupported(fmt::format("expected a value, not '{}'", word));
    return parseCall(word);
  }

  Value parseCall(std::string_view function) {
    bool isRange = function == "range" || function == "np.arange";
    if (!isRange && function != "list" && function != "tuple" &&
        function != "np.array" && !function.starts_with("np.int") &&
        !function.starts_with("np.float"))
      unsupported(fmt::format("it calls '{}'", function));
    std::vector<Value> arguments;
    parseItems(")", [&] { arguments.push_back(parseSum()); });
    if (arguments.empty() || arguments.size() > (isRange ? 3 : 1))
      unsupported(fmt::format("wrong arguments to '{}'", function));
    if (!isRange)
      return arguments[0];

    bool hasStart = arguments.size() > 1;
    double stop = numberOf(arguments[hasStart]);
    double step = arguments.size() > 2 ? numberOf(arguments[2]) : 1;
    if (step == 0)
      unsupported("a range has a step of 0");
    std::string list = "[";
    for (double i = hasStart ? numberOf(arguments[0]) : 0;
         step > 0 ? i < stop : i > stop; i += step)
      append(list, Value::of(i).json);
    return {.json = list + ']'};
  }

  std::string_view text;
  std::string_view rest;
  const std::string &name;
  std::map<std::string_view, Value> variables;
  int depth = 0;
  size_t valueBytes = 0;
};

} // namespace

std::string prbToJson(std::string_view text, const std::string &name) {
  return PrbParser(text, name).parse();
}

} // namespace dspk::io::detail
