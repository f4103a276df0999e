// Matching a caller's arguments to a kernel's signature.
//
// Errors here do not name the kernel; Kernel's methods add that.

#ifndef DSPK_RUNTIME_KERNEL_CALL_H
#define DSPK_RUNTIME_KERNEL_CALL_H

#include "dspk/Kernel.h"
#include "runtime/kernel/Expression.h"
#include "runtime/kernel/KernelState.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::detail {

/// Arguments that agree with a signature in names, types and shapes.
class Call {
public:
  /// The last lets `inout` arrays be left out as well as `out` ones.
  enum class Outputs { Required, Optional, InOutOptional };

  /// `arguments` must outlive the call.
  Call(const Kernel &handle, Arguments arguments,
       Outputs outputs = Outputs::Required);

  /// Null for a by-value argument or an output that was left out.
  const View *array(size_t argument) const {
    return given[argument] ? std::get_if<View>(&given[argument]->value())
                           : nullptr;
  }
  ElementType typeOf(size_t argument) const {
    return instance->types[argument];
  }
  size_t argumentCount() const { return given.size(); }

  /// Fills in what the arrays and defaults imply once `sizes` holds a
  /// variant's tunables. Returns why the shapes then disagree, or "".
  std::string completeSizes(Sizes &sizes) const;
  /// A formula that is negative gives an empty axis. Throws on overflow.
  Dims shapeOf(size_t argument, const Sizes &sizes) const;
  /// The values of the known sizes, as in "T = 100, C = 4".
  std::string describe(const Sizes &sizes) const;

  const KernelState &kernel;
  std::optional<size_t> boundVariant;
  const InstanceInfo *instance = nullptr;
  /// For each of the kernel's arguments; null where it was left out.
  std::vector<const Argument *> given;
  /// All but those that depend on the variant.
  Sizes sizes;

private:
  void assign(Arguments arguments);
  void assignSize(size_t index, const Argument &argument);
  void checkPresent(Outputs outputs);
  void selectInstance(std::optional<size_t> bound);
  void solveSizes(Sizes &sizes) const;
  std::string whyShapesDisagree(const Sizes &sizes) const;
};

/// Kernel::outputs, for either kind of optional arrays.
std::vector<OutputInfo> missingArrays(const Kernel &kernel, Arguments arguments,
                                      Call::Outputs which);

/// Writes a by-value argument as `type`. Throws if that cannot hold it.
void encodeValue(const Argument::Value &value, ElementType type,
                 std::string_view name, std::byte *destination);

/// A double as an Argument of `type` would hold it.
Argument namedValue(std::string_view name, double value, ElementType type);

/// Calls `body`, and puts `subject` in front of the message of any Error.
decltype(auto) blaming(std::string_view subject, auto body) {
  try {
    return body();
  } catch (const Error &error) {
    fail(error.code(), "{}: {}", subject, error.what());
  }
}

} // namespace dspk::detail

#endif // DSPK_RUNTIME_KERNEL_CALL_H
