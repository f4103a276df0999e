// The stage that fills gaps.

#include "lib/pipeline/Step.h"

#include "gaps.dspk.h"
#include "lib/support/Transfers.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::pipeline::detail {
namespace {

using dspk::detail::reject;

/// Holds samples back only while a gap is open. To know when that is, it waits
/// for the device once a block.
class BridgeOperator : public Operator {
public:
  BridgeOperator(const Context &context, int64_t limit,
                 std::vector<int64_t> columns, bool paired)
      : stream(context.stream), limit(limit), columns(std::move(columns)),
        paired(paired), firstHeld(context.firstInput),
        nextOutput(context.firstInput) {}

  void push(const Block &block, const Emit &emit) override {
    advance(Block::join(stream, std::array{held.view(), block.view()}),
            /*ends=*/false, emit);
  }

  void finish(const Emit &emit) override { advance(held, /*ends=*/true, emit); }

private:
  void advance(const Block &x, bool ends, const Emit &emit) {
    int64_t channels = std::ssize(columns), count = x.samples();
    Block y = Block::like(stream, x, count);
    Array table = dspk::detail::zeros(stream, ElementType::I32, {2, channels});
    kernels::bridgeGaps(stream, x, y, table, limit, ends, paired);
    std::vector reaches = dspk::detail::download<int32_t>(stream, table);
    auto middle = reaches.begin() + channels;
    auto open = std::max_element(reaches.begin(), middle);
    auto tooLong = std::max_element(middle, reaches.end());
    if (*tooLong > 0)
      reject("channel {} of the input has a gap of more than {} samples at "
             "sample {}; to fill it, raise the bridge's 'limit' "
             "(--bridge-up-to)",
             columns[tooLong - middle], limit, firstHeld + count - *tooLong);
    if (ends && *open == count)
      reject("channel {} of the input has no finite sample to bridge from; "
             "leave it out",
             columns[open - reaches.begin()]);

    // The last sample that is known stays too, for the next line to start from.
    int64_t known = ends ? count : count - *open;
    Block ready = y.slice(nextOutput - firstHeld, known);
    int64_t spent = std::max<int64_t>(known - 1, 0);
    held = y.slice(spent, count);
    firstHeld += spent;
    nextOutput += ready.samples();
    if (ready.samples() > 0)
      emit(ready);
  }

  Stream &stream;
  int64_t limit;
  /// The recording's channel for each.
  std::vector<int64_t> columns;
  bool paired;
  Block held;
  /// Indices in the whole signal.
  int64_t firstHeld;
  int64_t nextOutput;
};

} // namespace

Step stepFor(const Bridge &stage, const std::vector<int64_t> &channels,
             ElementType stored) {
  if (stage.limit < 1 || stage.limit > kMaxWindow)
    reject("its limit is {} samples, but must be from 1 to {}", stage.limit,
           kMaxWindow);
  if (isInteger(stored))
    return {[](const Context &) { return mapBlocks(std::identity()); }};
  return {[=](const Context &context) {
            return std::make_unique<BridgeOperator>(
                context, stage.limit, repeatEach(channels, partsOf(stored)),
                isComplex(stored));
          },
          stage.limit, stage.limit};
}

} // namespace dspk::pipeline::detail
