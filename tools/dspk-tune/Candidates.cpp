#include "tools/dspk-tune/Candidates.h"

#include "dspk/Error.h"

#include <cstring>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace dspk::tune {

static std::string findCompiler() {
  if (const char *chosen = std::getenv("DSPK_COMPILER"))
    return chosen;
  std::error_code ignored;
  std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe", ignored)
          .replace_filename("dspk-compile");
  return std::filesystem::exists(beside, ignored) ? beside.string()
                                                  : "dspk-compile";
}

Pack compileCandidates(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), findCompiler());
  arguments.insert(arguments.end(), {"-o", "-"});
  std::vector<char *> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string &argument : arguments)
    argv.push_back(argument.data());
  argv.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0)
    throw Error(ErrorCode::Io,
                std::string("cannot make a pipe: ") + std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  int failure = posix_spawnp(&child, argv.front(), &actions, nullptr,
                             argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::vector<std::byte> bytes;
  std::array<std::byte, 1 << 16> piece{};
  while (ssize_t count =
             std::max<ssize_t>(read(ends[0], piece.data(), piece.size()), 0))
    bytes.insert(bytes.end(), piece.begin(), piece.begin() + count);
  close(ends[0]);
  if (failure != 0)
    throw Error(ErrorCode::Unavailable,
                "cannot run " + arguments.front() + ": " +
                    std::strerror(failure) +
                    "; make a pack with 'dspk-compile --search' where the "
                    "compiler is, and pass that");
  if (int status = 0; waitpid(child, &status, 0) < 0 || status != 0)
    throw Error(ErrorCode::InvalidArgument, "the candidates did not compile");
  return Pack::fromBytes(bytes, "the candidates");
}

} // namespace dspk::tune
