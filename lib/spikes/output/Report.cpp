// The report of a sorting: one page, without scripts or links.

#include "dspk/SpikeOutput.h"

#include "lib/spikes/ParameterText.h"
#include "lib/spikes/Support.h"
#include "lib/spikes/output/Phy.h"
#include "lib/spikes/output/Quoting.h"
#include "lib/spikes/output/ReportFigures.h"
#include "lib/spikes/stages/Blanker.h"
#include "lib/spikes/stages/Correlogram.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace dspk::spikes {

using namespace detail;

namespace {

/// A unit's spikes that go into its correlograms. More make them smoother, and
/// the report slower.
constexpr size_t kMaxTrainSpikes = 20000;
// More of these show more, and make the page larger: a unit by 4 kB.
constexpr int64_t kMaxUnits = 1000;
constexpr size_t kMaxPairs = 8, kMaxBlanks = 1000;
/// Pairs that are less alike than this are no candidates for a merge.
constexpr float kLeastSimilarity = 0.5;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<style>
body { font: 14px/1.4 sans-serif; color: #202020; background: white; max-width: 1160px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 22px; margin-bottom: 0 }
h2 { font-size: 17px; margin: 1.5em 0 0.3em; border-bottom: 1px solid #d0d0d0 }
h1, .path { overflow-wrap: anywhere; white-space: pre-wrap }
p { margin: 0.4em 0 }
.note, .path, figcaption { color: #585858 }
svg { max-width: 100%; height: auto }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(270px, 1fr)); gap: 10px }
figure { margin: 0; padding: 6px 8px; border: 1px solid #e0e0e0; border-radius: 4px; content-visibility: auto; contain-intrinsic-height: auto 126px }
figcaption { font-size: 12px }
figcaption b { color: #202020 }
.good { color: #187030; font-weight: bold }
.lags polyline { fill: #b8c0c8 }
td { padding: 1px 12px 1px 0 }
.times td:nth-child(2) { text-align: right }
.bar { height: 10px; background: #1f5fbf }
.settings { columns: 260px; padding: 0; list-style: none }
</style>
)";

/// With commas between the thousands.
std::string grouped(int64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

std::string counted(int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

class Report {
public:
  Report(Stream &stream, const Sorting &sorting)
      : stream(stream), sorting(sorting), counts(sorting.unitCount()),
        trains(sorting.unitCount()) {
    for (size_t spike = 0; spike < sorting.units.size(); ++spike)
      if (int32_t unit = sorting.units[spike];
          std::cmp_less(counts[unit]++, kMaxTrainSpikes))
        trains[unit].push_back(sorting.samples[spike]);
  }

  std::string write() && {
    page = kHead;
    addSummary();
    addBlanks();
    addDrift();
    add("<h2>Spike positions</h2>\n{}", drawPositions(sorting));
    addUnits();
    addPairs();
    addParameters();
    addTimes();
    return std::move(page) + "</html>\n";
  }

private:
  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args &&...args) {
    page += fmt::format(format, std::forward<Args>(args)...);
  }

  void addSummary() {
    const io::RecordingInfo &recording = sorting.recording;
    std::filesystem::path file;
    if (!recording.files.empty())
      file = recording.files.front();
    // Its files have the same names in every recording.
    if (recording.format == "openephys")
      file = file.parent_path();
    add("<title>Spikes{0}</title>\n<h1>Spikes{0}</h1>\n"
        "<p class=\"path\">{1}</p>\n",
        file.empty() ? "" : " of " + toHtml(file.filename().native()),
        toHtml(file.native()));
    add("<p><b>{}</b>, {} of them good, with {}. Sorted from {} of {} over "
        "{:.1f} s, at {:g} Hz.</p>\n",
        counted(sorting.unitCount(), "unit"),
        grouped(std::ranges::count(sorting.good, 1)),
        counted(std::ssize(sorting.samples), "spike"), sorting.channels.count(),
        counted(recording.channels, "channel"), seconds, rate);
  }

  void addBlanks() {
    if (!sorting.blanks.empty())
      add("<h2>Blanks</h2>\n<p>{}.</p>\n<p class=\"note\">Firing rates leave "
          "out the time in which all channels are blank.</p>\n",
          describeBlanks(sorting.blanks, sorting.channels.count(), rate,
                         kMaxBlanks));
  }

  void addDrift() {
    add("<h2>Drift</h2>\n{}",
        sorting.drift.depths.empty() || sorting.drift.shifts.empty()
            ? "<p class=\"note\">Drift was not corrected.</p>\n"
            : drawDrift(sorting));
  }

  void addUnits() {
    std::vector shown = orderBy(sorting.unitCount(),
                                [&](int64_t unit) { return -counts[unit]; });
    shown.resize(std::min(sorting.unitCount(), kMaxUnits));
    std::ranges::sort(shown);

    add("<h2>Templates and correlograms</h2>\n<p class=\"note\">Left: the "
        "whitened template over {:.1f} ms, on its {} strongest channels. "
        "Right: the autocorrelogram over ±{} ms, of up to {} spikes. "
        "Contamination is the rate at its centre against that far from it, "
        "and so may pass 100%.",
        1000 * sorting.parameters.nt / rate,
        std::min(kShownChannels, sorting.listed), kShownLags,
        grouped(kMaxTrainSpikes));
    if (sorting.unitCount() > kMaxUnits)
      add(" Only the {} units with the most spikes are drawn.",
          grouped(kMaxUnits));
    add("</p>\n<div class=\"cards\">\n");
    for (int64_t unit : shown) {
      int32_t channel = sorting.featureChannels[unit * sorting.listed];
      add("<figure id=\"unit-{0}\"><figcaption><b>Unit {0}</b> {1}, "
          "contamination {2:.0f}%<br>channel {3}, {4}, {5:.3g} "
          "Hz</figcaption>\n"
          "{6}{7}</figure>\n",
          unit, sorting.good[unit] ? "<span class=\"good\">good</span>" : "mua",
          sorting.contamination[unit], sorting.channels.columns[channel],
          counted(counts[unit], "spike"), counts[unit] / sortedSeconds,
          drawTemplate(sorting, unit), drawLags(unit, unit));
    }
    add("</div>\n");
  }

  void addPairs() {
    std::vector<std::tuple<float, int64_t, int64_t>> pairs;
    int64_t units = sorting.unitCount();
    for (int64_t first = 0; first < units; ++first)
      for (int64_t second = first + 1; second < units; ++second)
        if (float similarity = sorting.similarity[first * units + second];
            similarity >= kLeastSimilarity)
          pairs.emplace_back(similarity, first, second);
    if (pairs.empty())
      return;
    std::ranges::sort(pairs, std::greater());
    pairs.resize(std::min(pairs.size(), kMaxPairs));

    add("<h2>The most alike pairs</h2>\n<p class=\"note\">Their "
        "cross-correlograms over ±{} ms. A gap in the middle suggests one "
        "neuron.</p>\n<div class=\"cards\">\n",
        kShownLags);
    for (auto [similarity, first, second] : pairs)
      add("<figure><figcaption><b>Units {} and {}</b><br>similarity {:.2f}"
          "</figcaption>\n{}</figure>\n",
          first, second, similarity, drawLags(first, second));
    add("</div>\n");
  }

  void addParameters() {
    add("<h2>Parameters</h2>\n<p class=\"note\">Those in bold differ from the "
        "defaults.</p>\n<ul class=\"settings\">\n");
    for (const ParameterField &field : parameterFields()) {
      std::string value = formatField(sorting.parameters, field);
      std::string text = fmt::format("{}: {}", field.name,
                                     value.empty() ? "automatic" : value);
      add("<li>{}</li>\n",
          value == formatField({}, field) ? text : "<b>" + text + "</b>");
    }
    add("</ul>\n");
  }

  /// Last, as the only part in which two runs differ.
  void addTimes() {
    constexpr double kFullBarPixels = 600;
    double total = 0;
    for (const StageTime &time : sorting.times)
      total += time.seconds;
    add("<h2>Time by stage</h2>\n<table class=\"times\">\n");
    for (const StageTime &time : sorting.times)
      add("<tr><td>{}{}</td><td>{:.2f} s</td><td><div class=\"bar\" "
          "style=\"width: {:.0f}px\"></div></td></tr>\n",
          toHtml(time.stage), time.resumed ? " (from an earlier run)" : "",
          time.seconds, total > 0 ? kFullBarPixels * time.seconds / total : 0);
    add("<tr><td><b>in all, on {}</b></td><td><b>{:.2f} s</b></td></tr>\n"
        "</table>\n",
        toHtml(stream.device().name()), total);
  }

  std::string drawLags(int64_t first, int64_t second) {
    std::vector pairs = counter.count(trains[first], trains[second]);
    // There, each spike meets itself.
    if (first == second)
      pairs[pairs.size() / 2] = 0;
    return fmt::format("<span class=\"lags\">{}</span>",
                       drawCorrelogram(pairs));
  }

  Stream &stream;
  const Sorting &sorting;
  double rate = *sorting.recording.rate;
  double seconds = sorting.recording.samples / rate;
  double sortedSeconds =
      seconds - countBlanked(sorting.blanks, sorting.channels.count()) / rate;
  PairCounter counter{stream, rate};
  /// For each unit.
  std::vector<int64_t> counts;
  std::vector<std::vector<int64_t>> trains;
  std::string page;
};

} // namespace

std::string htmlReport(Stream &stream, const Sorting &sorting) {
  checkTables(sorting);
  return Report(stream, sorting).write();
}

} // namespace dspk::spikes
