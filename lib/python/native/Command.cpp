// The `dspk` command.

#include "lib/python/native/Binding.h"

#include "lib/commands/Commands.h"
#include "runtime/support/Process.h"

namespace dspk::python {

static const Subject kSubject([](nb::module_ &module) {
  module.def("run_command_line", [](const std::vector<nb::bytes> &words) {
    std::vector<const char *> argv = {"dspk"};
    for (const nb::bytes &word : words)
      argv.push_back(word.c_str());
    // The command handles signals itself.
    detail::setInterruptCheck(nullptr);
    nb::gil_scoped_release released;
    return cli::runCommandLine(static_cast<int>(argv.size()), argv.data());
  });
});

} // namespace dspk::python
