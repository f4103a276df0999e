// What a Kernel stands for.

#ifndef DSPK_RUNTIME_KERNEL_KERNEL_STATE_H
#define DSPK_RUNTIME_KERNEL_KERNEL_STATE_H

#include "dspk/Signature.h"
#include "runtime/drivers/Driver.h"
#include "runtime/pack/Pack_generated.h"

#include <map>

namespace dspk::detail {

/// The items of a pack's vector, which may be absent.
template <typename T>
auto itemsOf(const flatbuffers::Vector<T> *vector) {
  using Iterator = typename flatbuffers::Vector<T>::const_iterator;
  struct Range {
    Iterator first, last;
    Iterator begin() const { return first; }
    Iterator end() const { return last; }
  };
  return vector ? Range{vector->begin(), vector->end()}
                : Range{{nullptr, 0}, {nullptr, 0}};
}

inline constexpr std::string_view kGeneralLayout = "general";

/// The variant's code, checked against its hash, with a NUL after it.
std::vector<std::byte> unpackCode(const schema::Variant &variant);

struct KernelState {
  /// `definition` is valid, and outlives this.
  explicit KernelState(const schema::Kernel &definition);
  KernelState(const KernelState &) = delete;
  ~KernelState();

  const schema::Expr &lengthOf(size_t argument, size_t axis) const {
    return *definition.arguments()->Get(argument)->shape()->Get(axis);
  }
  bool isGeneral(size_t variant) const {
    return variants[variant].layout == kGeneralLayout;
  }
  /// "time_major {schedule}".
  std::string label(size_t variant) const;
  driver::Requirements requirements(size_t variant) const;
  /// Loads the variant's code on first use.
  const driver::Program &program(DeviceState &device, size_t variant) const;

  const schema::Kernel &definition;
  /// Never repeats within a process, unlike an address.
  const uint64_t id;
  Signature signature;
  std::vector<VariantInfo> variants;
  /// One for each of `variants`.
  std::vector<const schema::Variant *> compiled;
  /// Changes with any variant's code.
  uint64_t codeHash = 0;
  /// The largest alignment that any variant or element type asks of an array.
  uint64_t maxAlignment = sizeOf(ElementType::C128);

private:
  /// Guarded by lockTables().
  mutable std::map<std::pair<DeviceState *, size_t>,
                   std::unique_ptr<driver::Program>>
      programs;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_KERNEL_KERNEL_STATE_H
