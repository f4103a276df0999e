#include "runtime/drivers/vulkan/LoopProbe.h"

#include "runtime/drivers/vulkan/Adapter.h"
#include "runtime/drivers/vulkan/Spirv.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::driver::vulkan {

/// Twice the known cut. More would find later cuts, and slow each opening of a
/// device, which this costs about a millisecond.
constexpr uint32_t kProbeTrips = 1 << 17;

/// The trips that one iteration may cost. A loop takes one more to find that it
/// has ended, so nests of very short loops cost several times their iterations.
/// More refuses sound launches.
constexpr int64_t kTripsPerIteration = 4;

/// Assembles `i = 0; while (i < *word) ++i; *word = i;`, where the address of
/// `word` is pushed. Doing so here keeps an assembler out of the build.
static std::vector<uint32_t> assembleProbe() {
  using namespace spirv;
  constexpr uint32_t kVersion15 = 0x10500, kNameMain = 0x6e69616d;
  constexpr uint32_t kShader = 1, kInt64 = 11, kBufferAddresses = 5347;
  constexpr uint32_t kPhysical64 = 5348, kGlsl450 = 1;
  constexpr uint32_t kPushConstant = 9, kPhysicalBuffer = 5349;
  constexpr uint32_t kBlock = 2, kOffset = 35, kAligned = 2, kNone = 0;
  // clang-format off
  enum Id : uint32_t {
    Void = 1, Bool, U32, U64, Push, MainType, PushPointer, WordPointer,
    Zero, One, PushVariable, Main, Entry, Header, Body, Exit,
    Pushed, WordAddress, Word, Limit, I, More, Next, Bound
  };
  // clang-format on

  std::vector<uint32_t> words = {kMagic, kVersion15, 0, Bound, 0};
  auto emit = [&](Opcode opcode, std::initializer_list<uint32_t> operands) {
    words.push_back((operands.size() + 1) << 16 | opcode);
    words.insert(words.end(), operands);
  };
  emit(OpCapability, {kShader});
  emit(OpCapability, {kInt64});
  emit(OpCapability, {kBufferAddresses});
  emit(OpMemoryModel, {kPhysical64, kGlsl450});
  emit(OpEntryPoint, {kGlCompute, Main, kNameMain, 0, PushVariable});
  emit(OpExecutionMode, {Main, kLocalSize, 1, 1, 1});
  emit(OpDecorate, {Push, kBlock});
  emit(OpMemberDecorate, {Push, 0, kOffset, 0});
  emit(OpTypeVoid, {Void});
  emit(OpTypeBool, {Bool});
  emit(OpTypeInt, {U32, 32, 0});
  emit(OpTypeInt, {U64, 64, 0});
  emit(OpTypeStruct, {Push, U64});
  emit(OpTypeFunction, {MainType, Void});
  emit(OpTypePointer, {PushPointer, kPushConstant, Push});
  emit(OpTypePointer, {WordPointer, kPhysicalBuffer, U32});
  emit(OpConstant, {U32, Zero, 0});
  emit(OpConstant, {U32, One, 1});
  emit(OpVariable, {PushPointer, PushVariable, kPushConstant});

  emit(OpFunction, {Void, Main, kNone, MainType});
  emit(OpLabel, {Entry});
  emit(OpLoad, {Push, Pushed, PushVariable});
  emit(OpCompositeExtract, {U64, WordAddress, Pushed, 0});
  emit(OpConvertUToPtr, {WordPointer, Word, WordAddress});
  emit(OpLoad, {U32, Limit, Word, kAligned, 4});
  emit(OpBranch, {Header});
  emit(OpLabel, {Header});
  emit(OpPhi, {U32, I, Zero, Entry, Next, Body});
  emit(OpULessThan, {Bool, More, I, Limit});
  emit(OpLoopMerge, {Exit, Body, kNone});
  emit(OpBranchConditional, {More, Body, Exit});
  emit(OpLabel, {Body});
  emit(OpIAdd, {U32, Next, I, One});
  emit(OpBranch, {Header});
  emit(OpLabel, {Exit});
  emit(OpStore, {Word, I, kAligned, 4});
  emit(OpReturn, {});
  emit(OpFunctionEnd, {});
  return words;
}

void LoopProbe::run(Device &device) {
  std::vector<uint32_t> words = assembleProbe();
  Field field = {0, sizeof(Address)};
  std::unique_ptr<Program> program =
      device.load({.bytes = std::as_bytes(std::span(words)),
                   .entry = "main",
                   .requirements = {.target = kTarget},
                   .fields = {&field, 1},
                   .parameterBytes = sizeof(Address)});

  uint32_t trips = kProbeTrips;
  Address word = device.allocate(sizeof(trips));
  std::unique_ptr<Queue> queue = device.createQueue();
  queue->upload(&trips, word, sizeof(trips));
  queue->launch({program.get(), std::as_bytes(std::span(&word, 1)), 1});
  queue->download(word, &trips, sizeof(trips));
  queue->synchronize();
  device.free(word);

  if (trips != kProbeTrips)
    cut = trips;
}

std::string LoopProbe::whyUnfit(std::optional<int64_t> iterations) const {
  if (!cut || (iterations && *iterations <= *cut / kTripsPerIteration))
    return "";
  return fmt::format(
      "this Vulkan driver silently ends a thread's loops after {} trips, and "
      "{}; use a newer Mesa, or another device",
      *cut,
      iterations
          ? fmt::format("its {} iterations could take as many", *iterations)
          : "the data decide how many it takes");
}

} // namespace dspk::driver::vulkan
