// Kernel files, schedules and tuning tables.

#include "Fuzzer.h"

#include "codegen/TuningTable.h"
#include "dialect/syntax/Source.h"

namespace dspk::fuzz {

using namespace compiler;

/// A context takes longer to make than a file to parse, and never frees its
/// types and attributes.
static constexpr unsigned kInputsPerContext = 1000;

static MLIRContext &getContext() {
  static std::optional<MLIRContext> context;
  static unsigned inputs = 0;
  if (inputs++ % kInputsPerContext == 0) {
    context.emplace(MLIRContext::Threading::DISABLED);
    context->getDiagEngine().registerHandler([](Diagnostic &) {});
  }
  return *context;
}

/// Parses, verifies and prints.
static void parseKernels(std::string_view input) {
  // Imports are to stay within the scratch folder.
  if (StringRef(input).contains("import") &&
      input.find_first_of("/\\") != input.npos)
    return;
  std::vector<Reference> references;
  if (OwningOpRef<ModuleOp> module =
          readSource(writeScratch("a.mlir", input), getContext(),
                     {.references = &references}))
    module->print(llvm::nulls());
}

static void parseSchedule(std::string_view input) {
  std::optional schedule = llvm::expectedToOptional(Schedule::parse(input));
  require(!schedule || llvm::expectedToOptional(
                           Schedule::parse(schedule->str())) == schedule,
          "a schedule reads back as it was written");
}

static void parseTable(std::string_view input) {
  std::vector<TunedSchedule> entries;
  toString(readTuningTable(writeScratch("a.json", input), entries));
}

std::span<const Parser> parsers() {
  static constexpr Parser kParsers[] = {{"kernel", parseKernels},
                                        {"schedule", parseSchedule},
                                        {"table", parseTable}};
  return kParsers;
}

} // namespace dspk::fuzz
