// The stages that mix the channels of each sample.

#include "lib/pipeline/Step.h"

#include "dspk/Matmul.h"
#include "lib/signal/Groups.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::pipeline::detail {

using dspk::detail::reject;

Step stepFor(const Reference &stage, io::RecordingInfo &info) {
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

Step stepFor(const Matrix &stage, io::RecordingInfo &info) {
  int64_t inputs = info.channels, outputs = std::ssize(stage.weights);
  if (outputs == 0)
    reject("it needs at least one row of weights");
  auto transposed = std::make_shared<std::vector<double>>(inputs * outputs);
  for (int64_t output = 0; output < outputs; ++output) {
    const std::vector<double> &row = stage.weights[output];
    if (std::ssize(row) != inputs)
      reject("a row has {} weights, but its input has {} channels", row.size(),
             inputs);
    requireFinite("weights", row);
    for (int64_t input = 0; input < inputs; ++input)
      (*transposed)[input * outputs + output] = row[input];
  }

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
    return mapBlocks([weights = upload(context, *transposed, {inputs, outputs}),
                      outputs, &stream = context.stream](const Block &x) {
      Block y(stream, x.view().type(), x.samples(), outputs);
      linalg::matmul(stream, x, *weights, y);
      return y;
    });
  }};
}

} // namespace dspk::pipeline::detail
