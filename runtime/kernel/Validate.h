// Checking a pack before anything relies on it.

#ifndef DSPK_RUNTIME_KERNEL_VALIDATE_H
#define DSPK_RUNTIME_KERNEL_VALIDATE_H

#include "runtime/pack/Pack_generated.h"

#include <span>
#include <string_view>

namespace dspk::detail {

/// Checks the header, the checksum, the FlatBuffer, and that every index,
/// formula and parameter makes sense. `file` is aligned to 8. Throws
/// ErrorCode::InvalidData, calling the pack `name`.
const schema::Pack &validatePack(std::span<const std::byte> file,
                                 std::string_view name);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_KERNEL_VALIDATE_H
