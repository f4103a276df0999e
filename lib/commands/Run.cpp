// dspk run

#include "lib/commands/Commands.h"

#include "dspk/Npy.h"
#include "dspk/Pack.h"
#include "lib/commands/Progress.h"
#include "lib/commands/Timing.h"
#include "lib/io/OutputFile.h"
#include "lib/io/Support.h"
#include "runtime/kernel/Outputs.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Environment.h"

#include <cmath>
#include <list>
#include <map>

namespace dspk::cli {
namespace {

namespace fs = std::filesystem;
using detail::parseNumber;
using detail::reject;
using io::detail::isSameFile;

/// The command line's arguments, by the kernel's names for them.
struct Bindings {
  std::map<std::string_view, fs::path> inputs;
  std::map<std::string_view, fs::path> outputs;
  std::vector<Argument> numbers;
};

/// An integer, a real number, or "RE,IM".
Argument parseValue(std::string_view name, std::string_view text) {
  if (auto integer = parseNumber<int64_t>(text); integer && text != "-0")
    return {name, *integer};
  if (auto large = parseNumber<uint64_t>(text))
    return {name, *large};
  if (auto real = parseNumber<double>(text))
    return {name, *real};
  if (size_t comma = text.find(','); comma != std::string_view::npos) {
    auto re = parseNumber<double>(text.substr(0, comma));
    auto im = parseNumber<double>(text.substr(comma + 1));
    if (re && im)
      return {name, std::complex(*re, *im)};
  }
  reject("'{}' takes a number, not '{}'", name, text);
}

void addBinding(const Signature &signature, std::string_view word,
                Bindings &out) {
  size_t equals = word.find('=');
  if (equals == std::string_view::npos || equals + 1 == word.size())
    reject("'{}' is not of the form NAME=FILE or NAME=NUMBER", word);
  std::string_view name = word.substr(0, equals);
  std::string_view text = word.substr(equals + 1);

  auto argument =
      std::ranges::find(signature.arguments, name, &ArgumentInfo::name);
  bool isArgument = argument != signature.arguments.end();
  if (!isArgument &&
      !std::ranges::count(signature.sizes, name, &SizeInfo::name))
    reject("there is no '{}' in {}", name, toString(signature));
  if (!isArgument || argument->access == Access::Value)
    return out.numbers.push_back(parseValue(name, text));

  bool isRead =
      argument->access == Access::In ||
      (argument->access == Access::InOut && !out.inputs.contains(name));
  if (!(isRead ? out.inputs : out.outputs).emplace(name, text).second)
    reject("'{}' is given too many times", name);
}

void checkComplete(const Signature &signature, const Bindings &bindings,
                   bool needsOutputs) {
  for (const ArgumentInfo &argument : signature.arguments) {
    const std::string &name = argument.name;
    if (!needsOutputs && argument.access == Access::Out)
      continue;
    if (needsOutputs && argument.access == Access::InOut &&
        !bindings.outputs.contains(name))
      reject("'{0}' is read and written: give {0}=IN.npy and then {0}=OUT.npy",
             name);
    if (argument.access != Access::Value && !bindings.inputs.contains(name) &&
        !bindings.outputs.contains(name))
      reject("'{0}' is missing: give {0}=FILE.npy for {1}", name,
             toString(signature));
  }
}

void checkNothingIsOverwritten(const Bindings &bindings, const fs::path &pack) {
  for (const auto &[name, path] : bindings.outputs) {
    if (isSameFile(path, pack))
      reject("output '{}' would overwrite the pack '{}'", name, pack.string());
    for (const auto &[other, otherPath] : bindings.inputs)
      if (isSameFile(path, otherPath))
        reject("output '{}' would overwrite '{}', which is input '{}'", name,
               path.string(), other);
    for (const auto &[other, otherPath] : bindings.outputs)
      if (name != other && isSameFile(path, otherPath))
        reject("outputs '{}' and '{}' are both '{}'", name, other,
               path.string());
  }
}

/// A call's arrays on the device, and its numbers.
struct Call {
  std::map<std::string, Array, std::less<>> arrays;
  std::vector<Argument> numbers;

  std::vector<Argument> arguments() const {
    std::vector<Argument> all = numbers;
    for (const auto &[name, array] : arrays)
      all.emplace_back(name, array.view());
    return all;
  }
};

/// Renames no file into place until all are complete.
void writeOutputs(Stream &stream, const Bindings &bindings, const Call &call) {
  std::list<io::detail::OutputFile> files;
  for (const auto &[name, path] : bindings.outputs) {
    View result = call.arrays.find(name)->second;
    Array download;
    if (!result.device().isCpu()) {
      download = Array(Device::cpu().defaultStream(), result.type(),
                       result.shape(), result.strides());
      stream.copy(result, download);
      result = download;
    }
    stream.synchronize();
    io::detail::writeNpy(files.emplace_back(path), result);
    files.back().close();
  }
  for (io::detail::OutputFile &file : files)
    file.commit();
}

} // namespace

void runKernel(const RunOptions &options) {
  if (options.flops && !(*options.flops > 0 && std::isfinite(*options.flops)))
    reject("--flops takes a positive number, not {}", *options.flops);
  Kernel kernel = Pack::load(options.pack).kernel(options.kernel);
  if (!options.type.empty())
    kernel = kernel.withInstance(options.type);

  Bindings bindings;
  for (const std::string &word : options.bindings)
    addBinding(kernel.signature(), word, bindings);
  checkComplete(kernel.signature(), bindings, /*needsOutputs=*/!options.time);
  checkNothingIsOverwritten(bindings, options.pack);

  Stream stream(Device::open(options.device));
  Call call{.numbers = bindings.numbers};
  for (const auto &[name, path] : bindings.inputs) {
    Array array = io::readNpy(path, warn);
    call.arrays[std::string(name)] = stream.device().isCpu()
                                         ? std::move(array)
                                         : Array::copyOf(stream, array);
  }
  call.arrays.merge(detail::allocateOutputs(stream, kernel, call.arguments()));

  const VariantInfo &variant = kernel.launch(stream, call.arguments());
  writeOutputs(stream, bindings, call);

  fmt::print("ran {} {} on {}: {} {}\n", kernel.name(), variant.instance,
             stream.device().name(), variant.layout, variant.schedule);
  for (const auto &[name, path] : bindings.outputs) {
    const View &result = call.arrays.find(name)->second;
    fmt::print("wrote {}: {} {}\n", path.string(), toString(result.type()),
               toString(result.shape()));
    if (result.empty())
      warn(fmt::format("'{}' is empty; check the inputs against {}", name,
                       toString(kernel.signature())));
  }
  if (options.time)
    reportTime(stream, kernel, variant, call.arrays, call.numbers,
               options.flops);
}

} // namespace dspk::cli
