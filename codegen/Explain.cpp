#include "codegen/Explain.h"

#include "codegen/Abi.h"
#include "codegen/Registers.h"
#include "passes/Rewriting.h"

#include "llvm/Support/Path.h"

namespace dspk::compiler {

using Lines = SmallVector<std::string>;

/// "fir.mlir:15: "
static std::string getPlace(Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  if (!place)
    return "";
  return llvm::formatv(
      "{0}:{1}: ", llvm::sys::path::filename(place.getFilename().strref()),
      place.getLine());
}

/// Whether the schedule says as much.
static bool isEvident(StringRef remark) {
  return remark.starts_with("not vectorized") || remark.ends_with("'guarded'");
}

static std::string describeOrigin(const Variant &variant) {
  if (!variant.recipe.fastCase)
    return "for any strides and sizes";
  switch (variant.origin) {
  case Variant::Origin::Required:
    return "as given";
  case Variant::Origin::Tuned:
    return "from a tuning table";
  case Variant::Origin::Borrowed:
    return "from a tuning table's entry for other types";
  case Variant::Origin::Proposed:
    return "proposed by the model";
  }
  llvm_unreachable("every origin has a case");
}

void explain(const Variant &variant, llvm::raw_ostream &out) {
  auto print = [&](StringRef title, ArrayRef<std::string> lines) {
    for (const std::string &line : lines)
      out << llvm::formatv("  {0,-13}{1}\n", std::exchange(title, ""), line);
    if (lines.empty())
      out << llvm::formatv("  {0,-13}none\n", title);
  };
  // A function may give the same remark for each of its calls.
  Lines gathers, staged, notes;
  for (const auto &[location, remark] : variant.remarks) {
    StringRef text = remark;
    Lines &lines = text.consume_front("not contiguous: ") ? gathers
                   : text.consume_front("staged: ")       ? staged
                                                          : notes;
    if (std::string line = getPlace(location) + text.str();
        !isEvident(text) && !llvm::is_contained(lines, line))
      lines.push_back(line);
  }
  const Recipe &recipe = variant.recipe;
  Lines vectors;
  for (const AxisSchedule &axis : recipe.schedule.axes)
    if (axis.vector > 1)
      vectors.push_back(
          llvm::formatv("%{0}, {1} wide", axis.name, axis.vector));

  KernelOp kernel = variant.lowered.get();
  out << kernel.getSymName() << " " << variant.target->name << " "
      << variant.getTypeNames() << " " << variant.getLayoutName();
  for (const auto &[name, value] : recipe.fixedSizes)
    out << " %" << name << " = " << value;
  out << ", " << describeOrigin(variant) << "\n";
  print("schedule", recipe.schedule.str());
  print("vector", vectors);
  print("gathers", gathers);
  print("staged", staged);
  RegisterUse use = findRegisterUse(variant);
  print("registers", use.registers);
  print("spills", use.spills);

  Abi abi(kernel, recipe.machine.isGpu, recipe.getIndexBits());
  print("fast memory",
        llvm::formatv("{0} bytes of {1}", abi.fastMemoryBytes,
                      recipe.schedule.matrix ? recipe.machine.heldBytes
                                             : recipe.machine.fastMemoryBytes)
                .str() +
            (recipe.machine.isGpu ? ", for a block of " +
                                        std::to_string(abi.threads) + " threads"
                                  : ""));
  int64_t privateBytes = 0, workspaceArrays = 0;
  for (ScratchOp scratch : collect<ScratchOp>(kernel))
    if (scratch.getWorkspace())
      ++workspaceArrays;
    else if (!scratch->use_empty())
      privateBytes += scratch.getBytes();
  if (privateBytes != 0)
    print("scratch", std::to_string(privateBytes) + " bytes in private memory");
  if (workspaceArrays != 0)
    print("workspace",
          llvm::formatv("{0} array{1} in the device's memory", workspaceArrays,
                        workspaceArrays == 1 ? "" : "s")
              .str());
  if (!notes.empty())
    print("notes", notes);
  out << "\n";
}

} // namespace dspk::compiler
