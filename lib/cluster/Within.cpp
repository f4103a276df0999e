// A route's searches within a radius.

#include "dspk/Elementwise.h"
#include "lib/cluster/Route.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"
#include "radius.dspk.h"

namespace dspk::cluster::detail {

using namespace primitives::detail;

/// Blocks are as wide as for lists of this length. Wider ones are less often
/// measured twice, and leave the cache sooner.
static constexpr int64_t kLikeLists = 256;

namespace {

/// Launches the kernels of radius.mlir, which take an empty tree if there is
/// none.
class Launcher {
public:
  Launcher(Stream &stream, const Route &route, const PointSet &references,
           double limit)
      : stream(stream), tree(route.tree()), rows(route.rows()), limit(limit),
        noSpans(stream, ElementType::I32, {0, 2}),
        noBoxes(stream, references.type(),
                {0, references.points().dimensions(), kFanOut}) {}

  /// `terms` has one for each reference, in the order in which they are
  /// searched.
  void launch(const Kernel &kernel, const Block &block, const View &terms,
              std::initializer_list<Argument> others) const {
    std::vector<Argument> arguments = {
        block.queries.tiles,
        block.references.tiles,
        tree ? tree->spans : noSpans,
        tree ? tree->boxes.lows : noBoxes,
        tree ? tree->boxes.highs : noBoxes,
        block.pairs,
        terms.slice(0, block.firstReference,
                    block.firstReference + block.references.count),
        rows.slice(0, block.firstQuery,
                   block.firstQuery + block.queries.count)};
    for (const Argument &other : others)
      arguments.push_back(other);
    arguments.emplace_back("limit", limit);
    kernel.launch(stream, arguments);
  }

private:
  Stream &stream;
  const Tree *tree;
  View rows;
  double limit;
  Array noSpans, noBoxes;
};

} // namespace

/// A tree sorts its queries, so they are all one strip.
void Route::forEachStrip(const std::function<void(const Strip &)> &take) const {
  if (!chosen)
    return forEachBatch(1, [&](int64_t first, const Points &batch) {
      detail::forEachStrip(stream, references, first, batch, kLikeLists, take);
    });
  Array none(stream, references.type(), {0, 0});
  take({0, ordered.count, [&](const auto &takeBlock) {
          forEachBatch(1, [&](int64_t first, const Points &batch) {
            takeBlock({first, 0, batch, chosen->leaves.points(), none});
          });
        }});
}

void Route::foldWithin(const Kernel &kernel, double limit, const View &terms,
                       const View &totals, double enough) const {
  Launcher launcher(stream, *this, references, limit);
  Array sorted =
      chosen
          ? gatherUnchecked(stream, terms,
                            arrays::convert(stream, View(chosen->leaves.names),
                                            ElementType::I64),
                            0)
          : Array();
  Argument most =
      totals.type() == ElementType::I32
          ? Argument("enough",
                     static_cast<int64_t>(std::min<double>(enough, INT32_MAX)))
          : Argument("enough", enough);
  forEachStrip([&](const Strip &strip) {
    strip.forEachBlock([&](const Block &block) {
      launcher.launch(kernel, block, chosen ? sorted.view() : terms,
                      {totals, most});
    });
  });
}

static Array concatenate(Stream &stream, ElementType type,
                         std::vector<Array> pieces) {
  if (pieces.size() == 1)
    return std::move(pieces.front());
  int64_t total = 0;
  for (const View &piece : pieces)
    total += piece.elementCount();
  Array all(stream, type, {total});
  View rest = all;
  for (const View &piece : pieces) {
    stream.copy(piece, rest.slice(0, 0, piece.elementCount()));
    rest = rest.slice(0, piece.elementCount(), rest.elementCount());
  }
  return all;
}

Neighborhoods Route::findWithin(double limit) const {
  Launcher launcher(stream, *this, references, limit);
  int64_t isSelf = &queries == &references;
  Column places = countUp(stream, chosen ? 0 : references.count());
  // A point is within any radius of itself.
  Array ones = filled(stream, references.count(), 1),
        counts = filled(stream, ordered.count, isSelf ? -1 : 0),
        next(stream, ElementType::I64, {ordered.count + 1});
  auto offsetsFor = [&](int64_t begin, int64_t end) {
    return offsetsOf(stream,
                     arrays::convert(stream, counts.view().slice(0, begin, end),
                                     ElementType::I64));
  };

  std::vector<Array> distances, indices;
  forEachStrip([&](const Strip &strip) {
    strip.forEachBlock([&](const Block &block) {
      launcher.launch(kernels::countWithinKernel(), block, ones,
                      {counts, {"enough", INT32_MAX}});
    });
    int64_t end = strip.firstQuery + strip.queries;
    Array offsets = offsetsFor(strip.firstQuery, end);
    stream.copy(offsets, next.view().slice(0, strip.firstQuery, end + 1));
    Dims total = {readLast(stream, offsets)};
    distances.emplace_back(stream, references.type(), total);
    indices.emplace_back(stream, ElementType::I64, total);
    strip.forEachBlock([&](const Block &block) {
      launcher.launch(kernels::listWithinKernel(), block,
                      chosen ? chosen->leaves.names : places,
                      {next,
                       distances.back(),
                       indices.back(),
                       {"skipsOwn", isSelf},
                       {"metric", static_cast<int64_t>(references.metric)}});
    });
  });
  return {concatenate(stream, references.type(), std::move(distances)),
          concatenate(stream, ElementType::I64, std::move(indices)),
          offsetsFor(0, ordered.count)};
}

} // namespace dspk::cluster::detail
