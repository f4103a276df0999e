// dspk-compile: kernel files in, a pack or one variant's code out. It also
// checks them, and explains what it makes of them.

#include "codegen/Compile.h"
#include "codegen/Explain.h"
#include "codegen/Files.h"
#include "codegen/Selection.h"
#include "codegen/pack/PackWriter.h"
#include "dialect/syntax/Source.h"
#include "tools/dspk-compile/check/Check.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/ThreadPool.h"

using namespace dspk::compiler;
namespace cl = llvm::cl;
using llvm::Error;

namespace {
enum class Emit : uint8_t { Pack, Mlir, Llvm, Asm, Obj, Ptx, Spirv, Hsaco };

struct Options {
  cl::OptionCategory category{"dspk-compile options"};
  cl::cat ours{category};
  cl::list<std::string> files{cl::Positional, cl::OneOrMore,
                              cl::desc("FILE..."), ours};
  cl::opt<std::string> output{"o", cl::value_desc("file"),
                              cl::desc("The output; - is the standard output"),
                              ours};
  cl::list<std::string> targets{
      "target", cl::CommaSeparated, cl::value_desc("target,..."), ours,
      cl::desc(
          "host (the default), x86-64-v2, -v3, -v4, aarch64, sm_75 and later, "
          "gfx90a, gfx942, gfx1100, vulkan1.2")};
  cl::list<std::string> types{
      "type", cl::CommaSeparated, cl::value_desc("type,..."), ours,
      cl::desc("Only these of the generic types, such as f32 or f32,i16")};
  cl::list<std::string> kernels{"kernel", cl::CommaSeparated,
                                cl::value_desc("name,..."),
                                cl::desc("Only these kernels"), ours};
  cl::opt<std::string> layout{"layout", cl::value_desc("name"), ours,
                              cl::desc("Only this fast case, or general")};
  cl::opt<Emit> emit{
      "emit", cl::init(Emit::Pack), ours,
      cl::desc("What to write. All but a pack hold one variant: the first that "
               "is selected"),
      cl::values(
          clEnumValN(Emit::Pack, "pack",
                     "Every variant, for the runtime (the default)"),
          clEnumValN(Emit::Mlir, "mlir", "The portable form"),
          clEnumValN(Emit::Llvm, "llvm", "Optimised LLVM IR"),
          clEnumValN(Emit::Asm, "asm", "Assembly"),
          clEnumValN(Emit::Obj, "obj", "An object file"),
          clEnumValN(Emit::Ptx, "ptx", "PTX, for NVIDIA GPUs"),
          clEnumValN(Emit::Spirv, "spirv", "A SPIR-V module, for Vulkan"),
          clEnumValN(Emit::Hsaco, "hsaco", "A code object, for AMD GPUs"))};
  cl::list<std::string> schedules{
      "schedule", cl::value_desc("text"), ours,
      cl::desc(
          "Use this schedule, or none, instead of proposing; may be repeated")};
  cl::list<std::string> tables{
      "table", cl::value_desc("file"), ours,
      cl::desc("Add the schedules of this tuning table; may be repeated")};
  cl::opt<unsigned> search{
      "search", cl::value_desc("count"), ours,
      cl::desc(
          "Propose this many candidates for dspk-tune, for the sizes given")};
  cl::list<std::string> sizes{
      "size", cl::CommaSeparated, cl::value_desc("name=n,..."), ours,
      cl::desc("The rough sizes of the launches to be fast for")};
  cl::opt<bool> list{"list-variants", ours,
                     cl::desc("Print a line for each variant compiled")};
  cl::opt<bool> remarks{"remarks", ours,
                        cl::desc("Say what each pass declined, and why")};
  cl::opt<bool> lineInfo{
      "line-info", ours,
      cl::desc("Put source lines in the code, for perf and ncu")};
  cl::opt<bool> explain{
      "explain", ours,
      cl::desc("Write nothing, but say what becomes of each variant")};
  cl::opt<bool> check{
      "check", ours,
      cl::desc("Write nothing, but look for faults in a float64 reference, and "
               "run every variant against it")};
  cl::list<std::string> devices{
      "device", cl::CommaSeparated, cl::value_desc("name,..."), ours,
      cl::desc("Check on these, not on all present; none runs the reference "
               "alone")};
  cl::opt<uint64_t> seed{"seed", cl::value_desc("number"), ours,
                         cl::desc("Check on other random sizes and inputs")};
  cl::opt<std::string> depfile{
      "depfile", cl::value_desc("file"), ours,
      cl::desc("List the files read, for a build system")};
  cl::opt<unsigned> jobs{
      "j", cl::Prefix, cl::value_desc("count"), ours,
      cl::desc("Variants to compile at once; by default one a core")};
};

/// An error that has been reported at its place in the source.
struct Reported : llvm::ErrorInfo<Reported> {
  static inline char ID =
      0; // NOLINT(readability-identifier-naming): LLVM's name.
  void log(llvm::raw_ostream &) const override {}
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }
};
} // namespace

static Error checkEmit(Emit emit, ArrayRef<Target> targets) {
  using enum Target::Family;
  if (emit == Emit::Pack)
    return Error::success();
  if (targets.size() > 1)
    return llvm::createStringError("only a pack holds several targets");
  Target::Family family = targets.front().family;
  const char *needed =
      emit == Emit::Ptx && family != Nvidia     ? "an sm_NN target"
      : emit == Emit::Hsaco && family != Amd    ? "a gfxNNN target"
      : emit == Emit::Spirv && family != Vulkan ? "the target vulkan1.2"
      : emit == Emit::Obj && family != Cpu && family != Amd
          ? "a CPU or gfxNNN target"
      : (emit == Emit::Llvm || emit == Emit::Asm) && family == Vulkan
          ? "a target other than Vulkan"
          : nullptr;
  if (needed)
    return llvm::createStringError("this kind of output needs " +
                                   Twine(needed) + ", not " +
                                   targets.front().name);
  return Error::success();
}

/// Refuses options that the job asked for would ignore.
static Error checkJob(const Options &options) {
  bool writes = !options.check && !options.explain;
  const char *problem =
      options.check && options.explain ? "take --check and --explain in turn"
      : writes && options.output.empty()
          ? "name the output with -o, or give --check or --explain"
      : !writes && (!options.output.empty() || !options.depfile.empty() ||
                    options.emit.getNumOccurrences())
          ? "--check and --explain write no file, so take no -o, --emit or "
            "--depfile"
      : !options.check &&
              (!options.devices.empty() || options.seed.getNumOccurrences())
          ? "--device and --seed are for --check"
          : nullptr;
  return problem ? llvm::createStringError(problem) : Error::success();
}

static Error addTargets(ArrayRef<std::string> names, Selection &selection) {
  for (const std::string &name : names) {
    Target target;
    if (Error error = Target::lookUp(name).moveInto(target))
      return error;
    if (llvm::none_of(selection.targets,
                      [&](const Target &t) { return t.name == target.name; }))
      selection.targets.push_back(target);
  }
  return Error::success();
}

static Error readSelection(const Options &options, Selection &selection) {
  std::vector<std::string> names(options.targets.begin(),
                                 options.targets.end());
  if (names.empty())
    names.emplace_back("host");
  if (Error error = addTargets(names, selection))
    return error;
  constexpr StringLiteral kTypes[] = {"f32", "f64", "i8",  "u8",
                                      "i16", "u16", "i32", "u32",
                                      "i64", "u64", "c64", "c128"};
  for (const std::string &type : options.types)
    if (!llvm::is_contained(kTypes, type))
      return llvm::createStringError("unknown type '" + type +
                                     "'; the types are " +
                                     llvm::join(ArrayRef(kTypes), ", "));
  for (const std::string &text : options.schedules)
    if (Error error =
            Schedule::parse(text).moveInto(selection.schedules.emplace_back()))
      return error;
  for (const std::string &path : options.tables)
    if (Error error = readTuningTable(path, selection.tuned))
      return error;
  for (StringRef size : options.sizes)
    if (auto [name, digits] = size.split('=');
        digits.getAsInteger(10, selection.sizes[name.str()]))
      return llvm::createStringError("--size takes NAME=NUMBER, not '" + size +
                                     "'");
  selection.types.assign(options.types.begin(), options.types.end());
  selection.layout = options.layout;
  selection.search = options.search;
  return checkEmit(options.emit, selection.targets);
}

static Error selectKernels(const Options &options,
                           ArrayRef<OwningOpRef<ModuleOp>> modules,
                           SmallVectorImpl<KernelInstances> &kernels) {
  llvm::StringSet<> names;
  for (const OwningOpRef<ModuleOp> &module : modules)
    for (const auto &[name, instances] : getKernels(*module)) {
      if (!names.insert(name).second)
        return llvm::createStringError("two files define the kernel '" + name +
                                       "'");
      if (options.kernels.empty() || llvm::is_contained(options.kernels, name))
        kernels.push_back(instances);
    }
  for (const std::string &name : options.kernels)
    if (!names.contains(name))
      return llvm::createStringError("there is no kernel '" + name + "'");
  // A file of functions is checked as far as it can be without their callers.
  if (kernels.empty() && !options.check)
    return llvm::createStringError("'" + options.files.front() +
                                   "' has no dspk.kernel");
  return Error::success();
}

/// Compiles the first variant whose schedule applies, and drops the rest.
static LogicalResult compileFirst(std::vector<Variant> &variants, Emit emit,
                                  CompileOptions options) {
  options.kind = emit == Emit::Mlir   ? CodeKind::Mlir
                 : emit == Emit::Llvm ? CodeKind::Llvm
                 : emit == Emit::Asm  ? CodeKind::Assembly
                 : emit == Emit::Obj  ? CodeKind::Object
                                      : CodeKind::Loadable;
  for (Variant &variant : std::exchange(variants, {})) {
    variants.push_back(std::move(variant));
    if (failed(compileVariants(variants, options)))
      return failure();
    if (!variants.empty())
      break;
  }
  return success();
}

static std::string getDepfile(StringRef output, ArrayRef<std::string> inputs) {
  auto escape = [](StringRef path) {
    return llvm::join(llvm::split(path, ' '), "\\ ");
  };
  return escape(output) + ": " +
         llvm::join(llvm::map_range(inputs, escape), " ") + "\n";
}

static Error checkAll(const Options &options, const Selection &selection,
                      ArrayRef<KernelInstances> kernels) {
  CheckOptions settings{selection, {}, options.seed};
  std::vector<std::string> names(options.devices.begin(),
                                 options.devices.end());
  if (names != std::vector<std::string>{"none"}) {
    ArrayRef<Target> wanted = selection.targets;
    if (Error error =
            findDevices(names, wanted.take_front(options.targets.size()))
                .moveInto(settings.devices))
      return error;
    settings.selection.targets.clear();
    for (const CheckedDevice &device : settings.devices)
      if (Error error = addTargets(device.targets, settings.selection))
        return error;
  }
  if (kernels.empty())
    llvm::outs() << "no kernels; functions are checked where they are called\n";
  size_t faulty = 0;
  for (const KernelInstances &kernel : kernels) {
    faulty += failed(check(kernel, settings, llvm::outs()));
    llvm::outs().flush();
  }
  if (faulty == 0)
    return Error::success();
  return llvm::createStringError(Twine(faulty) + " of " +
                                 Twine(kernels.size()) +
                                 " kernels failed the check");
}

static Error explainAll(const Selection &selection,
                        ArrayRef<KernelInstances> kernels) {
  for (const KernelInstances &kernel : kernels) {
    std::vector<Variant> variants;
    if (failed(selectVariants(kernel, selection, variants)) ||
        failed(compileVariants(variants, {CodeKind::Assembly})))
      return llvm::make_error<Reported>();
    for (const Variant &variant : variants)
      explain(variant, llvm::outs());
  }
  return Error::success();
}

static Error run(const Options &options, MLIRContext &context) {
  if (Error error = checkJob(options))
    return error;
  Selection selection;
  if (Error error = readSelection(options, selection))
    return error;
  SmallVector<std::string> inputs(options.tables.begin(), options.tables.end());
  SmallVector<OwningOpRef<ModuleOp>> modules;
  for (const std::string &file : options.files)
    if (!modules.emplace_back(readSource(file, context, {.files = &inputs})))
      return llvm::make_error<Reported>();
  for (const std::string &input : inputs)
    if (llvm::sys::fs::equivalent(input, options.output) ||
        llvm::sys::fs::equivalent(input, options.depfile))
      return llvm::createStringError("the output would overwrite the input '" +
                                     input + "'");

  SmallVector<KernelInstances> kernels;
  if (Error error = selectKernels(options, modules, kernels))
    return error;
  if (options.check)
    return checkAll(options, selection, kernels);
  if (options.explain)
    return explainAll(selection, kernels);

  CompileOptions settings{.showRemarks = options.remarks,
                          .lineInfo = options.lineInfo};
  bool isPack = options.emit == Emit::Pack;
  std::vector<Variant> variants;
  for (const KernelInstances &kernel :
       ArrayRef(kernels).take_front(isPack ? kernels.size() : 1))
    if (failed(selectVariants(kernel, selection, variants)))
      return llvm::make_error<Reported>();
  if (failed(isPack ? compileVariants(variants, settings)
                    : compileFirst(variants, options.emit, settings)))
    return llvm::make_error<Reported>();
  if (options.list || (!isPack && kernels.size() > 1))
    for (Variant &variant : variants)
      llvm::errs() << (options.list ? "" : "note: the output holds only ")
                   << variant.source.getSymName() << " " << variant.target->name
                   << " " << variant.getTypeNames() << " "
                   << variant.getLayoutName() << ": "
                   << variant.recipe.schedule.str() << "\n";

  if (!options.depfile.empty())
    if (Error error =
            writeFile(options.depfile, getDepfile(options.output, inputs)))
      return error;
  return writeFile(options.output,
                   isPack ? writePack(variants) : variants.front().code);
}

/// LLVM's own handler would report a crash. This one must not allocate.
static void exitForLackOfMemory(void *, const char *, bool) {
  llvm::errs() << "dspk-compile: error: out of memory or threads\n";
  llvm::sys::RunInterruptHandlers(); // Removes unfinished files.
  std::_Exit(1);
}

/// LLVM gives up when it cannot start a thread, which is no fault of ours.
static void reportFatalError(void *, const char *reason, bool) {
  if (llvm::StringRef(reason).starts_with("pthread_create"))
    exitForLackOfMemory(nullptr, reason, false);
  llvm::errs() << "LLVM ERROR: " << reason << "\n";
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("dspk-compile crashed. Please report it, with the "
                        "kernel and this command.\n");
  llvm::install_bad_alloc_error_handler(exitForLackOfMemory);
  llvm::install_fatal_error_handler(reportFatalError);
  Options parsed;
  cl::HideUnrelatedOptions(parsed.category);
  cl::SetVersionPrinter(
      [](llvm::raw_ostream &out) { out << "dspk-compile " DSPK_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, "Compiles dspk kernels.\n");
  // The linker resets every option that is registered when it runs.
  for (cl::Option *option :
       llvm::to_vector(llvm::make_second_range(cl::getRegisteredOptions())))
    if (llvm::is_contained(option->Categories, &parsed.category))
      option->removeArgument();
  parsed.files.removeArgument();

  llvm::DefaultThreadPool threads(llvm::hardware_concurrency(parsed.jobs));
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.setThreadPool(threads);
  prepareContext(context);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);

  Error error = run(parsed, context);
  if (!error)
    return 0;
  llvm::handleAllErrors(
      std::move(error), [](const Reported &) {},
      [](const llvm::ErrorInfoBase &info) {
        llvm::errs() << "dspk-compile: error: " << info.message() << "\n";
      });
  return 1;
}
