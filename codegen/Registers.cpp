// LLVM allocates the registers of a CPU or an AMD GPU, and its assembly says
// how. Those of other GPUs are allocated by their drivers, or by ptxas.

#include "codegen/Registers.h"

#include "codegen/Files.h"

#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

#include <numeric>
#include <set>

namespace dspk::compiler {

/// The first group of `pattern` in `text`, or "?".
static StringRef capture(StringRef text, StringRef pattern) {
  SmallVector<StringRef, 2> groups;
  return llvm::Regex(pattern).match(text, &groups) ? groups[1] : "?";
}

static RegisterUse readCpu(const Variant &variant) {
  bool isArm = variant.target->name == "aarch64";
  llvm::Regex vectorRegister(isArm ? "[[:space:]{][vqdshb]([0-9]+)"
                                   : "%[xyz]mm([0-9]+)");
  std::set<StringRef> used;
  // LLVM's comments name each block's loop by the block that heads it.
  llvm::StringSet<> innermost;
  llvm::StringMap<int> inLoop;
  StringRef block, loop;
  int stores = 0, reloads = 0;
  for (StringRef line : llvm::split(variant.code, '\n')) {
    auto [code, comment] = line.split(isArm ? "//" : "#");
    if (code.starts_with(".LBB") || comment.starts_with(" %bb.")) {
      block = code.split(':').first.substr(2);
      loop = {};
    }
    if (comment.contains("Loop Header"))
      loop = block;
    if (comment.contains("Inner Loop Header"))
      innermost.insert(block);
    if (comment.contains("Header="))
      loop = comment.split("Header=").second.split(' ').first;
    bool isStore = comment.contains("Spill"),
         isLoad = comment.contains("Reload");
    stores += isStore;
    reloads += isLoad;
    inLoop[loop] += isStore || isLoad;
    for (SmallVector<StringRef, 2> groups; vectorRegister.match(code, &groups);
         code = code.substr(groups[0].end() - code.begin()))
      used.insert(groups[1]);
  }
  int hot = 0;
  for (StringRef header : innermost.keys())
    hot += inLoop.lookup(header);
  RegisterUse use{llvm::formatv("{0} of {1} vector registers", used.size(),
                                variant.target->machine.registers),
                  "none"};
  if (stores + reloads != 0)
    use.spills = llvm::formatv(
        "{0} stores and {1} reloads of any register; {2} in innermost loops",
        stores, reloads, hot);
  return use;
}

static RegisterUse readAmd(StringRef code) {
  return {llvm::formatv("{0} vector and {1} scalar",
                        capture(code, "vgpr_count: *([0-9]+)"),
                        capture(code, "sgpr_count: *([0-9]+)")),
          llvm::formatv("{0} vector and {1} scalar registers",
                        capture(code, "vgpr_spill_count: *([0-9]+)"),
                        capture(code, "sgpr_spill_count: *([0-9]+)"))};
}

/// Nothing if ptxas is missing, or does not know the target.
static std::optional<RegisterUse> askPtxas(const Variant &variant) {
  std::string toolkit =
      llvm::sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda");
  llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName("ptxas");
  if (!program)
    program = llvm::sys::findProgramByName("ptxas", {toolkit + "/bin"});
  SmallString<128> input, log;
  if (!program || llvm::sys::fs::createTemporaryFile("dspk", "ptx", input))
    return std::nullopt;
  llvm::FileRemover removeInput(input);
  if (llvm::sys::fs::createTemporaryFile("dspk", "log", log))
    return std::nullopt;
  llvm::FileRemover removeLog(log);
  if (llvm::errorToBool(writeFile(input, variant.code)) ||
      llvm::sys::ExecuteAndWait(*program,
                                {*program, "-v", "-arch", variant.target->name,
                                 input, "-o", "/dev/null"},
                                std::nullopt, {std::nullopt, log, log}) != 0)
    return std::nullopt;
  auto output = llvm::MemoryBuffer::getFile(log);
  if (!output)
    return std::nullopt;
  StringRef text = (*output)->getBuffer();
  return RegisterUse{
      llvm::formatv("{0} a thread, by ptxas",
                    capture(text, "Used ([0-9]+) registers")),
      llvm::formatv("{0} bytes stored and {1} reloaded, by ptxas",
                    capture(text, "([0-9]+) bytes spill stores"),
                    capture(text, "([0-9]+) bytes spill loads"))};
}

/// The most 32-bit words that are live at once in the portable form. Each value
/// lives from its op to its last use, or to the end of a loop that uses it.
static int64_t countLiveWords(KernelOp kernel, unsigned indexBits) {
  DenseMap<Operation *, std::pair<size_t, size_t>> spans;
  size_t clock = 0;
  kernel.walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      spans[op].first = ++clock;
    if (stage.isAfterAllRegions())
      spans[op].second = ++clock;
  });
  std::vector<int64_t> changes(clock + 1);
  auto add = [&](Value value, size_t start) {
    Type scalar = getElementTypeOrSelf(value);
    if (!scalar.isIntOrIndexOrFloat() || scalar.isInteger(1) ||
        matchPattern(value, m_Constant()))
      return;
    size_t end = start;
    for (Operation *user : value.getUsers()) {
      end = std::max(end, spans[user].first);
      for (Operation *op = user->getParentOp();
           op != value.getParentRegion()->getParentOp(); op = op->getParentOp())
        if (isa<scf::ForOp, scf::WhileOp>(op))
          end = std::max(end, spans[op].second);
    }
    unsigned bits =
        scalar.isIndex() ? indexBits : scalar.getIntOrFloatBitWidth();
    int64_t words = llvm::divideCeil(bits, 32) *
                    std::max<int64_t>(getWidth(value.getType()), 1);
    changes[start] += words;
    changes[end] -= words;
  };
  kernel.getBody()->walk([&](Operation *op) {
    for (Value result : op->getResults())
      add(result, spans[op].second);
    if (op->getNumRegions() != 0)
      for (Value argument : op->getRegion(0).getArguments())
        add(argument, spans[op].first);
  });
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return *llvm::max_element(changes);
}

RegisterUse findRegisterUse(const Variant &variant) {
  using enum Target::Family;
  Target::Family family = variant.target->family;
  if (family == Cpu)
    return readCpu(variant);
  if (family == Amd)
    return readAmd(variant.code);
  if (family == Nvidia)
    if (std::optional<RegisterUse> use = askPtxas(variant))
      return *use;
  const char *why = family == Nvidia ? "no ptxas here takes this target"
                                     : "the driver decides";
  return {llvm::formatv("a rough estimate: {0} words live at once; {1}",
                        countLiveWords(variant.lowered.get(),
                                       variant.recipe.getIndexBits()),
                        why),
          llvm::formatv("unknown; {0}", why)};
}

} // namespace dspk::compiler
