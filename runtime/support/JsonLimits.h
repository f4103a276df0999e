// What JSON text must keep to before it is parsed.

#ifndef DSPK_RUNTIME_SUPPORT_JSON_LIMITS_H
#define DSPK_RUNTIME_SUPPORT_JSON_LIMITS_H

#include <string_view>

namespace dspk::detail {

/// Throws ErrorCode::InvalidData if `text` nests too deeply, or has too large
/// an object. Errors call it `name`; those of syntax are left to the parser.
void checkJsonLimits(std::string_view text, std::string_view name);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_JSON_LIMITS_H
