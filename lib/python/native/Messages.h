// The library's texts and warnings, for Python.

#ifndef DSPK_LIB_PYTHON_NATIVE_MESSAGES_H
#define DSPK_LIB_PYTHON_NATIVE_MESSAGES_H

#include "lib/python/native/Binding.h"

#include "dspk/Npy.h"

namespace dspk::python {

/// Files need not be in UTF-8.
inline nb::object decode(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

/// For work without the GIL, during which `handler` must live.
inline io::WarningHandler warnThrough(nb::handle handler) {
  return [handler](const std::string &message) {
    nb::gil_scoped_acquire gil;
    handler(decode(message));
  };
}

} // namespace dspk::python

#endif // DSPK_LIB_PYTHON_NATIVE_MESSAGES_H
