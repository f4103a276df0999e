// The options of `dspk process` that name stages.

#include "lib/commands/Process.h"

#include "lib/commands/Progress.h"
#include "lib/io/Elements.h"
#include "lib/io/Support.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Environment.h"

namespace dspk::cli {
namespace {

using namespace pipeline;
using dspk::detail::parseNumber;
using dspk::detail::reject;
using io::detail::split;
using signal::BandType;
using Rows = std::vector<std::vector<double>>;

constexpr StageFlag kStageFlags[] = {
    {"--to-complex", "", "Make a complex channel of each two, I and Q"},
    {"--to-complex-about", "ZERO", "The same, less ZERO, such as 127.5"},
    {"--bridge", "", "Fill gaps of NaN or infinity with straight lines"},
    {"--bridge-up-to", "N", "The same, for gaps of up to N samples, not 10000"},
    {"--align", "", "Undo a Neuropixels probe's sampling delays"},
    {"--bandpass", "LOW,HIGH", "Butterworth filter, in Hz"},
    {"--highpass", "HZ", "Butterworth filter"},
    {"--lowpass", "HZ", "Butterworth filter"},
    {"--bandstop", "LOW,HIGH", "Butterworth filter, in Hz"},
    {"--notch", "HZ[,Q]", "Remove a band of HZ / Q; Q is 30 by default"},
    {"--fir", "FILE", "Convolve with the taps in a .npy or .csv file"},
    {"--reference", "KIND",
     "Subtract the channels' average, median or lower-median"},
    {"--whiten", "", "Decorrelate the channels, and give each a variance of 1"},
    {"--matrix", "FILE", "Make a channel from each row of weights in a file"},
    {"--resample", "HZ", "Change the sampling rate"},
    {"--moving", "KIND,N", "The mean, rms, min, max or median of N samples"},
    {"--to-real", "PART",
     "The magnitude, power, real or imaginary part, or both parts"},
    {"--multiply", "FACTOR", "Scale, as before --out-dtype int16"},
};

/// One of those options, as given.
class StageParser {
public:
  StageParser(std::string_view flag, std::string_view value,
              const ProcessOptions &options)
      : flag(flag), value(value), options(options) {}

  Stage parse() const {
    if (flag == "--bandpass" || flag == "--bandstop")
      return filter(
          flag == "--bandpass" ? BandType::BandPass : BandType::BandStop, 2);
    if (flag == "--highpass" || flag == "--lowpass")
      return filter(
          flag == "--highpass" ? BandType::HighPass : BandType::LowPass, 1);
    if (flag == "--notch") {
      std::vector given = numbers(value.find(',') == value.npos ? 1 : 2);
      given.push_back(Notch().quality);
      return Notch{given[0], given[1], phase()};
    }
    if (flag == "--fir")
      return fir();
    if (flag == "--to-complex")
      return ToComplex();
    if (flag == "--to-complex-about")
      return ToComplex{numbers(1)[0]};
    if (flag == "--to-real")
      return ToReal{static_cast<Part>(
          choose(value, {"magnitude", "power", "real", "imaginary", "both"}))};
    if (flag == "--bridge")
      return Bridge();
    if (flag == "--bridge-up-to")
      return Bridge{wholeNumber(value)};
    if (flag == "--align")
      return Align();
    if (flag == "--reference")
      return Reference{
          .statistic = static_cast<signal::ReferenceStatistic>(
              choose(value, {"average", "median", "lower-median"})),
          .byShank = options.byShank};
    if (flag == "--whiten")
      return Whiten{options.neighbors};
    if (flag == "--matrix")
      return matrix();
    if (flag == "--resample")
      return Resample{numbers(1)[0]};
    if (flag == "--moving")
      return moving();
    return Scale{numbers(1)[0]};
  }

private:
  [[noreturn]] void malformed() const {
    const StageFlag &about =
        *std::ranges::find(kStageFlags, flag, &StageFlag::name);
    reject("{} takes {}, not '{}'. {}", flag, about.value, value, about.help);
  }

  std::vector<double> numbers(size_t count) const {
    std::vector<double> list;
    for (std::string_view word : split(value, ", "))
      if (std::optional<double> number = parseNumber<double>(word))
        list.push_back(*number);
      else
        malformed();
    if (list.size() != count)
      malformed();
    return list;
  }

  int64_t wholeNumber(std::string_view word) const {
    std::optional number = parseNumber<int64_t>(word);
    if (!number)
      malformed();
    return *number;
  }

  /// `names` are in the order of an enumeration.
  size_t choose(std::string_view word,
                std::initializer_list<std::string_view> names) const {
    const auto *found = std::ranges::find(names, word);
    if (found == names.end())
      malformed();
    return found - names.begin();
  }

  Phase phase() const { return options.causal ? Phase::Causal : Phase::Zero; }

  Filter filter(BandType band, size_t edges) const {
    return {band, numbers(edges), options.order.value_or(Filter().order),
            phase()};
  }

  Moving moving() const {
    size_t comma = value.find(',');
    return {
        static_cast<signal::Statistic>(choose(
            value.substr(0, comma), {"mean", "rms", "min", "max", "median"})),
        wholeNumber(value.substr(comma + 1))};
  }

  Matrix matrix() const {
    auto file = io::open(value, {.warn = warn});
    Array stored = file->read(0, file->info().samples);
    View all = stored.view();
    if (!isComplex(all.type()))
      return {rowsOf(all)};
    return {rowsOf(dspk::detail::realPart(all)),
            rowsOf(dspk::detail::imaginaryPart(all))};
  }

  static Rows rowsOf(const View &matrix) {
    Rows list(matrix.shape()[0], std::vector<double>(matrix.shape()[1]));
    Array dense = Array::copyOf(Device::cpu().defaultStream(), matrix);
    for (size_t row = 0; row < list.size(); ++row)
      io::detail::convertElements(dense.view().select(0, row),
                                  View::of(list[row]));
    return list;
  }

  Fir fir() const {
    Matrix table = matrix();
    return {.taps = tapsOf(table.weights),
            .causal = options.causal,
            .imaginary = tapsOf(table.imaginary)};
  }

  std::vector<double> tapsOf(const Rows &table) const {
    if (table.size() == 1)
      return table[0];
    std::vector<double> column;
    for (const std::vector<double> &row : table) {
      if (row.size() != 1)
        reject("'{}' must hold one row or one column of taps", value);
      column.push_back(row[0]);
    }
    return column;
  }

  std::string_view flag;
  std::string_view value;
  const ProcessOptions &options;
};

} // namespace

std::span<const StageFlag> stageFlags() { return kStageFlags; }

Stage parseStage(std::string_view flag, std::string_view value,
                 const ProcessOptions &options) {
  return StageParser(flag, value, options).parse();
}

} // namespace dspk::cli
