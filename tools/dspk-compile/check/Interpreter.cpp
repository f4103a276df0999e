// Each op becomes a closure over numbered slots, once, so that running it looks
// nothing up.

#include "tools/dspk-compile/check/Interpreter.h"

#include "passes/Rewriting.h"
#include "tools/dspk-compile/check/Formula.h"
#include "tools/dspk-compile/check/Inputs.h"

#include <deque>

namespace dspk::compiler {

namespace {
using Slots = SmallVector<unsigned, 2>;
using Step = std::function<void()>;

struct Body {
  std::vector<Step> steps;
  Slots arguments, yielded;
  /// The conditions of its `where`.
  std::vector<Formula> where;
};

/// An argument of the kernel, or scratch.
struct Storage {
  Tensor tensor;
  /// The sweeps around its definition, which cannot race on it.
  size_t depth = 0;
  /// For each depth of sweep, and each element.
  std::vector<std::vector<Touches>> touches;
};

/// A load, store or accumulation.
struct Site {
  Operation *op;
  Value array;
  Storage *storage;
  Touches::Kind kind;
  /// The depths of the sweeps around it in which the array is written.
  SmallVector<size_t, 2> contested;
};

/// Folds `terms` into `held`.
using Folder = std::function<void(const Slots &held, const Slots &terms)>;

class Interpreter {
public:
  Interpreter(KernelOp kernel, Block &block, Coverage *coverage);
  Ending run(Launch &launch, const RunOptions &given);

private:
  // Translating.
  unsigned getSlot(Value value);
  Slots getSlots(ValueRange values);
  Slots addSlots(size_t count);
  std::vector<Formula> translate(ArrayRef<IndexExpr> exprs);
  Site getSite(Operation *op, Value array, Touches::Kind kind);
  Body translate(Block &block);
  Step translate(Operation *op);
  Step translateScalar(Operation *op);
  Step translateAccess(Operation *op);
  Step translateScratch(ScratchOp scratch);
  Step translateDraw(DrawOp draw);
  Step translateLoop(LoopOp loop);
  Step translateBranch(scf::IfOp branch);
  Step translateParallel(ParallelOp parallel);
  Step translateScan(ScanOp scan);
  Step translateReduction(ReduceOp reduce);
  Step translateSelection(ReduceOp reduce);
  /// Runs `after` at the end of each iteration.
  Step translateSweep(Operation *op, Step after = {});
  Folder translateFold(std::optional<StringRef> fold, Region &combiner,
                       TypeRange types);
  Slots getIdentity(std::optional<StringRef> fold, ValueRange given,
                    TypeRange types);

  // Running.
  void spend(int64_t ops) {
    if ((spent += ops) > options.budget)
      throw Ending::OverBudget;
  }
  void execute(const Body &body);
  void assign(const Slots &to, const Slots &from);
  SmallVector<int64_t> evaluate(ArrayRef<Formula> formulas) const;
  void touch(const Site &site, size_t element);
  Fault getFault(Operation *op, const Twine &what);

  KernelOp kernel;
  Coverage *coverage;
  DenseMap<Value, unsigned> slotNumbers;
  DenseMap<Value, Storage *> storages;
  std::deque<Storage> arrays;
  /// The sweeps around the op that is being translated.
  SmallVector<Operation *> around;
  /// What starts the scans of each team afresh.
  DenseMap<Operation *, std::vector<Step>> restarts;
  Body root;

  std::vector<Word> slots;
  std::vector<Sweep> sweeps;
  RunOptions options;
  int64_t spent = 0;
};
} // namespace

static std::string nameArray(Value array) {
  StringRef name = getName(array);
  return name.empty() ? "scratch" : "%" + name.str();
}

static const char *getVerb(Operation *access) {
  return isa<LoadOp>(access)         ? "loads "
         : isa<AccumulateOp>(access) ? "accumulates into "
                                     : "stores to ";
}

static std::string nameIndices(Operation *op, ArrayRef<int64_t> indices) {
  SmallVector<std::string> parts;
  for (auto [axis, index] : llvm::zip(op->getRegion(0).getArguments(), indices))
    parts.push_back(llvm::formatv("%{0} = {1}", getName(axis), index));
  return llvm::join(parts, ", ");
}

Fault Interpreter::getFault(Operation *op, const Twine &what) {
  SmallVector<std::string> loops;
  for (Operation *outer = op->getParentOp(); outer != kernel;
       outer = outer->getParentOp()) {
    auto names = outer->getAttrOfType<ArrayAttr>("names");
    if (!names || names.empty())
      continue;
    SmallVector<int64_t> indices;
    for (size_t axis = 0; axis < names.size(); ++axis)
      indices.push_back(slots[getSlot(outer->getRegion(0).getArgument(axis))]);
    loops.insert(loops.begin(), nameIndices(outer, indices));
  }
  return {
      op->getLoc(),
      (what + (loops.empty() ? "" : ", at ") + llvm::join(loops, ", ")).str()};
}

void Interpreter::execute(const Body &body) {
  spend(std::ssize(body.steps) + 1);
  for (const Step &step : body.steps)
    step();
}

void Interpreter::assign(const Slots &to, const Slots &from) {
  // The two may overlap.
  SmallVector<Word, 8> words;
  for (unsigned slot : from)
    words.push_back(slots[slot]);
  for (size_t i = 0; i < words.size(); ++i)
    slots[to[i]] = words[i];
}

SmallVector<int64_t> Interpreter::evaluate(ArrayRef<Formula> formulas) const {
  SmallVector<int64_t> numbers;
  for (const Formula &formula : formulas)
    numbers.push_back(formula.evaluate(slots.data()));
  return numbers;
}

void Interpreter::touch(const Site &site, size_t element) {
  Storage &storage = *site.storage;
  Tensor &tensor = storage.tensor;
  auto describe = [&] {
    return getVerb(site.op) + nameArray(site.array) +
           tensor.printIndices(element);
  };
  for (size_t depth : site.contested) {
    const Sweep &sweep = sweeps[depth];
    std::vector<Touches> &touches = storage.touches[depth];
    if (touches.size() < tensor.writers.size())
      touches.resize(tensor.writers.size());
    const Touches::Touch *other =
        touches[element].add(sweep, site.kind, site.op);
    if (!other)
      continue;
    Fault fault = getFault(site.op, "race: " + describe());
    fault.notes.emplace_back(
        other->access->getLoc(),
        "the iteration " +
            nameIndices(sweep.op, delinearize(other->iteration - sweep.first,
                                              sweep.counts)) +
            " " + getVerb(other->access) + "it too");
    throw fault;
  }
  if (site.kind != Touches::Store && !tensor.writers[element])
    throw getFault(site.op, describe() + " before anything has written it");
  if (site.kind != Touches::Load)
    tensor.writers[element] = site.op;
}

unsigned Interpreter::getSlot(Value value) {
  auto [entry, isNew] = slotNumbers.try_emplace(value, slots.size());
  slots.resize(slots.size() + isNew);
  return entry->second;
}

Slots Interpreter::getSlots(ValueRange values) {
  return llvm::map_to_vector<2>(values, [&](Value v) { return getSlot(v); });
}

Slots Interpreter::addSlots(size_t count) {
  slots.resize(slots.size() + count);
  return llvm::to_vector<2>(
      llvm::seq<unsigned>(slots.size() - count, slots.size()));
}

std::vector<Formula> Interpreter::translate(ArrayRef<IndexExpr> exprs) {
  std::vector<Formula> formulas;
  for (const IndexExpr &expr : exprs)
    formulas.emplace_back(expr, [&](Value value) { return getSlot(value); });
  return formulas;
}

Site Interpreter::getSite(Operation *op, Value array, Touches::Kind kind) {
  Site site{op, array, storages.lookup(array), kind};
  if (!site.storage)
    throw Fault{op->getLoc(), "needs an array of the kernel, or scratch"};
  for (size_t depth = site.storage->depth; depth < around.size(); ++depth)
    if (llvm::any_of(array.getUsers(), [&](Operation *user) {
          return !isa<LoadOp>(user) && around[depth]->isProperAncestor(user);
        }))
      site.contested.push_back(depth);
  if (site.storage->touches.size() < around.size())
    site.storage->touches.resize(around.size());
  return site;
}

Step Interpreter::translateScalar(Operation *op) {
  std::optional<Scalar> found = Scalar::of(op);
  if (!found)
    throw Fault{op->getLoc(), "'" + op->getName().getStringRef().str() +
                                  "' is not part of the kernel language"};
  unsigned result = getSlot(op->getResult(0));
  Slots operands = getSlots(op->getOperands());
  operands.resize(3, result);
  bool mayFuse =
      isa<arith::MulFOp>(op) &&
      llvm::any_of(op->getUsers(), llvm::IsaPred<arith::AddFOp, arith::SubFOp>);
  return [this, op, scalar = *found, mayFuse, result, a = operands[0],
          b = operands[1], c = operands[2]] {
    if (scalar.hazard != Scalar::Hazard::None)
      if (const char *why = scalar.whyUnspecified(slots[a], slots[b]))
        throw getFault(op, Twine(why) + ", so its result is unspecified");
    Word word = scalar.compute(scalar, slots[a], slots[b], slots[c]);
    bool rounds = scalar.rounds && !(mayFuse && options.rounding.fuses(result));
    slots[result] = rounds ? options.rounding.apply(word, scalar.to) : word;
  };
}

Step Interpreter::translateAccess(Operation *op) {
  auto load = dyn_cast<LoadOp>(op);
  auto accumulate = dyn_cast<AccumulateOp>(op);
  StringRef fold = accumulate ? accumulate.getFold() : "add";
  Value array = getAccessedArray(op);
  Site site = getSite(op, array,
                      load            ? Touches::Load
                      : !accumulate   ? Touches::Store
                      : fold == "add" ? Touches::Add
                      : fold == "min" ? Touches::Min
                                      : Touches::Max);
  if (isLive(op))
    site.contested.clear();
  Formulas formulas = getFormulasAsWritten(op);
  bool clamps = load && load.getEdge() == Edge::Clamp;
  bool mayLeave = load ? load.getEdge().has_value() : op->hasAttr("drops");
  Slots values = getSlots(load ? ValueRange(op->getResults())
                               : getPlainOperands(op).drop_front());
  auto hasHappened = std::make_shared<bool>();
  if (auto line = op->getLoc()->findInstanceOf<FileLineColLoc>();
      coverage && line && !load)
    hasHappened = coverage->try_emplace(line, hasHappened).first->second;
  return [this, site, hasHappened, clamps, mayLeave, values,
          indices = translate(formulas.indices),
          conditions = translate(formulas.conditions),
          folder = Scalar::ofFold(fold, NumberType(array.getType()))] {
    Tensor &tensor = site.storage->tensor;
    bool happens = allHold(conditions, slots.data());
    size_t element = 0;
    for (size_t axis = 0; happens && axis < indices.size(); ++axis) {
      int64_t index = indices[axis].evaluate(slots.data());
      int64_t size = tensor.shape[axis];
      if (clamps)
        index = std::max<int64_t>(std::min(index, size - 1), 0);
      happens = index >= 0 && index < size;
      if (!happens && !mayLeave)
        throw getFault(site.op, getVerb(site.op) + nameArray(site.array) +
                                    printList(evaluate(indices)) +
                                    ", outside its shape " +
                                    printList(tensor.shape));
      element = element * size + index;
    }
    *hasHappened |= happens;
    if (happens && (site.kind != Touches::Load || !site.contested.empty() ||
                    !tensor.writers[element]))
      touch(site, element);
    for (size_t part = 0; part < values.size(); ++part) {
      Word &value = slots[values[part]];
      size_t at = element * tensor.parts + part;
      if (site.kind == Touches::Load)
        value = happens ? tensor.words[at] : 0;
      else if (happens && site.kind == Touches::Store)
        tensor.words[at] = value;
      else if (happens) {
        Word folded = folder.compute(folder, tensor.words[at], value, 0);
        tensor.words[at] =
            folder.rounds ? options.rounding.apply(folded, folder.to) : folded;
      }
    }
  };
}

Step Interpreter::translateScratch(ScratchOp scratch) {
  Storage *storage = storages[scratch] = &arrays.emplace_back();
  storage->depth = around.size();
  return [this, storage, type = scratch.getType(),
          sizes = translate(getFormulasAsWritten(scratch).indices)] {
    SmallVector<int64_t> shape = evaluate(sizes);
    Tensor &tensor = storage->tensor;
    if (!tensor.writers.empty() && llvm::equal(shape, tensor.shape))
      return llvm::fill(tensor.writers, nullptr);
    double elements = 1;
    for (int64_t &size : shape)
      elements *= static_cast<double>(size = std::max<int64_t>(size, 0));
    if (elements > static_cast<double>(options.budget))
      throw Ending::OverBudget;
    tensor = Tensor(type, shape);
  };
}

Step Interpreter::translateDraw(DrawOp draw) {
  Value target = draw.getTarget();
  if (!draw->getParentOfType<InputsOp>())
    throw Fault{draw.getLoc(), "'dspk.draw' belongs in 'dspk.inputs'"};
  return [this, draw, storage = storages.lookup(target), slot = getSlot(target),
          target, indices = translate(getFormulasAsWritten(draw).indices)] {
    SmallVector<int64_t> given = evaluate(indices);
    int64_t high = given.pop_back_val(), low = given.pop_back_val();
    MutableArrayRef<Word> words = slots[slot];
    if (storage) {
      Tensor &tensor = storage->tensor;
      MutableArrayRef<Operation *> writers = tensor.writers;
      words = tensor.words;
      for (auto [index, size] : llvm::zip(given, tensor.shape)) {
        if (index < 0 || index >= size)
          throw getFault(draw, "draws " + nameArray(target) + printList(given) +
                                   ", outside its shape " +
                                   printList(tensor.shape));
        words = words.slice(words.size() / size * index, words.size() / size);
        writers =
            writers.slice(writers.size() / size * index, writers.size() / size);
      }
      llvm::fill(writers, draw);
    }
    spend(std::ssize(words));
    if (!drawNumbers(draw, low, high, words, *options.random))
      throw Ending::NothingToDraw;
  };
}

Step Interpreter::translateLoop(LoopOp loop) {
  Slots flags;
  for (int64_t flag : loop.getFlags().value_or(ArrayRef<int64_t>()))
    flags.push_back(getSlot(loop.getCarried()[flag]));
  return [this, flags, body = translate(*loop.getBody()),
          counts = translate(getFormulasAsWritten(loop).indices),
          initial = getSlots(loop.getInitial()),
          carried = getSlots(loop.getCarried()),
          results = getSlots(loop.getResults())] {
    assign(carried, initial);
    auto isSet = [&](unsigned flag) { return slots[flag] != 0; };
    for (int64_t i = 0, count = counts.front().evaluate(slots.data());
         i < count && (flags.empty() || llvm::any_of(flags, isSet)); ++i) {
      slots[body.arguments.front()] = i;
      execute(body);
      assign(carried, body.yielded);
    }
    assign(results, carried);
  };
}

Step Interpreter::translateBranch(scf::IfOp branch) {
  return
      [this, condition = getSlot(branch.getCondition()),
       then = translate(*branch.thenBlock()),
       otherwise = branch.elseBlock() ? translate(*branch.elseBlock()) : Body(),
       results = getSlots(branch.getResults())] {
        const Body &taken = slots[condition] ? then : otherwise;
        execute(taken);
        assign(results, taken.yielded);
      };
}

Step Interpreter::translateSweep(Operation *op, Step after) {
  size_t depth = around.size();
  around.push_back(op);
  sweeps.resize(std::max(sweeps.size(), around.size()));
  Body body = translate(op->getRegion(0).front());
  around.pop_back();
  return [this, op, depth, body = std::move(body), after = std::move(after),
          counts = translate(getFormulasAsWritten(op).indices)] {
    Sweep &sweep = sweeps[depth];
    sweep = {op, evaluate(counts), sweep.current + 1, sweep.current};
    double total = 1;
    for (auto [axis, count] : llvm::zip(body.arguments, sweep.counts)) {
      total *= static_cast<double>(std::max<int64_t>(count, 0));
      slots[axis] = 0;
    }
    for (double done = 1; done <= total; ++done) {
      ++sweep.current;
      spend(1);
      if (allHold(body.where, slots.data())) {
        execute(body);
        if (after)
          after();
      }
      // Gives up early on a kernel that is well on its way over the budget.
      if (depth == 0 && spent > options.budget / 16 &&
          static_cast<double>(spent) / done * total > 2.0 * options.budget)
        throw Ending::OverBudget;
      for (size_t axis = counts.size();
           axis-- > 0 && ++slots[body.arguments[axis]] == sweep.counts[axis];)
        slots[body.arguments[axis]] = 0;
    }
  };
}

Step Interpreter::translateParallel(ParallelOp parallel) {
  Step sweep = translateSweep(parallel);
  return [sweep = std::move(sweep), scans = restarts.lookup(parallel)] {
    for (const Step &restart : scans)
      restart();
    sweep();
  };
}

Folder Interpreter::translateFold(std::optional<StringRef> fold,
                                  Region &combiner, TypeRange types) {
  if (!fold)
    return [this, body = translate(combiner.front())](const Slots &held,
                                                      const Slots &terms) {
      Slots both = held;
      both.append(terms);
      assign(body.arguments, both);
      execute(body);
      assign(held, body.yielded);
    };
  std::vector<Scalar> scalars;
  for (Type type : types)
    scalars.push_back(Scalar::ofFold(*fold, NumberType(type)));
  return [this, scalars](const Slots &held, const Slots &terms) {
    for (size_t i = 0; i < scalars.size(); ++i) {
      const Scalar &op = scalars[i];
      Word word = op.compute(op, slots[held[i]], slots[terms[i]], 0);
      slots[held[i]] = op.rounds ? options.rounding.apply(word, op.to) : word;
    }
  };
}

Slots Interpreter::getIdentity(std::optional<StringRef> fold, ValueRange given,
                               TypeRange types) {
  if (!fold)
    return getSlots(given);
  Slots identity = addSlots(types.size());
  for (auto [slot, type] : llvm::zip(identity, types))
    if (fold != "add")
      slots[slot] =
          NumberType(type).getLimit(fold == "min" ? Limit::Max : Limit::Min);
  return identity;
}

Step Interpreter::translateScan(ScanOp scan) {
  TypeRange types = scan.getResultTypes();
  // The identity may be defined within the team, so the first term fetches it.
  unsigned isUnderWay = addSlots(1).front();
  restarts[scan->getParentOp()].emplace_back(
      [this, isUnderWay] { slots[isUnderWay] = 0; });
  return
      [this, isUnderWay, held = addSlots(types.size()),
       identity = getIdentity(scan.getFold(),
                              scan.getInputs().drop_front(types.size()), types),
       fold = translateFold(scan.getFold(), scan.getCombiner(), types),
       terms = getSlots(scan.getTerms()), results = getSlots(scan.getResults()),
       isExclusive = scan.getExclusive()] {
        if (!std::exchange(slots[isUnderWay], 1))
          assign(held, identity);
        assign(results, held);
        fold(held, terms);
        if (!isExclusive)
          assign(results, held);
      };
}

Step Interpreter::translateReduction(ReduceOp reduce) {
  TypeRange types = reduce.getResultTypes();
  Slots held = getSlots(reduce.getResults());
  Step sweep = translateSweep(
      reduce,
      [held,
       fold = translateFold(reduce.getFold(), reduce.getCombiner(), types),
       terms = getSlots(reduce.getBody()->back().getOperands())] {
        fold(held, terms);
      });
  return [this, held, sweep = std::move(sweep),
          identity =
              getIdentity(reduce.getFold(), getPlainOperands(reduce), types)] {
    assign(held, identity);
    sweep();
  };
}

/// `argmin`, `argmax` and `smallest` all sort their terms.
Step Interpreter::translateSelection(ReduceOp reduce) {
  using Entry = std::pair<Word, int64_t>;
  Value term = reduce.getBody()->back().getOperand(0);
  NumberType type(term.getType());
  Relation order = reduce.getFold() == "argmax" ? Greater : Less;
  auto entries = std::make_shared<std::vector<Entry>>();
  Step sweep = translateSweep(
      reduce, [this, type, entries, value = getSlot(term),
               index = getSlot(reduce.getBody()->getArgument(0))] {
        if (relate(type, slots[value], slots[value]) != Unordered)
          entries->emplace_back(slots[value], slots[index]);
      });
  SmallVector<Site, 2> lists;
  for (Value list : getPlainOperands(reduce))
    lists.push_back(getSite(reduce, list, Touches::Store));
  return [this, type, order, entries, lists, sweep = std::move(sweep),
          results = getSlots(reduce.getResults())] {
    entries->clear();
    sweep();
    llvm::stable_sort(*entries, [&](const Entry &a, const Entry &b) {
      return relate(type, a.first, b.first) == order;
    });
    auto get = [&](size_t rank, size_t part) {
      Entry entry =
          rank < entries->size()
              ? (*entries)[rank]
              : Entry(type.getLimit(order == Less ? Limit::Max : Limit::Min),
                      -1);
      return part == 0 ? entry.first : entry.second;
    };
    for (auto [part, result] : llvm::enumerate(results))
      slots[result] = get(0, part);
    for (auto [part, list] : llvm::enumerate(lists))
      for (auto [rank, word] : llvm::enumerate(list.storage->tensor.words)) {
        touch(list, rank);
        word = get(rank, part);
      }
  };
}

Step Interpreter::translate(Operation *op) {
  if (getAccessedArray(op))
    return translateAccess(op);
  if (isa<IndexOp, TestOp>(op))
    return [this, result = getSlot(op->getResult(0)),
            indices = translate(getFormulasAsWritten(op).indices),
            conditions = translate(getFormulasAsWritten(op).conditions)] {
      slots[result] = indices.empty() ? allHold(conditions, slots.data())
                                      : indices.front().evaluate(slots.data());
    };
  return TypeSwitch<Operation *, Step>(op)
      .Case([&](ScratchOp scratch) { return translateScratch(scratch); })
      .Case([&](DrawOp draw) { return translateDraw(draw); })
      .Case([&](LoopOp loop) { return translateLoop(loop); })
      .Case([&](scf::IfOp branch) { return translateBranch(branch); })
      .Case([&](ParallelOp parallel) { return translateParallel(parallel); })
      .Case([&](ScanOp scan) { return translateScan(scan); })
      .Case([&](ReduceOp reduce) {
        return isSimpleFold(reduce.getFold().value_or("add"))
                   ? translateReduction(reduce)
                   : translateSelection(reduce);
      })
      .Default([&](Operation *) { return translateScalar(op); });
}

Body Interpreter::translate(Block &block) {
  Body body{{}, getSlots(block.getArguments())};
  for (Operation &op : block.without_terminator())
    if (isa<WhereOp>(op))
      body.where = translate(getFormulasAsWritten(&op).conditions);
    else if (!isa<RequireOp, InputsOp>(op))
      body.steps.push_back(translate(&op));
  body.yielded = getSlots(block.back().getOperands());
  return body;
}

Interpreter::Interpreter(KernelOp kernel, Block &block, Coverage *coverage)
    : kernel(kernel), coverage(coverage) {
  // The arguments take the first slots, and the first storages.
  for (Value argument : kernel.getBody()->getArguments()) {
    getSlot(argument);
    Storage &storage = arrays.emplace_back();
    if (isa<ArrayType>(argument.getType()))
      storages[argument] = &storage;
  }
  root = translate(block);
}

Ending Interpreter::run(Launch &launch, const RunOptions &given) {
  auto exchange = [&] {
    llvm::copy(launch.numbers, slots.begin());
    for (auto [tensor, storage] : llvm::zip(launch.arrays, arrays))
      std::swap(tensor, storage.tensor);
  };
  options = given;
  spent = 0;
  llvm::fill(sweeps, Sweep());
  for (Storage &storage : arrays)
    for (std::vector<Touches> &touches : storage.touches)
      touches.clear();
  exchange();
  Ending ending = Ending::Done;
  try {
    execute(root);
  } catch (Ending early) {
    ending = early;
  }
  if (options.cost)
    *options.cost = spent;
  std::copy_n(slots.begin(), launch.numbers.size(), launch.numbers.begin());
  exchange();
  return ending;
}

Program translate(KernelOp kernel, Block &body, Coverage *coverage) {
  return [interpreter = std::make_shared<Interpreter>(kernel, body, coverage)](
             Launch &launch, const RunOptions &options) {
    return interpreter->run(launch, options);
  };
}

} // namespace dspk::compiler
