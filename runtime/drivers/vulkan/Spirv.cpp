#include "runtime/drivers/vulkan/Spirv.h"

#include "runtime/support/Diagnostics.h"

#include <algorithm>
#include <cstring>

namespace dspk::driver::vulkan {

using namespace spirv;

static std::string_view readString(std::span<const uint32_t> words) {
  const auto *text = reinterpret_cast<const char *>(words.data());
  return {text, strnlen(text, words.size_bytes())};
}

[[noreturn]] static void refuse(const Code &code, std::string_view reason) {
  detail::fail(ErrorCode::InvalidData, "cannot load '{}': {}", code.entry,
               reason);
}

std::span<const uint32_t> checkSpirv(const Code &code) {
  std::span words(reinterpret_cast<const uint32_t *>(code.bytes.data()),
                  code.bytes.size() / sizeof(uint32_t));
  if (words.size_bytes() != code.bytes.size() || words.size() < kHeaderWords ||
      words[0] != kMagic)
    refuse(code, "its code is not SPIR-V");

  std::optional<uint32_t> entry;
  uint32_t opcode = 0;
  for (auto rest = words.subspan(kHeaderWords); !rest.empty();) {
    opcode = rest[0] & 0xffff;
    uint32_t length = rest[0] >> 16;
    if (length == 0 || length > rest.size())
      refuse(code, "its SPIR-V is cut short");
    auto operands = rest.subspan(1, length - 1);
    rest = rest.subspan(length);
    if (operands.size() < 3)
      continue;

    if (opcode == OpEntryPoint && operands[0] == kGlCompute &&
        readString(operands.subspan(2)) == code.entry)
      entry = operands[1];
    const uint32_t size[] = {code.requirements.threads, 1, 1};
    if (opcode == OpExecutionMode && operands[0] == entry &&
        operands[1] == kLocalSize &&
        !std::ranges::equal(operands.subspan(2), size))
      refuse(code, fmt::format("its workgroups are not of the {} threads that "
                               "the pack says",
                               size[0]));
  }
  if (opcode != OpFunctionEnd)
    refuse(code, "its SPIR-V is cut short");
  if (!entry)
    refuse(code, "its module has no such entry point");
  return words;
}

} // namespace dspk::driver::vulkan
