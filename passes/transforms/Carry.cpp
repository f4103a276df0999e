// LLVM cannot do this for a column of an array: for all it knows, the stride is
// 0 and the elements are one.

#include "passes/transforms/Carry.h"

#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"
#include "passes/transforms/Guard.h"

namespace dspk::compiler {

using Place = SmallVector<IndexExpr, 2>;

static bool mayCarry(LoopOp loop, Value array) {
  return isa<BlockArgument>(array) && !loop.getFold() && writes(loop, array) &&
         collect<ParallelOp>(loop).empty();
}

bool walksCarriedElements(LoopOp loop) {
  auto outer = dyn_cast<LoopOp>(loop->getParentOp());
  // A short one around it may be unrolled itself.
  if (!outer ||
      outer.getCount().getConstant().value_or(INT64_MAX) <= kMaxCarriedElements)
    return false;
  auto staysPut = [&](Operation *access) {
    auto around = dyn_cast<LoopOp>(access->getParentOp());
    if (!isPlainAccess(access) || !around ||
        (around != outer &&
         (around->getParentOp() != outer || !around.getCount().getConstant())))
      return false;
    return llvm::none_of(getFormulas(access).indices, [&](IndexExpr index) {
      if (around != outer)
        index = index.replace(Atom(around.getIndex()), 0);
      return variesIn(index, outer);
    });
  };
  return llvm::any_of(*loop.getBody(), [&](Operation &op) {
    Value array = getAccessedArray(&op);
    return array && mayCarry(outer, array) &&
           llvm::all_of(findAccesses(outer, array), staysPut);
  });
}

static bool areApart(const Place &a, const Place &b) {
  return llvm::any_of(llvm::seq(a.size()), [&](size_t i) {
    return (a[i] - b[i]).getConstant().value_or(0) != 0;
  });
}

/// The different elements of `array` that `loop` touches; none unless each
/// iteration touches exactly those.
static SmallVector<Place, 0> findPlaces(LoopOp loop, Value array) {
  SmallVector<Place, 0> places;
  for (Operation *access : findAccesses(loop, array)) {
    Place place = getFormulas(access).indices;
    if (access->getParentOp() != loop || !isPlainAccess(access) ||
        llvm::any_of(place, [&](auto &i) { return variesIn(i, loop); }))
      return {};
    if (llvm::is_contained(places, place))
      continue;
    if (std::ssize(places) == kMaxCarriedElements ||
        !llvm::all_of(places, [&](auto &p) { return areApart(p, place); }))
      return {};
    places.push_back(place);
  }
  return places;
}

/// Gives the loop that takes the place of `loop`.
static LoopOp carry(LoopOp loop, Value array, ArrayRef<Place> places) {
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  // Another iteration of the `parallel` may own them, if this loop is empty.
  SmallVector<IndexExpr, 2> runs = {lessThan(0, loop.getCount())};
  Values initial = loop.getInitial();
  for (const Place &place : places)
    llvm::append_range(
        initial, LoadOp::create(builder, loc, array, Formulas{place, runs})
                     .getResults());

  size_t parts = getArrayType(array).getParts(), own = loop.getNumResults();
  auto locate = [&](Operation *access) {
    return own + parts * (llvm::find(places, getFormulas(access).indices) -
                          places.begin());
  };
  llvm::SetVector<size_t> stored;
  LoopOp carrying =
      createLoop(builder, loc, getName(loop.getIndex()), loop.getCount(),
                 initial, [&](const IndexExpr &index, ValueRange carried) {
                   IRMapping mapping;
                   mapping.map(loop.getIndex(), index.getValue());
                   mapping.map(loop.getCarried(), carried);
                   Values state = carried;
                   auto assign = [&](size_t first, ValueRange values) {
                     for (Value value : values)
                       state[first++] = mapping.lookupOrDefault(value);
                   };
                   for (Operation &op : loop.getBody()->without_terminator()) {
                     if (getAccessedArray(&op) != array) {
                       builder.clone(op, mapping);
                     } else if (auto store = dyn_cast<StoreOp>(op)) {
                       stored.insert(locate(store));
                       assign(locate(store), store.getValues());
                     } else {
                       mapping.map(op.getResults(),
                                   ArrayRef(state).drop_front(locate(&op)));
                     }
                   }
                   assign(0, loop.getYield()->getOperands());
                   return state;
                 });
  carrying.inheritMeaning(loop);
  for (size_t first : stored)
    StoreOp::create(builder, loc, carrying.getResults().slice(first, parts),
                    array, Formulas{places[(first - own) / parts], runs});
  replaceOp(loop, carrying.getResults().take_front(own));
  return carrying;
}

void carryElements(KernelOp kernel) {
  for (LoopOp loop : collect<LoopOp>(kernel))
    for (Value array : kernel.getBody()->getArguments()) {
      if (!isa<ArrayType>(array.getType()) || !mayCarry(loop, array))
        continue;
      if (SmallVector<Place, 0> places = findPlaces(loop, array);
          !places.empty())
        loop = carry(loop, array, places);
    }
}

} // namespace dspk::compiler
