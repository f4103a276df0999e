// A call's form: its names, types, shapes, strides, alignments and integers.
// Nearly all checking and choosing depends on nothing else, so each thread
// remembers what it decided for each form.

#ifndef DSPK_RUNTIME_KERNEL_FORM_H
#define DSPK_RUNTIME_KERNEL_FORM_H

#include "dspk/Kernel.h"
#include "runtime/support/Hash.h"

#include <unordered_map>

namespace dspk::detail {

/// The forms that a thread remembers, at about 1 KB each, before it starts
/// afresh. A loop over more than this decides again every time.
inline constexpr size_t kMaxForms = 4096;

using Form = std::vector<uint64_t>;

struct HashForm {
  size_t operator()(const Form &form) const {
    return hashBytes(form.data(), form.size() * sizeof(uint64_t));
  }
};

template <typename T>
using ByForm = std::unordered_map<Form, T, HashForm>;

/// Overwrites `form`, whose capacity saves an allocation.
void findForm(const Kernel &handle, Device device, Arguments arguments,
              Form &form);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_KERNEL_FORM_H
