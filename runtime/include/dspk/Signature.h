// What a pack says about a kernel: how to call it, and its compiled forms.

#ifndef DSPK_SIGNATURE_H
#define DSPK_SIGNATURE_H

#include "dspk/ElementType.h"

#include <optional>
#include <string>
#include <vector>

namespace dspk {

/// A Value is a number passed by value; the others are arrays.
enum class Access : uint8_t { In, Out, InOut, Value };

enum class SizeKind : uint8_t {
  /// Found from the shapes of the arrays.
  Shape,
  /// Given by the caller, by name.
  Parameter,
  /// Chosen with the variant, unless the caller or a shape fixes it.
  Tunable,
};

struct SizeInfo {
  std::string name;
  SizeKind kind = SizeKind::Shape;
  std::optional<int64_t> defaultValue;
  std::vector<int64_t> candidates;
  std::string doc;
};

struct ArgumentInfo {
  std::string name;
  Access access = Access::In;
  /// A formula for each axis, such as "T - K + 1".
  std::vector<std::string> shape;
  std::optional<double> defaultValue;
};

/// A kernel with its generic types chosen.
struct InstanceInfo {
  /// "f32", or "f32,i16".
  std::string name;
  /// One for each argument.
  std::vector<ElementType> types;
};

struct Signature {
  std::string name;
  std::vector<ArgumentInfo> arguments;
  std::vector<SizeInfo> sizes;
  std::vector<InstanceInfo> instances;
};

/// "fir(x: in [T, C], h: in [K], y: out [T - K + 1, C], before = 0)".
std::string toString(const Signature &signature);

/// One compiled form of a kernel.
struct VariantInfo {
  /// Its place in Kernel::variants().
  size_t index = 0;
  std::string instance;
  std::string target;
  /// The `fast` clause that it serves, or "general".
  std::string layout;
  /// As `dspk-compile --schedule` reads it.
  std::string schedule;
  uint64_t codeHash = 0;
  unsigned threads = 1;
  unsigned fastMemoryBytes = 0;
  unsigned indexBits = 64;
};

} // namespace dspk

#endif // DSPK_SIGNATURE_H
