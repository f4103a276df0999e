// The stages that mix the channels of each sample.

#include "lib/pipeline/Step.h"

#include "dspk/Matmul.h"
#include "lib/signal/Groups.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::pipeline::detail {

using dspk::detail::reject;

/// Labels for the columns of complex channels, which keep their parts apart.
static std::vector<int64_t> groupsOfParts(std::vector<int64_t> groups,
                                          int64_t channels) {
  groups.resize(channels);
  std::vector<int64_t> labels;
  for (int64_t group : groups) {
    int64_t first = std::ranges::find(groups, group) - groups.begin();
    labels.insert(labels.end(), {2 * first, 2 * first + 1});
  }
  return labels;
}

Step stepFor(const Reference &stage, io::RecordingInfo &info) {
  if (isComplex(info.type) &&
      stage.statistic != signal::ReferenceStatistic::Average)
    reject(
        "complex samples have no order, and so no median; use the 'average'");
  if (stage.byShank && !stage.groups.empty())
    reject("give 'groups' or 'by_shank', but not both");
  if (stage.byShank && info.shanks.empty())
    reject("its input does not give shanks; give a 'probe' file");
  std::vector<int64_t> groups = stage.byShank ? info.shanks : stage.groups;
  if (!groups.empty() && std::ssize(groups) != info.channels)
    reject("it has {} labels of groups for {} channels", groups.size(),
           info.channels);
  if (info.channels == 1)
    reject("one channel less its own reference is zero");
  if (std::optional<size_t> lone = signal::detail::findLoneChannel(groups))
    reject("channel {} of its input is alone in its {}, and one channel less "
           "its own reference is zero; leave it out, or give other 'groups'",
           *lone, stage.byShank ? "shank" : "group");
  if (isComplex(info.type))
    groups = groupsOfParts(groups, info.channels);
  return {[statistic = stage.statistic, groups](const Context &context) {
    auto referencer = std::make_shared<signal::Referencer>(
        context.stream,
        signal::ReferenceOptions{.statistic = statistic, .groups = groups});
    return mapBlocks([referencer, &stream = context.stream](const Block &x) {
      Block y = Block::like(stream, x, x.samples());
      referencer->apply(x, y);
      return y;
    });
  }};
}

std::complex<double> weightOf(const Matrix &stage, size_t output,
                              size_t input) {
  return {stage.weights[output][input],
          stage.imaginary.empty() ? 0 : stage.imaginary[output][input]};
}

static void checkWeights(const Matrix &stage, int64_t inputs) {
  if (stage.weights.empty())
    reject("it needs at least one row of weights");
  if (!stage.imaginary.empty() &&
      stage.imaginary.size() != stage.weights.size())
    reject("it has {} rows of imaginary parts for {} of weights",
           stage.imaginary.size(), stage.weights.size());
  for (const auto *rows : {&stage.weights, &stage.imaginary})
    for (const std::vector<double> &row : *rows) {
      if (std::ssize(row) != inputs)
        reject("a row has {} weights, but its input has {} channels",
               row.size(), inputs);
      requireFinite("weights", row);
    }
}

/// The real matrix with a row for each column of the input, and a column for
/// each of the output.
static std::vector<double> weightsOfColumns(const Matrix &stage,
                                            ElementType from, ElementType to) {
  std::vector<double> table;
  for (size_t input = 0; input < stage.weights[0].size(); ++input)
    for (int64_t part = 0; part < partsOf(from); ++part)
      for (size_t output = 0; output < stage.weights.size(); ++output) {
        std::complex weight = weightOf(stage, output, input);
        table.push_back(part == 0 ? weight.real() : -weight.imag());
        if (isComplex(to))
          table.push_back(part == 0 ? weight.imag() : weight.real());
      }
  return table;
}

Step stepFor(const Matrix &stage, io::RecordingInfo &info) {
  int64_t inputs = info.channels, outputs = std::ssize(stage.weights);
  checkWeights(stage, inputs);
  ElementType from = info.type;
  if (!stage.imaginary.empty())
    info.type = dspk::detail::complexType(from);
  auto table = std::make_shared<std::vector<double>>(
      weightsOfColumns(stage, from, info.type));
  Dims shape = {inputs * partsOf(from), outputs * partsOf(info.type)};

  // A square matrix, as in whitening, is taken to leave channels in place.
  if (outputs != inputs)
    info = {.samples = info.samples,
            .channels = outputs,
            .rate = info.rate,
            .type = info.type,
            .unit = info.unit,
            .files = info.files};
  if (info.unit == "uV")
    info.unit.clear();
  return {[=](const Context &context) {
    return mapBlocks([weights = upload(context, *table, shape), shape,
                      &stream = context.stream](const Block &x) {
      Block y(stream, x.view().type(), x.samples(), shape[1]);
      linalg::matmul(stream, x, *weights, y);
      return y;
    });
  }};
}

} // namespace dspk::pipeline::detail
