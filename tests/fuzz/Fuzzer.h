// What the fuzzers share. Each program holds several parsers, and runs the one
// that --parser=NAME names. Any input may be refused; a crash, a sanitizer's
// report, a hang or an exception other than dspk::Error is a finding.

#ifndef DSPK_TESTS_FUZZ_FUZZER_H
#define DSPK_TESTS_FUZZ_FUZZER_H

#include <span>
#include <string>
#include <string_view>

namespace dspk::fuzz {

struct Parser {
  std::string_view name;
  void (*parse)(std::string_view input);
};

/// Each program defines this.
std::span<const Parser> parsers();

/// Writes a file in the folder that --scratch=FOLDER names; returns its path.
std::string writeScratch(std::string_view name, std::string_view contents);

/// Crashes unless `condition` holds.
void require(bool condition, const char *what);

} // namespace dspk::fuzz

#endif // DSPK_TESTS_FUZZ_FUZZER_H
