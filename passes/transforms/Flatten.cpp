#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"
#include "passes/matrix/Reference.h"
#include "passes/transforms/Fold.h"
#include "passes/transforms/IndexArithmetic.h"
#include "passes/transforms/NarrowEdges.h"
#include "passes/transforms/Windows.h"

#include <numeric>

namespace dspk::compiler {

/// Every scratch array starts on a multiple of this many bytes.
static constexpr int64_t kScratchAlignment = 16;
/// The lanes that accumulate floats in a CPU's kernel, beyond which they do so
/// in loops. A few run faster written out, but each takes milliseconds to
/// compile.
static constexpr int64_t kMaxAccumulatingLanes = 64;
/// No element has this offset, though a negative stride gives negative ones.
static constexpr int64_t kLaneOff = -IndexExpr::kSaturated;

static bool isSplat(Value vector) {
  SplatElementsAttr constant;
  return vector.getDefiningOp<vector::BroadcastOp>() ||
         matchPattern(vector, m_Constant(&constant));
}

namespace {
/// Lowers one load or store. Loads give, and stores take, one value for each
/// part of an element.
class AccessLowering {
public:
  /// With `isCompact`, a vector's lanes accumulate floats in a loop.
  AccessLowering(Operation *op, const Machine &machine, bool isCompact);
  Values run() {
    return lower(getFormulas(op), width, getPlainOperands(op).drop_front());
  }

private:
  /// An element's offset. The axes whose strides only a launch knows stay
  /// apart.
  struct Offset {
    IndexExpr known;
    SmallVector<std::pair<IndexExpr, int64_t>, 2> strided;
  };

  Offset getOffset(ArrayRef<IndexExpr> indices) const;
  Value computeOffset(const Offset &offset, int64_t lanes);
  int64_t getAlignment(const Offset &offset) const;
  SmallVector<Type> getResultTypes(int64_t lanes) const;

  Values lower(Formulas formulas, int64_t lanes, const Values &stored);
  Values lowerVector(const Formulas &formulas, const Values &stored);
  Values lowerBackward(const Formulas &formulas, const Values &stored);
  Values transferAlternate(const Formulas &formulas, int64_t step,
                           const Values &stored);
  std::string whyApart(const Offset &offset) const;
  void remark(const Twine &how, const Twine &why) const;
  Values transfer(const Offset &offset, int64_t lanes, Value mask,
                  const Values &stored);
  bool accumulatesFloats() const {
    return isa<AccumulateOp>(op) && isa<FloatType>(type.getElement());
  }
  void accumulate(const Offset &offset, Value term);
  bool isUnpredictable(const Formulas &formulas) const;
  Values gatherOrScatter(const Formulas &formulas, const Values &stored);
  Values getZeros(int64_t lanes);
  Value testAnyLane(Value mask);
  Values readForAllLanes(const Formulas &formulas);
  Values laneByLane(const Formulas &formulas, const Values &stored);
  void accumulateInLoop(const Formulas &formulas, const Values &terms);
  Values accumulateLanes(const Formulas &formulas, const Values &terms);
  Value interleave(const Values &parts);
  Values deinterleave(Value whole, int64_t lanes);

  Operation *op;
  const Machine &machine;
  bool isCompact;
  OpBuilder builder;
  Location loc;
  IndexArithmetic arithmetic;
  Value array;
  ArrayType type;
  bool isLoad;
  int64_t width;
};
} // namespace

AccessLowering::AccessLowering(Operation *op, const Machine &machine,
                               bool isCompact)
    : op(op), machine(machine), isCompact(isCompact), builder(op),
      loc(op->getLoc()), arithmetic(builder, loc), array(getAccessedArray(op)),
      type(getArrayType(array)), isLoad(isa<LoadOp>(op)),
      width(getAccessWidth(op)) {}

AccessLowering::Offset
AccessLowering::getOffset(ArrayRef<IndexExpr> indices) const {
  Offset offset;
  if (array.getDefiningOp<ScratchOp>())
    return {linearize(indices, getShape(array)), {}};
  for (auto [axis, index] : llvm::enumerate(indices)) {
    if (std::cmp_equal(axis, type.getUnitAxis()))
      offset.known = index;
    else if (index != 0)
      offset.strided.emplace_back(index, axis);
  }
  return offset;
}

Value AccessLowering::computeOffset(const Offset &offset, int64_t lanes) {
  IndexExpr sum = offset.known;
  for (const auto &[index, axis] : offset.strided) {
    int64_t termWidth = variesByLane(index) ? lanes : 0;
    Value stride = broadcast(
        builder,
        StrideOp::create(builder, loc, builder.getIndexType(), array, axis),
        termWidth);
    sum += Atom(arith::MulIOp::create(
        builder, loc, arithmetic.compute(index, termWidth), stride));
  }
  return arithmetic.compute(sum, lanes);
}

int64_t AccessLowering::getAlignment(const Offset &offset) const {
  int64_t element = type.getElementBytes();
  int64_t base =
      isa<BlockArgument>(array) ? type.getAlignment() : kScratchAlignment;
  if (base == 0)
    return machine.isGpu ? element : element / type.getParts();
  return std::gcd(base, offset.known.getDivisor() * element);
}

SmallVector<Type> AccessLowering::getResultTypes(int64_t lanes) const {
  return SmallVector<Type>(isLoad ? type.getParts() : 0,
                           withWidth(type.getSignlessElement(), lanes));
}

Value AccessLowering::interleave(const Values &parts) {
  if (parts.size() == 1)
    return parts.front();
  int64_t lanes = getWidth(parts.front().getType());
  if (lanes == 0)
    return vector::FromElementsOp::create(
        builder, loc, withWidth(parts[0].getType(), 2), parts);
  SmallVector<int64_t> order;
  for (int64_t lane = 0; lane < lanes; ++lane)
    order.append({lane, lanes + lane});
  return vector::ShuffleOp::create(builder, loc, parts[0], parts[1], order);
}

Values AccessLowering::deinterleave(Value whole, int64_t lanes) {
  if (!type.getComplex())
    return {whole};
  Values parts;
  for (int64_t part : {0, 1}) {
    SmallVector<int64_t> order;
    for (int64_t lane = 0; lane < lanes; ++lane)
      order.push_back(2 * lane + part);
    parts.push_back(
        lanes == 0
            ? Value(vector::ExtractOp::create(builder, loc, whole, part))
            : vector::ShuffleOp::create(builder, loc, whole, whole, order));
  }
  return parts;
}

/// Earlier passes have left each float to one thread.
void AccessLowering::accumulate(const Offset &offset, Value term) {
  StringRef fold = cast<AccumulateOp>(op).getFold();
  auto scratch = array.getDefiningOp<ScratchOp>();
  Value start = computeOffset(offset, 0);
  if (!accumulatesFloats() &&
      (!scratch || (machine.isGpu && scratch.getShared()))) {
    AtomicOp::create(builder, loc, fold, term, array, start);
    return;
  }
  int64_t alignment =
      std::min<int64_t>(getAlignment(offset), type.getElementBytes());
  Value held = ReadOp::create(builder, loc, term.getType(), array, start,
                              Value(), alignment);
  WriteOp::create(builder, loc,
                  Fold(op, fold).apply(builder, loc, held, term).front(), array,
                  start, Value(), alignment);
}

/// Whether data decides a store, so that a CPU had better not branch on it.
bool AccessLowering::isUnpredictable(const Formulas &formulas) const {
  return !machine.isGpu && isa<StoreOp>(op) && !type.getComplex() &&
         formulas.contains([](const Atom &leaf) {
           return leaf.getValue() &&
                  getElementTypeOrSelf(leaf.getValue()).isInteger(1);
         });
}

/// Reads or writes consecutive elements.
Values AccessLowering::transfer(const Offset &offset, int64_t lanes, Value mask,
                                const Values &stored) {
  if (isa<AccumulateOp>(op)) {
    accumulate(offset, interleave(stored));
    return {};
  }
  Value start = computeOffset(offset, 0);
  if (mask)
    mask = interleave(Values(type.getParts(), mask));
  if (!isLoad) {
    WriteOp::create(builder, loc, interleave(stored), array, start, mask,
                    getAlignment(offset));
    return {};
  }
  int64_t scalars = type.getComplex() ? 2 * std::max<int64_t>(lanes, 1) : lanes;
  return deinterleave(
      ReadOp::create(builder, loc,
                     withWidth(type.getSignlessElement(), scalars), array,
                     start, mask, getAlignment(offset), isLive(op)),
      lanes);
}

Values AccessLowering::gatherOrScatter(const Formulas &formulas,
                                       const Values &stored) {
  IndexExpr first = Atom(computeOffset(getOffset(formulas.indices), width));
  Value mask = formulas.conditions.empty()
                   ? Value()
                   : arithmetic.test(formulas.conditions, width);
  int64_t bytes = type.getElementBytes() / type.getParts();
  Values results;
  for (int64_t part = 0; part < type.getParts(); ++part) {
    Value offsets = arithmetic.compute(first * type.getParts() + part, width);
    if (isLoad)
      results.push_back(ReadOp::create(builder, loc,
                                       getResultTypes(width).front(), array,
                                       offsets, mask, bytes));
    else
      WriteOp::create(builder, loc, stored[part], array, offsets, mask, bytes);
  }
  return results;
}

Values AccessLowering::laneByLane(const Formulas &formulas,
                                  const Values &stored) {
  SmallVector<Values, 2> parts(getResultTypes(0).size());
  for (int64_t lane = 0; lane < width; ++lane) {
    Values scalars = llvm::map_to_vector(stored, [&](Value value) {
      return builder.createOrFold<vector::ExtractOp>(loc, value, lane);
    });
    Formulas one =
        formulas.map([&](auto &expr) { return arithmetic.atLane(expr, lane); });
    for (auto [part, value] : llvm::zip(parts, lower(one, 0, scalars)))
      part.push_back(value);
  }
  return llvm::map_to_vector(parts, [&](const Values &lanes) -> Value {
    return vector::FromElementsOp::create(builder, loc,
                                          getResultTypes(width).front(), lanes);
  });
}

/// The lanes' offsets and terms wait in scratch, where a mark stands for
/// the offset of one that is off.
void AccessLowering::accumulateInLoop(const Formulas &formulas,
                                      const Values &terms) {
  auto park = [&](Value vector) -> Value {
    auto scratch = ScratchOp::create(builder, loc, getElementTypeOrSelf(vector),
                                     false, getWidth(vector.getType()));
    WriteOp::create(builder, loc, vector, scratch, arithmetic.compute(0),
                    Value(), kScratchAlignment);
    return scratch;
  };
  auto fetch = [&](Value scratch, const IndexExpr &at, int64_t lanes) -> Value {
    ArrayType held = getArrayType(scratch);
    return ReadOp::create(builder, loc, withWidth(held.getElement(), lanes),
                          scratch, arithmetic.compute(at), Value(),
                          held.getElementBytes());
  };
  Value offsets = park(arith::IndexCastOp::create(
      builder, loc, withWidth(builder.getI64Type(), width),
      arith::SelectOp::create(builder, loc,
                              arithmetic.test(formulas.conditions, width),
                              computeOffset(getOffset(formulas.indices), width),
                              arithmetic.compute(kLaneOff, width))));
  Value parked = park(interleave(terms));
  createLoop(
      builder, loc, "lane", width, {}, [&](const IndexExpr &lane, ValueRange) {
        Value offset = arith::IndexCastOp::create(
            builder, loc, builder.getIndexType(), fetch(offsets, lane, 0));
        Value isOn =
            arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ne,
                                  offset, arithmetic.compute(kLaneOff));
        return createIf(builder, loc, isOn, {}, [&] {
          accumulate({Atom(offset), {}}, fetch(parked, lane * type.getParts(),
                                               type.getComplex() ? 2 : 0));
          return Values();
        });
      });
}

/// Some lane's conditions hold.
Values AccessLowering::accumulateLanes(const Formulas &formulas,
                                       const Values &terms) {
  if (isAlarm(op) && isSplat(terms.front()))
    return transfer(
        getOffset(formulas.indices), 0, {},
        {vector::ExtractOp::create(builder, loc, terms.front(), 0)});
  if (!machine.isGpu && llvm::none_of(formulas.indices, variesByLane)) {
    // All go to one element, which then takes their fold.
    Fold fold(op, cast<AccumulateOp>(op).getFold());
    Values taken = createSelects(
        builder, loc, arithmetic.test(formulas.conditions, width), terms,
        fold.getIdentity(builder, loc, ValueRange(terms).getTypes()));
    return transfer(getOffset(formulas.indices), 0, {},
                    fold.reduceLanes(builder, loc, taken));
  }
  remark("taken lane by lane", "lanes may accumulate into one element");
  if (!isCompact || !accumulatesFloats())
    return laneByLane(formulas, terms);
  accumulateInLoop(formulas, terms);
  return {};
}

/// Why the lanes' elements are not consecutive.
std::string AccessLowering::whyApart(const Offset &offset) const {
  if (offset.known.contains(isVector) ||
      llvm::any_of(offset.strided,
                   [&](auto &term) { return term.first.contains(isVector); }))
    return "its index is loaded or chosen for each lane";
  for (const auto &[index, axis] : offset.strided)
    if (variesByLane(index))
      return llvm::formatv(
          "the vector runs along its axis {0}, whose stride is "
          "not known to be 1",
          axis);
  int64_t step = offset.known.getFactor(Atom::lane());
  if (variesByLane(offset.known - IndexExpr(Atom::lane()) * step))
    return "its index is not linear in the vector's axis (if by 'edge clamp', "
           "then only in the few tiles at an edge)";
  if (step == 0)
    return "all lanes have one element, under conditions that differ";
  return llvm::formatv("it steps by {0} from lane to lane", step);
}

void AccessLowering::remark(const Twine &how, const Twine &why) const {
  StringRef name = getName(array);
  op->emitRemark("not contiguous: ")
      << (name.empty() ? "scratch" : "%" + name.str()) << " is " << how
      << ", since " << why;
}

Values AccessLowering::getZeros(int64_t lanes) {
  return llvm::map_to_vector(getResultTypes(lanes), [&](Type result) {
    return createConstant(builder, loc, result, 0);
  });
}

Value AccessLowering::testAnyLane(Value mask) {
  // A GPU would pack the lanes' flags into a word first.
  if (machine.isGpu) {
    Value any = createInteger(builder, loc, builder.getI1Type(), 0);
    for (Value lane : toScalars(builder, mask))
      any = builder.createOrFold<arith::OrIOp>(loc, any, lane);
    return any;
  }
  return builder.createOrFold<vector::ReductionOp>(
      loc, vector::CombiningKind::OR, mask);
}

/// Reads the one element that all lanes want, for those whose conditions hold.
Values AccessLowering::readForAllLanes(const Formulas &formulas) {
  Value mask = arithmetic.test(formulas.conditions, width);
  Values scalars = createIf(builder, loc, testAnyLane(mask), getZeros(0), [&] {
    return transfer(getOffset(formulas.indices), 0, {}, {});
  });
  Values results = getZeros(width);
  for (auto [result, scalar] : llvm::zip(results, scalars))
    result = arith::SelectOp::create(builder, loc, mask,
                                     broadcast(builder, scalar, width), result);
  return results;
}

/// Turns the lanes around, so that they run forward through memory.
Values AccessLowering::lowerBackward(const Formulas &formulas,
                                     const Values &stored) {
  auto order = llvm::to_vector(llvm::reverse(llvm::seq(width)));
  auto reverse = [&](const Values &values) {
    return llvm::map_to_vector(values, [&](Value value) -> Value {
      return vector::ShuffleOp::create(builder, loc, value, value, order);
    });
  };
  Formulas forward = formulas.map([&](const IndexExpr &expr) {
    return expr.replace(Atom::lane(), width - 1 - IndexExpr(Atom::lane()));
  });
  return reverse(lowerVector(forward, reverse(stored)));
}

/// Every other element: the run that holds them under a mask, and a shuffle.
Values AccessLowering::transferAlternate(const Formulas &formulas, int64_t step,
                                         const Values &stored) {
  int64_t span = 2 * width, lowest = std::min<int64_t>(step * (width - 1), 0);
  // Each lane's place in the run, and each place's lane, or `width` for none.
  SmallVector<int64_t> places, lanes(span, width);
  for (int64_t lane = 0; lane < width; ++lane) {
    places.push_back(lane * step - lowest);
    lanes[places.back()] = lane;
  }
  auto shuffle = [&](const Values &values, ArrayRef<int64_t> order) {
    return llvm::map_to_vector(values, [&](Value value) -> Value {
      Value zeros = createConstant(builder, loc, value.getType(), 0);
      return vector::ShuffleOp::create(builder, loc, value, zeros, order);
    });
  };
  Value mask =
      shuffle({arithmetic.test(formulas.conditions, width)}, lanes).front();
  Offset offset = getOffset(formulas.indices);
  offset.known = offset.known.replace(Atom::lane(), 0) + lowest;
  return shuffle(transfer(offset, span, mask, shuffle(stored, lanes)), places);
}

/// Every condition left differs between the lanes.
Values AccessLowering::lowerVector(const Formulas &formulas,
                                   const Values &stored) {
  if (isa<AccumulateOp>(op)) {
    auto exactly = [&] {
      Value any = testAnyLane(arithmetic.test(formulas.conditions, width));
      return createIf(builder, loc, any, {},
                      [&] { return accumulateLanes(formulas, stored); });
    };
    if (!isAlarm(op) || formulas.conditions.empty() ||
        formulas.contains(isVector))
      return exactly();
    // Scalars tell that it is not raised.
    return createIf(builder, loc,
                    arithmetic.testLanes(IndexArithmetic::Lanes::Some,
                                         formulas.conditions, width),
                    {}, exactly);
  }
  if (isLive(op))
    return laneByLane(formulas, stored);
  if (isLoad && !machine.isGpu && llvm::none_of(formulas.indices, variesByLane))
    return readForAllLanes(formulas);
  Offset offset = getOffset(formulas.indices);
  int64_t step = offset.known.getFactor(Atom::lane());
  offset.known = offset.known - IndexExpr(Atom::lane()) * step;
  bool isLinear = !variesByLane(offset.known) &&
                  llvm::none_of(offset.strided,
                                [](auto &s) { return variesByLane(s.first); });
  if (isLinear && !machine.isGpu && step == -1 && !formulas.contains(isVector))
    return lowerBackward(formulas, stored);
  if (isLinear && alternatesCheaply(machine, type, step, isLoad))
    return transferAlternate(formulas, step, stored);
  if (!isLinear || step != 1) {
    remark(isLoad ? "gathered" : "scattered",
           whyApart(getOffset(formulas.indices)));
    return machine.isGpu || (isUnpredictable(formulas) && !machine.hasScatter)
               ? laneByLane(formulas, stored)
               : gatherOrScatter(formulas, stored);
  }
  if (int64_t bytes = width * type.getElementBytes();
      machine.isGpu && getAlignment(offset) < bytes) {
    remark("taken lane by lane",
           "it is not known to be aligned to " + Twine(bytes) + " bytes");
    return laneByLane(formulas, stored);
  }

  auto whole = [&] { return transfer(offset, width, {}, stored); };
  if (formulas.conditions.empty())
    return whole();
  // Masked accesses are slow even when no lane is off.
  return createIfElse(
      builder, loc,
      arithmetic.testLanes(IndexArithmetic::Lanes::All, formulas.conditions,
                           width),
      getResultTypes(width), whole, [&] {
        if (machine.isGpu)
          return laneByLane(formulas, stored);
        auto masked = [&] {
          return transfer(offset, width,
                          arithmetic.test(formulas.conditions, width), stored);
        };
        // With every lane off, it costs as much before AVX-512, and far more if
        // its address is not mapped.
        return createIf(builder, loc,
                        arithmetic.testLanes(IndexArithmetic::Lanes::Some,
                                             formulas.conditions, width),
                        getZeros(width), masked);
      });
}

Values AccessLowering::lower(Formulas formulas, int64_t lanes,
                             const Values &stored) {
  if (lanes == 0 && !formulas.conditions.empty() && isUnpredictable(formulas))
    return transfer(getOffset(formulas.indices), 0,
                    arithmetic.test(formulas.conditions), stored);
  SmallVector<IndexExpr> uniform;
  for (const IndexExpr &condition : std::exchange(formulas.conditions, {}))
    if (variesByLane(condition))
      formulas.conditions.push_back(condition);
    else
      addCondition(uniform, condition);
  auto access = [&] {
    return lanes ? lowerVector(formulas, stored)
                 : transfer(getOffset(formulas.indices), 0, {}, stored);
  };
  if (uniform.empty())
    return access();
  // Beside a plain addition or a GPU's gather, the guard is much of the work.
  bool gathers =
      machine.isGpu && isLoad && formulas.contains([](const Atom &leaf) {
        return leaf.getValue() &&
               leaf.getValue().getDefiningOp<arith::IndexCastOp>();
      });
  Value holds = accumulatesFloats() || gathers ? arithmetic.testRanges(uniform)
                                               : arithmetic.test(uniform);
  return createIf(builder, loc, holds, getZeros(lanes), access);
}

/// The test comes last, which is the form that every emitter wants.
static void lowerLoopWithExit(LoopOp loop, ArrayRef<int64_t> flags) {
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  IndexArithmetic arithmetic(builder, loc);
  Value count = arithmetic.compute(loop.getCount());
  auto goesOn = [&](ValueRange state) {
    Value any = createInteger(builder, loc, builder.getI1Type(), 0);
    for (int64_t position : flags) {
      Value flag = state[position + 1];
      if (getWidth(flag.getType()) != 0)
        flag = vector::ReductionOp::create(builder, loc,
                                           vector::CombiningKind::OR, flag);
      any = arith::OrIOp::create(builder, loc, any, flag);
    }
    Value inRange = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::slt, state[0], count);
    return arith::AndIOp::create(builder, loc, any, inRange);
  };
  Values initial = {arithmetic.compute(0)};
  llvm::append_range(initial, loop.getInitial());
  replaceOp(loop,
            createIf(builder, loc, goesOn(initial), loop.getInitial(), [&] {
              auto repeat = scf::WhileOp::create(
                  builder, loc, ValueRange(initial).getTypes(), initial,
                  nullptr, [](OpBuilder &after, Location at, ValueRange state) {
                    scf::YieldOp::create(after, at, state);
                  });
              Operation *yield = loop.getYield();
              repeat.getBefore().takeBody(loop.getRegion());
              OpBuilder::InsertionGuard guard(builder);
              builder.setInsertionPoint(yield);
              Values next = {arithmetic.compute(
                  IndexExpr(Atom(repeat.getBeforeArguments().front())) + 1)};
              llvm::append_range(next, yield->getOperands());
              scf::ConditionOp::create(builder, loc, goesOn(next), next);
              yield->erase();
              return Values(repeat.getResults().drop_front());
            }));
}

static void lowerLoop(LoopOp loop) {
  if (std::optional<ArrayRef<int64_t>> flags = loop.getFlags())
    return lowerLoopWithExit(loop, *flags);
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  IndexArithmetic arithmetic(builder, loc);
  Value zero = arithmetic.compute(0), one = arithmetic.compute(1);
  auto plain = scf::ForOp::create(builder, loc, zero,
                                  arithmetic.compute(loop.getCount()), one,
                                  loop.getInitial());
  Operation *yield = loop.getYield();
  plain.getRegion().takeBody(loop.getRegion());
  builder.setInsertionPoint(yield);
  scf::YieldOp::create(builder, loc, yield->getOperands());
  yield->erase();
  replaceOp(loop, plain.getResults());
}

/// Moves scratch to the top of the kernel, where emitters declare memory.
static LogicalResult hoistScratch(KernelOp kernel, const Machine &machine) {
  int64_t privateBytes = 0;
  auto builder = OpBuilder::atBlockBegin(kernel.getBody());
  for (ScratchOp scratch : collect<ScratchOp>(kernel)) {
    if (scratch.getWorkspace())
      continue;
    privateBytes += scratch.getOffset() ? 0 : scratch.getBytes();
    if (privateBytes > machine.privateMemoryBytes)
      return scratch.emitOpError(
                 "takes a lane's private memory past the target's ")
             << machine.privateMemoryBytes
             << " bytes; each point of a tile has a copy";
    int64_t elements = llvm::product_of(scratch.getConstantShape());
    ArrayType type = scratch.getType();
    Value flat = ScratchOp::create(builder, scratch.getLoc(), type.getElement(),
                                   type.getComplex(), elements);
    if (std::optional<uint64_t> offset = scratch.getOffset())
      flat = SharedOp::create(builder, scratch.getLoc(), flat.getType(),
                              *offset, elements);
    scratch.replaceAllUsesWith(flat);
  }
  return success();
}

/// Marks the reads and writes of `array` with the axis whose next row is
/// wanted.
static void hintNextRow(Value array) {
  ArrayType type = getArrayType(array);
  int last = static_cast<int>(type.getRank()) - 1,
      axis = type.getUnitAxis() == last ? last - 1 : last;
  bool moves = llvm::any_of(array.getUsers(), [&](Operation *user) {
    auto stride = dyn_cast<StrideOp>(user);
    return stride && std::cmp_equal(stride.getAxis(), axis);
  });
  for (Operation *access : array.getUsers())
    if (moves && isa<ReadOp, WriteOp>(access))
      access->setDiscardableAttr(kAheadHint,
                                 Builder(access).getI64IntegerAttr(axis));
}

LogicalResult flatten(KernelOp kernel, const Recipe &recipe) {
  if (!collect<ParallelOp>(kernel).empty() ||
      !collect<ReduceOp>(kernel).empty())
    return kernel.emitOpError("is not mapped");
  pickFromWindows(kernel, recipe.machine);
  if (!recipe.machine.hasMatrixUnits)
    emulateMatrixUnit(kernel);
  splitNarrowEdges(kernel, recipe.machine);
  int64_t lanes = 0;
  for (AccumulateOp op : collect<AccumulateOp>(kernel))
    if (isa<FloatType>(getArrayType(op.getArray()).getElement()))
      lanes += getAccessWidth(op);
  bool isCompact = !recipe.machine.isGpu && lanes > kMaxAccumulatingLanes;
  // Accesses first: they read their formulas through the ops lowered after.
  kernel.walk([&](Operation *op) {
    if (getAccessedArray(op))
      replaceOp(op, AccessLowering(op, recipe.machine, isCompact).run());
  });
  SmallVector<Operation *> ops = collect<Operation *>(kernel);
  for (Operation *op : llvm::reverse(ops)) {
    OpBuilder builder(op);
    IndexArithmetic arithmetic(builder, op->getLoc());
    if (auto index = dyn_cast<IndexOp>(op))
      replaceOp(op, arithmetic.compute(index.getIndices().front(),
                                       getWidth(index.getType())));
    else if (auto test = dyn_cast<TestOp>(op))
      replaceOp(
          op, arithmetic.test(test.getConditions(), getWidth(test.getType())));
  }
  llvm::for_each(collect<LoopOp>(kernel), lowerLoop);
  if (failed(hoistScratch(kernel, recipe.machine)))
    return failure();
  simplify(kernel);
  for (Value array : kernel.getBody()->getArguments())
    if (!recipe.machine.isGpu &&
        llvm::is_contained(recipe.schedule.ahead, getName(array)))
      hintNextRow(array);
  return success();
}

} // namespace dspk::compiler
