// dspk: the command line of the runtime and the library.

#include "tools/dspk/Commands.h"

#include <CLI/CLI.hpp>

#include <csignal>
#include <cstdio>

using namespace dspk::cli;

static constexpr const char *kDeviceHelp =
    "cpu, cuda, hip or vulkan, perhaps with an index, as in cuda:1";

static void addRun(CLI::App &app) {
  auto options = std::make_shared<RunOptions>();
  CLI::App *run = app.add_subcommand("run", "Run a kernel on .npy files");
  run->add_option("pack", options->pack, "A file from dspk-compile")
      ->required();
  run->add_option("kernel", options->kernel, "A kernel in it")->required();
  run->add_option("arguments", options->bindings,
                  "NAME=FILE.npy for each array, NAME=NUMBER for the rest");
  run->add_option("--device", options->device,
                  std::string(kDeviceHelp) + "; default: a GPU, else the CPU");
  run->add_option("--type", options->type,
                  "The kernel's types, such as f64, if no input decides them");
  run->footer("Outputs are sized for you. Name an inout array twice: the file "
              "to read, then the file to write.\n\nExample:\n"
              "  dspk run fir.dspk fir x=x.npy h=h.npy y=y.npy before=60");
  run->callback([options] { runKernel(*options); });
}

static void addCache(CLI::App &app) {
  auto file = std::make_shared<std::string>();
  CLI::App *cache = app.add_subcommand("cache", "Manage the tuner's timings");
  cache->require_subcommand(1);
  cache->add_subcommand("list", "Show them, fastest first")
      ->callback(listCache);
  cache->add_subcommand("clear", "Remove them all")->callback(clearCache);
  cache->add_subcommand("export", "Write them to a JSON file")
      ->callback([file] { exportCache(*file); })
      ->add_option("file", *file, "The file to write")
      ->required();
  cache->add_subcommand("import", "Merge in an exported file")
      ->callback([file] { importCache(*file); })
      ->add_option("file", *file, "The file to read")
      ->required();
}

static void addSelftest(CLI::App &app) {
  auto options = std::make_shared<SelftestOptions>();
  CLI::App *selftest = app.add_subcommand(
      "selftest", "Check the library's kernels against float64");
  selftest->add_option("--device", options->device,
                       std::string(kDeviceHelp) + "; default: all");
  selftest->add_flag("--full", options->full, "Try many more sizes");
  selftest->callback([options] { runSelftest(*options); });
}

int dspk::cli::runCommandLine(int argc, const char *const *argv) try {
  // A file-size limit then fails the write, which leaves nothing behind.
  std::signal(SIGXFSZ, SIG_IGN);

  CLI::App app("Runs dspk's kernels on the CPU and on GPUs.", "dspk");
  app.set_version_flag("--version", "dspk " DSPK_VERSION);
  app.require_subcommand(0, 1);
  app.add_subcommand("devices", "List devices, and why one is unavailable")
      ->callback(listDevices);
  addRun(app);
  addCache(app);
  addSelftest(app);

  CLI11_PARSE(app, argc, argv);
  if (!app.get_subcommands().empty())
    return 0;
  std::fputs(app.help().c_str(), stderr);
  return 2;
} catch (const std::exception &error) {
  std::fprintf(stderr, "dspk: error: %s\n", error.what());
  return 1;
}
