// Matching Python's arguments to the parameters of an author's kernel.

#ifndef DSPK_LIB_PYTHON_NATIVE_PARAMETERS_H
#define DSPK_LIB_PYTHON_NATIVE_PARAMETERS_H

#include "lib/python/native/Binding.h"

#include "dspk/Kernel.h"

#include <fmt/core.h>

namespace dspk::python {

/// Each kind takes those before it too.
enum class NumberKind : uint8_t { Bool, Integer, Real, Complex };

struct Parameter {
  bool isArray() const { return access != Access::Value; }

  std::string name;
  Access access = Access::In;
  /// The rest is for a number.
  NumberKind kind = NumberKind::Complex;
  std::string typeName;
  /// Python's `int`, whose value may decide what is compiled.
  bool isSize = false;
  /// Null if it has no default.
  nb::object fallback;
};

struct NamedValue {
  std::string_view name;
  nb::handle value;
};

/// A call's arguments. They are borrowed from it.
struct Bound {
  /// For each parameter; null where there is neither an argument nor a default.
  std::vector<nb::handle> values;
  /// Those that no parameter is named for, such as sizes.
  std::vector<NamedValue> others;
};

/// What a caller may pass by position.
struct Parameters {
  Bound bind(const nb::tuple &positional, const nb::dict &named) const;

  std::string kernel;
  std::vector<Parameter> list;
};

/// Of a number of Python's or NumPy's.
std::optional<NumberKind> kindOf(nb::handle value);

/// Takes a number. Raises OverflowError beyond 64 bits.
Argument toInteger(std::string_view name, nb::handle value);
std::complex<double> toComplex(nb::handle value);

template <typename... Args>
[[noreturn]] void raiseTypeError(fmt::format_string<Args...> text,
                                 Args &&...args) {
  throw nb::type_error(fmt::format(text, std::forward<Args>(args)...).c_str());
}

} // namespace dspk::python

#endif // DSPK_LIB_PYTHON_NATIVE_PARAMETERS_H
