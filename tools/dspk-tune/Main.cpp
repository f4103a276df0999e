// dspk-tune: times many schedules of a kernel, and keeps the best in a table.

#include "dspk/Runtime.h"
#include "tools/dspk-tune/Candidates.h"
#include "tools/dspk-tune/Table.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <cstdio>

using namespace dspk;

/// Candidates for each second of the budget. Compiling and timing one takes
/// about a second of one core, so more would be compiled and never timed.
static constexpr double kCandidatesPerSecond = 1;

namespace {
struct Options {
  std::string input, output, kernel, device = "auto";
  std::vector<std::string> sizes;
  size_t candidates = 0, shown = 5;
  bool quiet = false;
  SearchOptions search{.instance = "f32", .budgetSeconds = 120};
};
} // namespace

static void readSizes(Options &options) {
  for (const std::string &size : options.sizes) {
    size_t equals = std::min(size.find('='), size.size() - 1);
    const char *end = size.data() + size.size();
    auto [stop, error] =
        std::from_chars(size.data() + equals + 1, end,
                        options.search.sizes[size.substr(0, equals)]);
    if (error != std::errc() || stop != end)
      throw Error(ErrorCode::InvalidArgument,
                  "--size takes NAME=NUMBER, not '" + size + "'");
  }
}

static Pack getCandidates(const Options &options, const DeviceInfo &device) {
  if (!options.input.ends_with(".mlir"))
    return Pack::load(options.input);
  size_t count = options.candidates
                     ? options.candidates
                     : 1 + static_cast<size_t>(options.search.budgetSeconds *
                                               kCandidatesPerSecond);
  std::vector<std::string> arguments = {
      options.input,           "--target", device.target,        "--type",
      options.search.instance, "--search", std::to_string(count)};
  for (const std::string &size : options.sizes)
    arguments.insert(arguments.end(), {"--size", size});
  if (!options.kernel.empty())
    arguments.insert(arguments.end(), {"--kernel", options.kernel});
  if (!options.search.layout.empty())
    arguments.insert(arguments.end(), {"--layout", options.search.layout});
  if (!options.quiet)
    std::fprintf(stderr, "compiling up to %zu candidates for %s\n", count,
                 device.target.c_str());
  return tune::compileCandidates(arguments);
}

static Kernel getKernel(const Pack &pack, const std::string &name) {
  if (name.empty() && pack.kernels().size() != 1)
    throw Error(ErrorCode::InvalidArgument,
                "there are several kernels; choose one with --kernel");
  return name.empty() ? pack.kernels().front() : pack.kernel(name);
}

static std::vector<std::string> getLayouts(const Kernel &kernel,
                                           const std::string &chosen) {
  if (!chosen.empty())
    return {chosen};
  std::vector<std::string> layouts;
  for (const VariantInfo &variant : kernel.variants())
    if (variant.layout != "general" &&
        std::ranges::count(layouts, variant.layout) == 0)
      layouts.push_back(variant.layout);
  if (layouts.empty())
    throw Error(
        ErrorCode::InvalidArgument,
        kernel.name() +
            " has only its general variant, so there is nothing to tune");
  return layouts;
}

static void print(std::FILE *stream, const Measurement &measurement) {
  const char *schedule = measurement.variant->schedule.c_str();
  if (measurement.outcome == Outcome::Timed)
    std::fprintf(stream, "%10.4f ms  %s\n", measurement.seconds * 1e3,
                 schedule);
  else
    std::fprintf(stream, "%13s  %s: %s\n", toString(measurement.outcome).data(),
                 schedule, measurement.note.c_str());
}

static void run(Options options) {
  readSizes(options);
  Device device = Device::open(options.device);
  // A bad output is found before the work, not after.
  std::optional<tune::Table> table;
  if (!options.output.empty())
    table.emplace(options.output, device.info().target);
  Pack pack = getCandidates(options, device.info());
  Kernel kernel = getKernel(pack, options.kernel);
  // The compiler has read --type, which need not name every generic type.
  if (const std::vector<InstanceInfo> &instances = kernel.signature().instances;
      options.input.ends_with(".mlir") && instances.size() == 1)
    options.search.instance = instances.front().name;
  if (!options.quiet)
    options.search.progress = [](const Measurement &latest, size_t done,
                                 size_t total) {
      std::fprintf(stderr, "[%3zu/%zu] ", done, total);
      print(stderr, latest);
      return true;
    };

  std::vector<std::string> layouts = getLayouts(kernel, options.search.layout);
  options.search.budgetSeconds /= static_cast<double>(layouts.size());
  for (const std::string &layout : layouts) {
    options.search.layout = layout;
    std::vector<Measurement> results =
        searchVariants(kernel, device, options.search);
    std::printf(
        "%s %s %s on %s: %td of %zu timed\n", kernel.name().c_str(),
        options.search.instance.c_str(), layout.c_str(),
        device.info().model.c_str(),
        std::ranges::count(results, Outcome::Timed, &Measurement::outcome),
        results.size());
    bool anyRan = !results.empty() && results.front().outcome == Outcome::Timed;
    // Why a candidate was skipped matters only if all were.
    for (size_t i = 0; i < results.size(); ++i)
      if (results[i].outcome == Outcome::Timed ? i < options.shown
          : results[i].outcome == Outcome::Skipped
              ? !anyRan && i < options.shown
              : true)
        print(stdout, results[i]);
    if (!anyRan)
      throw Error(ErrorCode::Unsupported,
                  "no candidate ran for the layout " + layout);
    if (table) {
      table->record(kernel.name(), options.search, results.front(),
                    device.info(), pack.compilerVersion());
      table->save();
    }
  }
}

int main(int argc, char **argv) try {
  // A file-size limit then fails the write, which leaves nothing behind.
  std::signal(SIGXFSZ, SIG_IGN);
  Options options;
  CLI::App app(
      "Times many schedules of a kernel, checks each, and keeps the best.",
      "dspk-tune");
  app.add_option("input", options.input,
                 "A .mlir file, or a pack from 'dspk-compile --search'")
      ->required();
  app.add_option("--size", options.sizes,
                 "The problem's sizes, as T=60000,C=385")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("-o,--output", options.output,
                 "The tuning table to create or update");
  app.add_option("--device", options.device,
                 "cpu, cuda, hip or vulkan, with an optional :index");
  app.add_option("--kernel", options.kernel,
                 "The kernel, if the input has several");
  app.add_option("--type", options.search.instance,
                 "The generic types, as f32 or f32,i16")
      ->capture_default_str();
  app.add_option("--layout", options.search.layout,
                 "One fast case; by default each in turn");
  app.add_option("--budget", options.search.budgetSeconds, "Seconds of timing")
      ->check(CLI::Range(0.01, 1e6))
      ->capture_default_str();
  app.add_option("--candidates", options.candidates,
                 "Schedules to compile; by default one a second of the budget");
  app.add_option("--show", options.shown, "How many of the best to print")
      ->capture_default_str();
  app.add_flag("-q,--quiet", options.quiet, "Show no progress");
  CLI11_PARSE(app, argc, argv);
  run(options);
  return 0;
} catch (const std::bad_alloc &) {
  std::fputs("dspk-tune: error: out of memory\n", stderr);
  return 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "dspk-tune: error: %s\n", error.what());
  return 1;
}
