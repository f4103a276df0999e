// Compares our declarations of a vendor's functions with the vendor's own.

#ifndef DSPK_TESTS_DRIVERS_SAMEABI_H
#define DSPK_TESTS_DRIVERS_SAMEABI_H

#include <type_traits>

namespace dspk::test {

/// Whether a call passes the two types alike: they are as wide, go in the same
/// kind of register, and, unless one is opaque, point to what is alike too.
template <typename A, typename B>
constexpr bool passedAlike() {
  using ToA = std::remove_pointer_t<A>;
  using ToB = std::remove_pointer_t<B>;
  if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B> &&
                !std::is_void_v<ToA> && !std::is_void_v<ToB>)
    return passedAlike<ToA, ToB>();
  else
    return sizeof(A) == sizeof(B) && std::is_class_v<A> == std::is_class_v<B> &&
           std::is_floating_point_v<A> == std::is_floating_point_v<B>;
}

template <typename R, typename... As, typename S, typename... Bs>
constexpr bool sameAbi(R (*)(As...), S (*)(Bs...)) {
  if constexpr (sizeof...(As) == sizeof...(Bs))
    return passedAlike<R, S>() && (passedAlike<As, Bs>() && ...);
  else
    return false;
}

} // namespace dspk::test

#define EXPECT_SAME_ABI(ours, theirs)                                          \
  EXPECT_TRUE(dspk::test::sameAbi(decltype(ours){}, decltype(&(theirs)){}))    \
      << #theirs;

#define EXPECT_SAME_VALUE(ours, theirs)                                        \
  EXPECT_EQ(static_cast<int>(ours), static_cast<int>(theirs))

#endif // DSPK_TESTS_DRIVERS_SAMEABI_H
