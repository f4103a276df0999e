#include "lib/io/NpyHeader.h"

#include "lib/io/Support.h"

#include <charconv>
#include <set>

namespace dspk::io::detail {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// NumPy pads the header so that the elements start at a multiple of this.
constexpr size_t kDataAlignment = 64;
/// Far above any real header; keeps a damaged length from exhausting memory.
constexpr uint32_t kMaxDictionaryBytes = 1 << 20;

/// NumPy's name for each ElementType.
constexpr std::string_view kTypeCodes[] = {"i1", "u1", "i2", "u2", "i4", "u4",
                                           "i8", "u8", "f4", "f8", "c8", "c16"};

/// Reads the few Python literals that a header can hold.
class DictionaryParser {
public:
  DictionaryParser(std::string_view text, const std::string &name)
      : rest(text), name(name) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    parseList("}", [&] {
      std::string_view key = parseString();
      keys.insert(key);
      expect(":");
      if (key == "descr")
        parseType();
      else if (key == "fortran_order")
        header.fortranOrder = parseBool();
      else if (key == "shape")
        parseShape();
      else
        damaged(fmt::format("unknown key '{}'", key));
    });
    for (std::string_view key : {"descr", "fortran_order", "shape"})
      if (!keys.contains(key))
        damaged(fmt::format("no '{}'", key));

    auto bytes = static_cast<int64_t>(sizeOf(header.type));
    for (int64_t length : header.shape)
      if (__builtin_mul_overflow(bytes, std::max<int64_t>(length, 1), &bytes))
        damaged(fmt::format("shape {} is too large", toString(header.shape)));
    return header;
  }

private:
  [[noreturn]] void damaged(std::string_view problem) const {
    fail(ErrorCode::InvalidData, "'{}' has a damaged npy header: {}", name,
         problem);
  }

  void skipSpace() {
    rest.remove_prefix(
        std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
  }

  bool consume(std::string_view token) {
    skipSpace();
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!consume(token))
      damaged(fmt::format("expected '{}'", token));
  }

  /// Items between commas, perhaps with a trailing one, and then `close`.
  template <typename ParseItem>
  void parseList(std::string_view close, ParseItem parseItem) {
    while (!consume(close)) {
      parseItem();
      if (!consume(","))
        return expect(close);
    }
  }

  std::string_view parseString() {
    for (std::string_view quote : {"'", "\""}) {
      if (!consume(quote))
        continue;
      std::string_view text = rest.substr(0, rest.find(quote));
      rest.remove_prefix(text.size());
      expect(quote);
      return text;
    }
    damaged("expected a string");
  }

  bool parseBool() {
    if (consume("True"))
      return true;
    expect("False");
    return false;
  }

  void parseType() {
    if (consume("["))
      fail(ErrorCode::Unsupported,
           "'{}' holds records; save each field as a plain array", name);
    std::string_view code = parseString();
    header.bigEndian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0)
      code.remove_prefix(1);
    const auto *found =
        std::ranges::find(kTypeCodes, code == "b1" ? "u1" : code);
    if (found == std::end(kTypeCodes))
      fail(ErrorCode::Unsupported,
           "'{}' holds elements of type '{}'; save them as integers, or as 32- "
           "or 64-bit floats, real or complex",
           name, code);
    header.type = static_cast<ElementType>(found - kTypeCodes);
  }

  void parseShape() {
    header.shape = {};
    expect("(");
    parseList(")", [&] {
      int64_t length = 0;
      auto [end, error] =
          std::from_chars(rest.data(), rest.data() + rest.size(), length);
      if (error != std::errc() || length < 0)
        damaged("expected a length in 'shape'");
      rest.remove_prefix(end - rest.data());
      consume("L"); // Python 2 marked long integers.
      if (header.shape.size() == kMaxRank)
        fail(ErrorCode::Unsupported, "'{}' has more than {} axes", name,
             kMaxRank);
      header.shape.push_back(length);
    });
  }

  std::string_view rest;
  const std::string &name;
  NpyHeader header;
};

} // namespace

NpyHeader readNpyHeader(std::istream &file, const std::string &name) {
  std::string magic(kMagic.size(), '\0');
  file.read(magic.data(), std::ssize(magic));
  if (magic.starts_with("PK"))
    fail(ErrorCode::InvalidData,
         "'{}' is a zip archive, not a npy file; unzip a .npz first", name);
  if (magic != kMagic)
    fail(ErrorCode::InvalidData, "'{}' is not a npy file", name);

  auto read = [&](size_t count) {
    std::string bytes(count, '\0');
    if (!file.read(bytes.data(), std::ssize(bytes)))
      fail(ErrorCode::InvalidData, "'{}' ends inside its npy header", name);
    return bytes;
  };
  auto readInteger = [&](size_t count) {
    uint32_t value = 0;
    read(count).copy(reinterpret_cast<char *>(&value), count);
    return value;
  };
  uint32_t major = readInteger(1);
  uint32_t minor = readInteger(1);
  if (major < 1 || major > 3)
    fail(ErrorCode::InvalidData,
         "'{}' has npy version {}.{}, but only 1 to 3 are known", name, major,
         minor);
  uint32_t length = readInteger(major == 1 ? 2 : 4);
  if (length > kMaxDictionaryBytes)
    fail(ErrorCode::InvalidData,
         "'{}' has a damaged npy header: its {} bytes are past the limit of {} "
         "MiB",
         name, length, kMaxDictionaryBytes >> 20);
  return DictionaryParser(read(length), name).parse();
}

Dims shapeThatFits(const NpyHeader &header, int64_t available,
                   const std::string &name, const WarningHandler &handler) {
  Dims shape = header.shape;
  auto claimed = static_cast<int64_t>(sizeOf(header.type));
  for (int64_t length : shape)
    claimed *= length;
  if (claimed <= available)
    return shape;
  if (shape.empty())
    fail(ErrorCode::InvalidData, "'{}' ends before its only element", name);
  int64_t &slowest = shape[header.fortranOrder ? shape.size() - 1 : 0];
  slowest = available / (claimed / slowest);
  warn(handler,
       fmt::format(
           "'{}' is cut short: its header claims {}, but it holds only {}",
           name, toString(header.shape), toString(shape)));
  return shape;
}

std::string formatNpyHeader(const NpyHeader &header) {
  std::string shape;
  for (int64_t length : header.shape)
    shape += fmt::format("{}{}", shape.empty() ? "" : ", ", length);
  if (header.shape.size() == 1)
    shape += ',';
  char order = header.bigEndian ? '>' : '<';
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}), }}",
                  sizeOf(header.type) == 1 ? '|' : order,
                  kTypeCodes[static_cast<size_t>(header.type)],
                  header.fortranOrder ? "True" : "False", shape);

  // Version 1.0 and a 16-bit length, which kMaxRank lengths cannot exceed.
  size_t unpadded = kMagic.size() + 4 + text.size() + 1;
  text.append(-unpadded % kDataAlignment, ' ');
  text += '\n';
  std::string prefix = {1, 0, static_cast<char>(text.size()),
                        static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + prefix + text;
}

} // namespace dspk::io::detail
