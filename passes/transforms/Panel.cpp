#include "passes/transforms/Panel.h"

#include "passes/analysis/Ranges.h"

namespace dspk::compiler {

/// The values of one panel, which bounds a CPU's fast memory.
static constexpr int64_t kMaxPanelElements = 1 << 24;
/// Vectors that a CPU copies for each bounds test. More saves tests, and pads
/// short rows further.
static constexpr int64_t kCopyTile = 4;

/// A GPU pads rows from this length on. Shorter ones would grow too much.
static constexpr int64_t kLongRow = 32;

/// The side that the phase's vector, or else a GPU's neighbouring threads, run
/// along.
std::optional<size_t> Panel::findFastest() const {
  Values fastest;
  phase->walk([&](Operation *op) {
    auto level = op->getAttrOfType<LevelAttr>("level");
    if (level && level.getValue() == Level::Vector)
      fastest.push_back(op->getRegion(0).getArgument(0));
  });
  if (machine.isGpu) {
    // Failing those, a tile's values should be one wide load apart.
    llvm::append_range(
        fastest, llvm::reverse(phase->getRegion(0).getArguments().take_back()));
    for (ParallelOp tile : collectLevel(phase, Level::Registers))
      for (auto [index, count] :
           llvm::zip(tile.getBody()->getArguments(), tile.getIndices()))
        if (count.getOffset() % 4 == 0)
          fastest.push_back(index);
  }
  for (Value index : fastest)
    for (auto [i, side] : llvm::enumerate(sides))
      if (side.coordinate.uses(index))
        return i;
  return std::nullopt;
}

/// Gives each lane a contiguous strip, if no two lanes overlap on the inner
/// side. A lane then walks its strip at a small stride, whatever the block's
/// width.
void Panel::planStrips() {
  Dimension &side = sides[inner];
  for (Value lane : phase.getBody()->getArguments()) {
    int64_t step = side.coordinate.getFactor(Atom(lane));
    IndexExpr within =
        side.coordinate - IndexExpr(Atom(lane)) * step - side.first;
    if (sides.size() > 1 && step > 0 && step % width == 0 &&
        isProvable(within) && isProvable(lessThan(within, step))) {
      stripLane = lane;
      stripLength = side.pitch = step;
    }
  }
}

/// The most that `coordinate` reaches in the lanes of `phase` that have work,
/// if that is below `last`. A fact is not negative, so adding one that cancels
/// a lane gives a bound.
static IndexExpr boundByWork(const IndexExpr &coordinate, IndexExpr last,
                             ParallelOp phase, ArrayRef<IndexExpr> facts) {
  for (Value lane : phase.getBody()->getArguments())
    for (const IndexExpr &fact : facts) {
      int64_t rise = coordinate.getFactor(Atom(lane)),
              fall = -fact.getFactor(Atom(lane));
      if (rise <= 0 || fall <= 0 || rise % fall != 0)
        continue;
      if (std::optional<IndexExpr> bound =
              getBound(coordinate + fact * (rise / fall), Side::Upper, phase))
        last = min(last, *bound);
    }
  return last;
}

FailureOr<Panel> Panel::plan(ParallelOp phase, ArrayRef<IndexExpr> coordinates,
                             ArrayRef<IndexExpr> facts,
                             std::optional<size_t> contiguous, ArrayType source,
                             const Machine &machine) {
  Panel panel(phase, machine);
  int64_t elements = 1;
  for (const IndexExpr &coordinate : coordinates) {
    std::optional<int64_t> first = getConstantBound(coordinate, Side::Lower);
    std::optional<int64_t> last = getConstantBound(coordinate, Side::Upper);
    if (!first || !last || *last < *first)
      return failure();
    int64_t extent = *last - *first + 1;
    if (llvm::MulOverflow(elements, extent, elements) ||
        elements > kMaxPanelElements)
      return failure();
    IndexExpr reach = getBound(coordinate, Side::Upper, phase).value_or(*last);
    // A GPU's idle threads copy at no cost in time, but a CPU copies in turn.
    if (!machine.isGpu)
      reach = boundByWork(coordinate, reach, phase, facts);
    IndexExpr used = reach - *first + 1;
    panel.sides.push_back(
        {coordinate, *first, extent, min(used, extent), extent});
  }
  panel.moved = contiguous;
  if (contiguous) {
    auto side = panel.sides.begin() + static_cast<ptrdiff_t>(*contiguous);
    std::rotate(side, side + 1, panel.sides.end());
  }

  if (machine.isGpu && elements > countLanes(phase) * kMaxCopiesPerThread)
    return failure();

  size_t last = panel.sides.size() - 1;
  panel.inner = panel.findFastest().value_or(last);
  int64_t scalarBytes = source.getElementBytes() / source.getParts();
  int64_t &pitch = panel.sides[panel.inner].pitch;
  if (machine.isGpu) {
    if (contiguous && source.getAlignment() != 0)
      panel.width = std::clamp<int64_t>(
          source.getAlignment() / source.getElementBytes(), 1, 4);
    panel.sides[last].extent =
        llvm::alignTo(panel.sides[last].extent, panel.width);
    panel.sides[last].pitch = panel.sides[last].extent;
    // Rows start on a wide access. A transposing copy writes down a column,
    // which must not stay in one bank.
    if (pitch >= kLongRow)
      pitch = llvm::alignTo(pitch, 4);
    if (panel.inner != last && pitch % 8 == 0)
      pitch += collectLevel(phase, Level::Vector).empty() ? 1 : 4;
    return panel;
  }
  panel.width = machine.vectorBytes / std::max<int64_t>(scalarBytes, 4);
  pitch = llvm::alignTo(
      pitch, panel.width * std::min(kCopyTile, llvm::divideCeilSigned(
                                                   pitch, panel.width)));
  panel.planStrips();
  if (panel.inner != last)
    panel.sides[last].pitch =
        llvm::alignTo(panel.sides[last].pitch, panel.width);
  return panel;
}

/// Puts one value for each side, and the strip's, in the panel's order.
SmallVector<IndexExpr, 2> Panel::arrange(ArrayRef<IndexExpr> positions,
                                         const IndexExpr &strip) const {
  SmallVector<IndexExpr, 2> indices;
  if (stripLane)
    indices.push_back(strip);
  for (auto [i, position] : llvm::enumerate(positions))
    if (i != inner)
      indices.push_back(position);
  indices.push_back(positions[inner]);
  return indices;
}

void Panel::allocate(Type element, bool complex) {
  SmallVector<IndexExpr> pitches;
  for (const Dimension &side : sides)
    pitches.emplace_back(side.pitch);
  SmallVector<int64_t> shape;
  for (const IndexExpr &size :
       arrange(pitches, ceilDiv(sides[inner].extent, stripLength)))
    shape.push_back(size.getOffset());
  auto builder =
      OpBuilder::atBlockBegin(phase->getParentOfType<ParallelOp>().getBody());
  auto scratch =
      ScratchOp::create(builder, phase.getLoc(), element, complex, shape);
  scratch.setExact(true);
  scratch.setShared(true);
  array = scratch;
}

SmallVector<IndexExpr, 2> Panel::getIndices() const {
  SmallVector<IndexExpr> positions;
  for (const Dimension &side : sides)
    positions.push_back(side.coordinate - side.first);
  IndexExpr strip = stripLane ? IndexExpr(Atom(stripLane)) : 0;
  positions[inner] = positions[inner] - strip * stripLength;
  return arrange(positions, strip);
}

/// Whole vectors along the inner side. A transposing copy takes a square of
/// them, which jam turns into shuffles.
Panel::Point Panel::enterOnCpu(OpBuilder &builder, Location loc) const {
  size_t count = sides.size();
  SmallVector<IndexExpr> lanes, tiles(count, 1);
  int64_t vectors = sides[inner].pitch / width;
  if (inner + 1 != count)
    tiles.back() = width;
  else
    tiles[inner] = stripLane ? vectors : std::min(kCopyTile, vectors);
  if (stripLane)
    tiles[inner] = vectors;
  auto getStep = [&](size_t i) { return tiles[i] * (i == inner ? width : 1); };
  for (auto [i, side] : llvm::enumerate(sides))
    lanes.push_back(ceilDiv(side.used, getStep(i)));

  SmallVector<StringRef> names(count, "copy");
  SmallVector<IndexExpr> outer =
      enterParallel(builder, loc, Level::Lanes, names, lanes);
  SmallVector<IndexExpr> reg =
      enterParallel(builder, loc, Level::Registers, names, tiles);
  reg[inner] = reg[inner] * width + enterParallel(builder, loc, Level::Vector,
                                                  names, IndexExpr(width))
                                        .front();

  Point point;
  SmallVector<IndexExpr> positions;
  for (auto [i, side] : llvm::enumerate(sides)) {
    IndexExpr position = outer[i] * getStep(i) + reg[i];
    point.coordinates.push_back(position + side.first);
    point.isUsed.push_back(lessThan(position, side.used));
    positions.push_back(i == inner && stripLane ? reg[i] : position);
  }
  point.place.indices = arrange(positions, outer[inner]);
  return point;
}

/// The block's threads, dealt to the sides from the contiguous one outward.
Panel::Point Panel::enterOnGpu(OpBuilder &builder, Location loc) const {
  int64_t threads = countLanes(phase);
  size_t count = sides.size();
  SmallVector<IndexExpr> lanes(count), tiles(count);
  for (size_t i = count; i-- > 0;) {
    int64_t steps = sides[i].extent / (i + 1 == count ? width : 1);
    int64_t dealt = std::min(steps, threads);
    while (threads % dealt != 0)
      ++dealt;
    threads /= dealt;
    lanes[i] = dealt;
    tiles[i] = ceilDiv(steps, dealt);
  }
  SmallVector<StringRef> names(count, "copy");
  SmallVector<IndexExpr> positions =
      enterParallel(builder, loc, Level::Lanes, names, lanes);
  for (auto [position, reg, step] : llvm::zip(
           positions,
           enterParallel(builder, loc, Level::Registers, names, tiles), lanes))
    position += reg * step;
  positions.back() =
      positions.back() * width +
      enterParallel(builder, loc, Level::Vector, names, IndexExpr(width))
          .front();

  Point point;
  for (auto [side, position] : llvm::zip(sides, positions)) {
    point.coordinates.push_back(position + side.first);
    point.isUsed.push_back(lessThan(position, side.used));
    point.place.conditions.push_back(lessThan(position, side.extent));
  }
  point.place.indices = arrange(positions, 0);
  return point;
}

Panel::Point Panel::enterCopy(OpBuilder &builder, Location loc) const {
  Point point =
      machine.isGpu ? enterOnGpu(builder, loc) : enterOnCpu(builder, loc);
  // Back to the order of the caller's coordinates.
  if (moved)
    std::rotate(point.coordinates.begin() + static_cast<ptrdiff_t>(*moved),
                point.coordinates.end() - 1, point.coordinates.end());
  return point;
}

} // namespace dspk::compiler
