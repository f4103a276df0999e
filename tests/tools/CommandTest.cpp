// Runs the programs as a user does, in an empty folder.

#include "dspk/Npy.h"
#include "lib/conformance/SignalReference.h"
#include "runtime/support/Files.h"
#include "tests/support/Support.h"

#include <fmt/core.h>

#include <sys/wait.h>

namespace dspk {
namespace {

namespace fs = std::filesystem;
using namespace conformance;
using enum ElementType;
using testing::HasSubstr;

struct Outcome {
  int status;
  std::string out, err;
};

/// A folder that holds the packs, a signal x.npy and taps h.npy.
class Shell {
protected:
  Shell() {
    fs::copy(DSPK_LIBRARY_PACKS "/fir.dspk", folder.path());
    fs::copy(DSPK_LIBRARY_PACKS "/fir_bank.dspk", folder.path());
    fs::copy(DSPK_LIBRARY_PACKS "/moving_power.dspk", folder.path());
    fs::copy(DSPK_TEST_PACKS "/blend.dspk", folder.path());
    x = save("x.npy", F32, {200, 19});
    h = save("h.npy", F32, {7});
  }

  Outcome shell(const std::string &command) {
    int status = std::system(
        fmt::format(
            "cd '{0}' && export PATH='{1}':$PATH DSPK_CACHE_DIR='{2}/cache' "
            "&& ({3}) >'{2}/out' 2>'{2}/err'",
            folder.path().string(), DSPK_PROGRAMS, logs.path().string(),
            command)
            .c_str());
    return {WEXITSTATUS(status), detail::readFile(logs / "out"),
            detail::readFile(logs / "err")};
  }

  std::string succeed(const std::string &command) {
    Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, 0) << command << '\n'
                                 << outcome.out << outcome.err;
    return outcome.out;
  }

  /// The command must fail without a crash, say `why`, and leave no file.
  void expectError(const std::string &command, const std::string &why) {
    SCOPED_TRACE(command);
    std::vector<std::string> before = folder.list();
    Outcome outcome = shell(command);
    EXPECT_GT(outcome.status, 0);
    EXPECT_LT(outcome.status, 126);
    EXPECT_THAT(outcome.err, HasSubstr(why));
    EXPECT_EQ(folder.list(), before);
  }

  Tensor save(const char *name, ElementType type, const Dims &shape) {
    Tensor tensor = randomTensor(type, shape, bits);
    io::writeNpy(folder / name, upload(host, tensor));
    return tensor;
  }

  Tensor load(const char *name) {
    return download(host, io::readNpy(folder / name));
  }

  double errorOf(const char *name, const Expected &expected) {
    return errorRelativeToPeak(load(name), expected.result);
  }

  test::ScratchFolder folder, logs;
  Stream host{Device::cpu()};
  std::mt19937_64 bits;
  Tensor x, h;
};

class Command : public testing::Test, protected Shell {};

class Run : public test::DeviceTest, protected Shell {
protected:
  std::string run(const std::string &arguments) {
    return succeed("dspk run " + arguments + " --device " + GetParam().name);
  }
};
DSPK_TEST_ON_EVERY_DEVICE(Run);

TEST_P(Run, SizesTheOutput) {
  EXPECT_THAT(run("fir.dspk fir x=x.npy h=h.npy y=y.npy before=6"),
              HasSubstr("wrote y.npy: f32 [200, 19]"));
  EXPECT_LE(errorOf("y.npy", referenceFir(x, h, 6, 0)), 1e-5);
}

TEST_P(Run, KeepsFortranOrderOnAFastPath) {
  Array columns(host, F32, x.shape, columnMajorStrides(x.shape));
  store(x, columns);
  io::writeNpy(folder / "x.npy", columns);
  Tensor bank = save("bank.npy", F32, {2, 7});
  EXPECT_THAT(run("fir_bank.dspk fir_bank x=x.npy h=bank.npy y=y.npy"),
              HasSubstr("channel_major"));
  EXPECT_LE(errorOf("y.npy", referenceFir(x, bank, 0, 0)), 1e-5);
}

TEST_P(Run, PassesSizesAndValues) {
  Tensor z = save("z.npy", C64, {90, 5});
  run("moving_power.dspk moving_power_direct z=z.npy p=p.npy W=16 scale=0.25");
  EXPECT_LE(errorOf("p.npy", referenceMovingPower(z, 16, 0.25)), 1e-5);
}

TEST_P(Run, WritesAnInoutArrayToASecondFile) {
  run("blend.dspk blend_in_place new=h.npy total=h.npy total=sum.npy "
      "old=old.npy weight=-1 bias=0");
  EXPECT_EQ(load("h.npy").values, h.values);
  EXPECT_EQ(load("old.npy").values, h.values);
  EXPECT_THAT(load("sum.npy").values, testing::Each(0));
}

TEST_F(Command, RunRejectsBadArguments) {
  std::string fir = "dspk run fir.dspk fir ";
  std::string whole = fir + "x=x.npy h=h.npy y=y.npy ";
  save("double.npy", F64, {7});
  expectError(fir + "x=x.npy y=y.npy", "'h' is missing");
  expectError(fir + "x=x.npy h=h.npy", "'y' is missing");
  expectError(fir + "x=h.npy h=h.npy y=y.npy", "x has shape [7]");
  expectError(fir + "x=x.npy h=double.npy y=y.npy", "f64");
  expectError(fir + "x=absent.npy h=h.npy y=y.npy", "absent.npy");
  expectError(fir + "x=fir.dspk h=h.npy y=y.npy", "not a npy file");
  expectError(fir + "x=x.npy h=h.npy y=absent/y.npy", "absent/y.npy");
  expectError(whole + "z=z.npy", "there is no 'z'");
  expectError(whole + "x=x.npy", "too many times");
  expectError(whole + "before", "NAME=NUMBER");
  expectError(whole + "before=six", "takes a number");
  expectError(whole + "before=1.5", "before must be an integer");
  expectError(whole + "before=9000000000000000000", "dspk: error");
  expectError(whole + "--device abacus", "abacus");
  expectError(whole + "--type f16", "f16");
  expectError("dspk run fir.dspk iir", "iir");
  expectError("dspk run absent.dspk fir", "absent.dspk");
  expectError("dspk run", "required");
  expectError("dspk", "Usage");
}

TEST_F(Command, RunRejectsADamagedPack) {
  std::string pack = detail::readFile(folder / "fir.dspk");
  detail::writeFileAtomically(folder / "short.dspk", pack.substr(0, 100));
  pack[pack.size() / 2] ^= 1;
  detail::writeFileAtomically(folder / "flipped.dspk", pack);
  for (const char *name : {"short.dspk", "flipped.dspk", "x.npy"})
    expectError(fmt::format("dspk run {} fir x=x.npy h=h.npy y=y.npy", name),
                name);
}

TEST_F(Command, RunOverwritesNoInput) {
  fs::create_symlink("x.npy", folder / "soft.npy");
  fs::create_hard_link(folder / "x.npy", folder / "hard.npy");
  for (const char *name :
       {"x.npy", "./x.npy", "soft.npy", "hard.npy", "fir.dspk"})
    expectError(fmt::format("dspk run fir.dspk fir x=x.npy h=h.npy y={}", name),
                "would overwrite");
  EXPECT_EQ(load("x.npy").values, x.values);
}

TEST_F(Command, RunWritesAllOutputsOrNone) {
  std::string blend = "dspk run blend.dspk blend_in_place weight=1 new=h.npy "
                      "total=h.npy old=old.npy ";
  expectError(blend, "total=OUT.npy");
  expectError(blend + "total=./old.npy", "are both");
  expectError(blend + "total=absent/sum.npy", "absent/sum.npy");
}

TEST_F(Command, RunWarnsOfAShortInput) {
  fs::resize_file(folder / "x.npy", fs::file_size(folder / "x.npy") - 1);
  Outcome outcome = shell("dspk run fir.dspk fir x=x.npy h=h.npy y=y.npy");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: 'x.npy' is cut short"));
  EXPECT_EQ(load("y.npy").shape, Dims({193, 19}));
}

TEST_F(Command, RunWarnsOfAnEmptyOutput) {
  save("h.npy", F32, {300});
  Outcome outcome = shell("dspk run fir.dspk fir x=x.npy h=h.npy y=y.npy");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: 'y' is empty"));
  EXPECT_EQ(load("y.npy").shape, Dims({0, 19}));
}

TEST_F(Command, DevicesGivesEachModelOrReason) {
  std::string listing = succeed("dspk devices");
  for (const DeviceInfo &device : Device::list())
    EXPECT_THAT(listing,
                HasSubstr(device.available() ? device.model
                                             : device.unavailableReason));
}

TEST_F(Command, CacheSurvivesExportClearAndImport) {
  std::string empty = succeed("dspk cache list");
  EXPECT_THAT(empty, testing::StartsWith("0 records"));
  succeed("DSPK_TUNE=on dspk run fir.dspk fir x=x.npy h=h.npy y=y.npy");
  std::string tuned = succeed("dspk cache list");
  EXPECT_THAT(tuned, HasSubstr(" ms "));

  succeed("dspk cache export timings.json && dspk cache clear");
  expectError("dspk cache import x.npy", "x.npy");
  EXPECT_EQ(succeed("dspk cache list"), empty);
  succeed("dspk cache import timings.json");
  EXPECT_EQ(succeed("dspk cache list"), tuned);
}

TEST_F(Command, SelftestPassesOnTheCpu) {
  EXPECT_THAT(succeed("dspk selftest --device cpu"),
              HasSubstr(" passed, 0 failed"));
  expectError("dspk selftest --device abacus", "abacus");
}

TEST_F(Command, EmbedKeepsOnlyTheEntriesOfAFilesKernels) {
  detail::writeFileAtomically(folder / "k.mlir", "dspk.kernel @fir_bank(");
  detail::writeFileAtomically(
      folder / "all.json",
      R"({"target": "host", "entries": [{"kernel": "fir"}, {"kernel": "fir_bank"}]})");
  std::string excerpt =
      succeed("dspk-embed all.json --for k.mlir -o own.json && cat own.json");
  EXPECT_THAT(excerpt, HasSubstr(R"("host")"));
  EXPECT_THAT(excerpt, HasSubstr(R"("fir_bank")"));
  EXPECT_THAT(excerpt, testing::Not(HasSubstr(R"("fir")")));
}

TEST_F(Command, DemoFiltersAFile) {
  save("counts.npy", I16, {500});
  std::string report = succeed("dspk-demo fir.dspk counts.npy");
  EXPECT_THAT(report, HasSubstr("500 samples of 1 channels"));
  EXPECT_THAT(report, HasSubstr("GFLOP/s"));
  save("cube.npy", F32, {2, 2, 2});
  expectError("dspk-demo fir.dspk cube.npy", "[2, 2, 2]");
}

} // namespace
} // namespace dspk
