// After a header of 128 bytes, a file is a list of elements: a type, a size and
// that many bytes. A variable is an element, perhaps compressed, that holds
// more of them: flags, shape, name and values. matio reads this too, but would
// bring all of HDF5 with it.

#include "lib/io/MatFile.h"

#include "lib/io/Elements.h"
#include "lib/io/Support.h"
#include "runtime/support/Files.h"

#include <zlib.h>

#include <cstring>

namespace dspk::io::detail {
namespace {

constexpr size_t kHeaderBytes = 128;
constexpr uint32_t kMatrix = 14;
constexpr uint32_t kCompressed = 15;
/// The classes from double to uint64; a logical array is of class uint8.
constexpr int kFirstNumericClass = 6;
constexpr int kLastNumericClass = 15;
/// A larger variable is no part of a channel map, and is skipped.
constexpr size_t kMaxVariableBytes = 4 << 20;
/// Leaves room for other variables beside the map. It holds for the file, and
/// again for all that is expanded from it.
constexpr dspk::detail::FileLimit kFileLimit = {"a MATLAB channel map", 256};

const std::map<uint32_t, ElementType> kNumberTypes = {
    {1, ElementType::I8},  {2, ElementType::U8},  {3, ElementType::I16},
    {4, ElementType::U16}, {5, ElementType::I32}, {6, ElementType::U32},
    {7, ElementType::F32}, {9, ElementType::F64}, {12, ElementType::I64},
    {13, ElementType::U64}};

class MatParser {
public:
  MatParser(std::string name, const std::set<std::string> &wanted)
      : name(std::move(name)), wanted(wanted) {}

  MatVariables parse(std::string_view file) {
    if (file.size() < kHeaderBytes ||
        file.substr(kHeaderBytes - 4, 4) != std::string_view("\0\1IM", 4))
      fail(ErrorCode::Unsupported,
           "'{}' is not a MATLAB file of version 5 to 7; save it with '-v7'",
           name);
    for (file.remove_prefix(kHeaderBytes); !file.empty();) {
      Element element = take(file);
      if (element.type == kCompressed) {
        std::string_view inner = expand(element.bytes);
        if (inner.size() == kMaxVariableBytes)
          continue;
        element = take(inner);
      }
      if (element.type == kMatrix && !element.bytes.empty() &&
          element.bytes.size() < kMaxVariableBytes)
        addVariable(element.bytes);
    }
    return std::move(variables);
  }

private:
  struct Element {
    uint32_t type;
    std::string_view bytes;
  };

  [[noreturn]] void damaged() const {
    fail(ErrorCode::InvalidData, "'{}' is damaged or cut short", name);
  }

  Element take(std::string_view &rest) const {
    uint32_t tag[2];
    if (rest.size() < sizeof tag)
      damaged();
    std::memcpy(tag, rest.data(), sizeof tag);
    // Up to four bytes fit in the tag, with their count beside the type.
    bool isSmall = tag[0] >> 16;
    size_t start = isSmall ? sizeof tag[0] : sizeof tag;
    size_t size = isSmall ? tag[0] >> 16 : tag[1];
    if (size > rest.size() - start)
      damaged();
    Element element{tag[0] & 0xFFFF, rest.substr(start, size)};
    size_t end = start + size;
    if (element.type != kCompressed)
      end += -end % sizeof tag;
    rest.remove_prefix(std::min(end, rest.size()));
    return element;
  }

  /// The result lasts until the next call.
  std::string_view expand(std::string_view bytes) {
    expanded.resize(kMaxVariableBytes);
    uLongf size = expanded.size();
    int status =
        uncompress(reinterpret_cast<Bytef *>(expanded.data()), &size,
                   reinterpret_cast<const Bytef *>(bytes.data()), bytes.size());
    if (status != Z_OK && size != expanded.size())
      damaged();
    expandedBytes += size;
    if (expandedBytes > kFileLimit.mebibytes << 20)
      fail(ErrorCode::InvalidData,
           "'{}' expands past the limit of {} MiB for {}", name,
           kFileLimit.mebibytes, kFileLimit.kind);
    return {expanded.data(), size};
  }

  void addVariable(std::string_view rest) {
    std::string_view flags = take(rest).bytes;
    if (flags.empty() || flags[0] < kFirstNumericClass ||
        flags[0] > kLastNumericClass)
      return;
    take(rest); // The shape.
    std::string variable(take(rest).bytes);
    Element values = take(rest);
    if (!wanted.contains(variable))
      return;
    auto type = kNumberTypes.find(values.type);
    if (type == kNumberTypes.end())
      damaged();
    Array stored =
        hostMatrix(type->second, 1, values.bytes.size() / sizeOf(type->second));
    std::span<char> bytes = bytesOf(stored);
    values.bytes.copy(bytes.data(), bytes.size());
    std::vector<double> &numbers = variables[variable];
    numbers.resize(stored.view().elementCount());
    convertElements(stored, View::of(numbers));
  }

  std::string name;
  const std::set<std::string> &wanted;
  std::string expanded;
  uint64_t expandedBytes = 0;
  MatVariables variables;
};

} // namespace

MatVariables readMatFile(const std::filesystem::path &path,
                         const std::set<std::string> &wanted) {
  return MatParser(path, wanted)
      .parse(dspk::detail::readFile(path, kFileLimit));
}

} // namespace dspk::io::detail
