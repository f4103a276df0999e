#include "lib/commands/Cluster.h"

#include "dspk/Movement.h"
#include "dspk/Silhouette.h"
#include "lib/commands/ClusterMethods.h"
#include "lib/commands/Identifiers.h"
#include "lib/commands/Png.h"
#include "lib/commands/Progress.h"
#include "lib/commands/Scatter.h"
#include "lib/io/Elements.h"
#include "lib/io/OutputFile.h"
#include "lib/io/Support.h"
#include "lib/support/Transfers.h"
#include "runtime/support/Environment.h"
#include "runtime/support/Text.h"

#include <fmt/format.h>

#include <cmath>

namespace dspk::cli {
namespace {

using namespace io::detail;
using dspk::detail::parseNumber;
using dspk::detail::upload;

void checkOptions(const ClusterOptions &options) {
  checkMethod(options);
  if (ElementType type = options.precision.value_or(ElementType::F32);
      type != ElementType::F32 && type != ElementType::F64)
    reject("--precision must be float32 or float64");
  if (std::string extension = extensionOf(options.plot);
      !options.plot.empty() && extension != ".svg" && extension != ".png")
    reject("the plot '{}' must end in .svg or .png", options.plot);
}

void checkNothingIsOverwritten(const ClusterOptions &options,
                               std::vector<std::filesystem::path> taken) {
  for (const std::string &output : {options.output, options.plot}) {
    if (output.empty())
      continue;
    for (const std::filesystem::path &other : taken)
      if (isSameFile(output, other))
        reject("the output '{}' would overwrite '{}'", output, other.string());
    taken.emplace_back(output);
  }
}

std::string nameOf(const io::RecordingInfo &info, int64_t column) {
  return info.names.empty() || info.names[column].empty()
             ? std::to_string(column)
             : fmt::format("{} ('{}')", column, info.names[column]);
}

/// A longer list of columns is cut short in the summary.
constexpr size_t kListedColumns = 32;

/// By their names; or by their places, as --columns takes them.
std::string listColumns(const io::RecordingInfo &info,
                        std::span<const int64_t> columns) {
  auto label = [&](int64_t column) {
    return info.names.empty() || info.names[column].empty()
               ? std::to_string(column)
               : info.names[column];
  };
  if (columns.size() <= kListedColumns)
    return dspk::detail::join(columns, label);
  return fmt::format("{}, ... {} ({} in all)",
                     dspk::detail::join(columns.first(kListedColumns), label),
                     label(columns.back()), columns.size());
}

/// Empty as soon as a value is not whole, which is at once for most columns.
std::vector<double> wholeNumbersOf(const View &table, int64_t column) {
  std::vector<double> numbers;
  visitReals(table, [&](auto values) {
    for (size_t i = column; i < values.size(); i += table.shape()[1]) {
      auto value = static_cast<double>(values[i]);
      if (value != std::trunc(value) && !std::isnan(value))
        return numbers.clear();
      numbers.push_back(value);
    }
  });
  return numbers;
}

/// All but ids, indices and times.
std::vector<int64_t> findFeatures(const io::RecordingInfo &info,
                                  const View &table) {
  // A table's only column is what its user means to cluster.
  if (info.channels == 1)
    return {0};
  std::vector<int64_t> features, ids;
  for (int64_t column : info.signalChannels()) {
    std::vector<double> numbers = wholeNumbersOf(table, column);
    bool isId =
        isIdentifier(info.names.empty() ? "" : info.names[column], numbers);
    (isId ? ids : features).push_back(column);
    if (!isId && mayBeIdentifier(numbers))
      warn(fmt::format("column {} is used, though the rows are sorted by it; "
                       "if it is an id, leave it out with --columns",
                       nameOf(info, column)));
  }
  if (features.empty())
    reject(
        "it has no columns but ids, indices and times; name those to cluster "
        "with --columns");
  for (int64_t column : info.auxiliaryChannels)
    warn(fmt::format("column {} is left out as an index or a time; "
                     "--columns can include it",
                     nameOf(info, column)));
  for (int64_t column : ids)
    warn(fmt::format("column {} is left out as an index or an id; "
                     "--columns can include it",
                     nameOf(info, column)));
  return features;
}

std::vector<int64_t> parseColumns(const io::RecordingInfo &info,
                                  std::string_view text) {
  std::vector<int64_t> columns;
  for (std::string_view word : split(text, ",")) {
    size_t dash = word.find('-');
    std::optional first = parseNumber<int64_t>(word.substr(0, dash)),
                  last = parseNumber<int64_t>(word.substr(dash + 1));
    auto named = std::ranges::find(info.names, word);
    if (first && last && *first <= *last && *last < info.channels)
      for (int64_t column = *first; column <= *last; ++column)
        columns.push_back(column);
    else if (named != info.names.end())
      columns.push_back(named - info.names.begin());
    else
      reject("--columns names '{}', but the columns of numbers are 0 to {}{}{}",
             word, info.channels - 1, info.names.empty() ? "" : ": ",
             fmt::join(info.names, ", "));
  }
  return columns;
}

/// The chosen columns as a host matrix of F32 or F64.
Array takePoints(const io::RecordingInfo &info, const Array &stored,
                 std::span<const int64_t> columns,
                 const ClusterOptions &options) {
  Array points = hostMatrix(
      options.precision.value_or(
          info.type == ElementType::F32 ? info.type : ElementType::F64),
      info.samples, std::ssize(columns));
  std::vector<double> all(info.channels), chosen;
  for (int64_t row = 0; row < info.samples; ++row) {
    convertElements(stored.view().select(0, row), View::of(all));
    chosen.clear();
    for (int64_t column : columns) {
      if (!std::isfinite(all[column]))
        reject("'{}' has {} in row {}, column {}, counting from 0",
               options.input.path, all[column], row, nameOf(info, column));
      chosen.push_back(all[column]);
    }
    io::detail::convertWithinRange(View::of(chosen),
                                   points.view().select(0, row));
  }
  return points;
}

/// A component of a mixture may be no point's label.
int64_t countClusters(std::span<const int32_t> labels) {
  std::vector<bool> isUsed(std::ranges::max(labels) + 1);
  for (int32_t label : labels)
    if (label >= 0)
      isUsed[label] = true;
  return std::ranges::count(isUsed, true);
}

/// Noise is left out, since it is no cluster.
std::string describeSilhouette(Stream &stream, const View &points,
                               std::span<const int32_t> labels,
                               const dspk::Progress &progress) {
  std::vector<int64_t> rows;
  std::vector<int32_t> kept;
  for (int64_t row = 0; row < std::ssize(labels); ++row)
    if (labels[row] >= 0) {
      rows.push_back(row);
      kept.push_back(labels[row]);
    }
  if (int64_t found = countClusters(labels);
      found < 2 || found == std::ssize(kept))
    return "no silhouette, which needs two clusters, and one with two points";
  double score = cluster::silhouetteScore(
      stream, primitives::gather(stream, points, upload(stream, rows)),
      upload(stream, kept), progress);
  return fmt::format("silhouette {:.4f}{}", score,
                     kept.size() < labels.size() ? " without the noise" : "");
}

struct Result {
  std::vector<int32_t> labels;
  std::string summary;
};

Result findClusters(Stream &stream, const View &points,
                    const ClusterOptions &options) {
  Progress display(options.quiet);
  auto progress = [&](std::string_view stage, int64_t done, int64_t total) {
    display.enter(stage);
    display.update(done, total);
  };
  std::vector labels = runMethod(stream, points, options, progress);
  int64_t found = countClusters(labels);
  std::string summary = fmt::format("{} cluster{} of {} points", found,
                                    found == 1 ? "" : "s", labels.size());
  if (int64_t noise = std::ranges::count(labels, -1))
    summary += fmt::format(", {} of them noise", noise);
  if (options.silhouette)
    summary += "; " + describeSilhouette(stream, points, labels, progress);
  // A signal may have come since the last report.
  progress("", 0, 1);
  if (options.clusters && found < *options.clusters)
    warn(fmt::format("found only {} of the {} clusters: points repeat, or "
                     "centres lost all their members",
                     found, *options.clusters));
  return {std::move(labels), std::move(summary)};
}

std::string toLines(std::span<const int32_t> labels) {
  return fmt::format("{}\n", fmt::join(labels, "\n"));
}

} // namespace

void clusterFile(const ClusterOptions &options) {
  checkOptions(options);
  auto input = io::open(options.input.path, options.input.open);
  checkNothingIsOverwritten(options, input->info().files);
  // A path that cannot be written is to fail before the work.
  std::optional<OutputFile> labelFile, plotFile;
  if (!options.output.empty())
    labelFile.emplace(options.output);
  if (!options.plot.empty())
    plotFile.emplace(options.plot);

  const io::RecordingInfo &info = input->info();
  if (isComplex(info.type))
    reject("'{}' holds complex numbers", options.input.path);
  Stream stream(Device::open(options.device));
  std::vector<int64_t> columns;
  Array points = [&] {
    Array stored = input->read(0, info.samples);
    columns = options.columns.empty() ? findFeatures(info, stored)
                                      : parseColumns(info, options.columns);
    return Array::copyOf(stream, takePoints(info, stored, columns, options));
  }();
  auto [labels, summary] = findClusters(stream, points, options);

  if (plotFile) {
    drawing::Drawing drawing = drawClusters(stream, points, labels, summary);
    plotFile->write(extensionOf(options.plot) == ".svg" ? toSvg(drawing)
                                                        : toPng(drawing));
    plotFile->close();
  }
  if (labelFile && extensionOf(options.output) == ".npy")
    writeNpy(*labelFile, View::of(labels));
  else if (labelFile)
    labelFile->write(toLines(labels));
  else if (std::fputs(toLines(labels).c_str(), stdout) < 0 ||
           std::fflush(stdout) != 0)
    fail(ErrorCode::Io, "cannot write the labels to standard output");
  for (std::optional<OutputFile> *file : {&labelFile, &plotFile})
    if (*file)
      (*file)->commit();
  if (!options.quiet ||
      (options.columns.empty() && std::ssize(columns) < info.channels))
    fmt::print(stderr, "columns used: {}\n", listColumns(info, columns));
  if (!options.quiet || options.silhouette)
    fmt::print(stderr, "{}\n", summary);
}

} // namespace dspk::cli
