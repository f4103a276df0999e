// The rules of the language that one op can check.

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

static bool isElementType(Type type) {
  return isa<RealType, GenericType, Float32Type, Float64Type>(type) ||
         type.isInteger(8) || type.isInteger(16) || type.isInteger(32) ||
         type.isInteger(64) || type.isInteger(BitsType::kWidth);
}

static bool isScalarType(Type type) {
  return isElementType(type) || type.isIndex() || type.isInteger(1);
}

/// Checks that the op has `count` indices, and that they are made of indices.
static LogicalResult verifyIndices(Operation *op, size_t count) {
  size_t actual = getFormulasAsWritten(op).indices.size();
  if (actual != count)
    return op->emitOpError("has ") << actual << " indices, but needs " << count;
  for (Value value : op->getOperands().drop_front(getPlainOperands(op).size()))
    if (Type type = getElementTypeOrSelf(value);
        !type.isIndex() && !type.isInteger(1))
      return op->emitOpError("has ")
             << getScalarTypeName(type)
             << " in an index; convert it with 'dspk.cast ... to index'";
  return success();
}

static LogicalResult verifyArrayType(Operation *op, ArrayType type) {
  if (!isElementType(type.getElement()))
    return op->emitOpError("cannot have an array of ")
           << getScalarTypeName(type.getElement());
  if (type.getComplex() && !isa<FloatType>(type.getElement()))
    return op->emitOpError(
        "needs real, f32 or f64 as a complex number's parts");
  if (type.getUnitAxis() >= static_cast<int>(type.getRank()))
    return op->emitOpError("gives stride 1 to an axis that does not exist");
  return success();
}

template <typename OpT>
static LogicalResult verifyRoutine(OpT op) {
  Block *body = op.getBody();
  if (op.getParameters().size() + op.getSizes().size() !=
      body->getNumArguments())
    return op.emitOpError("has arguments that its signature does not declare");
  for (BlockArgument argument : body->getArguments()) {
    auto array = dyn_cast<ArrayType>(argument.getType());
    if (!array) {
      if (!isScalarType(argument.getType()))
        return op.emitOpError("cannot take ") << argument.getType();
      continue;
    }
    if (failed(verifyArrayType(op, array)))
      return failure();
    if (!getParameter(argument) || getShape(argument).size() != array.getRank())
      return op.emitOpError("has an array without a shape");
  }
  return success();
}

LogicalResult FuncOp::verify() { return verifyRoutine(*this); }

static LogicalResult verifyCase(KernelOp kernel, FastAttr fast) {
  for (NamedAttribute entry : fast.getValues()) {
    auto arguments = kernel.getBody()->getArguments();
    auto *argument = llvm::find_if(
        arguments, [&](Value v) { return getName(v) == entry.getName(); });
    auto fail = [&] {
      return kernel.emitOpError("fast case '")
             << fast.getCaseName() << "' names %" << entry.getName().strref();
    };
    auto value = dyn_cast<IntegerAttr>(entry.getValue());
    if (argument == arguments.end() || !value)
      return fail() << ", which is not in the signature";
    if (auto array = dyn_cast<ArrayType>(argument->getType())) {
      if (value.getInt() < 0 || value.getInt() >= array.getRank())
        return fail() << ", which has no axis " << value.getInt();
    } else if (!argument->getType().isIndex()) {
      return fail() << ", which is neither an array nor a size";
    }
  }
  return success();
}

LogicalResult KernelOp::verify() {
  if (failed(verifyRoutine(*this)))
    return failure();
  if (getBody()->back().getNumOperands() != 0)
    return emitOpError("cannot yield; its results go to 'out' arrays");

  llvm::StringSet<> generics;
  for (ChoiceAttr choice : getChoices().getAsRange<ChoiceAttr>()) {
    if (!generics.insert(choice.getTypeName()).second)
      return emitOpError("declares '") << choice.getTypeName() << "' twice";
    for (Attribute option : choice.getTypes()) {
      auto type = dyn_cast<TypeAttr>(option);
      if (!type ||
          !(isElementType(type.getValue()) ||
            isa<ComplexType>(type.getValue())) ||
          type.getValue().isInteger(BitsType::kWidth) ||
          isa<GenericType>(type.getValue()))
        return emitOpError("lists a type for '")
               << choice.getTypeName() << "' that no array can hold";
    }
    if (Type chosen = choice.getChosen();
        chosen && !llvm::is_contained(choice.getTypes(), TypeAttr::get(chosen)))
      return emitOpError("chooses a type for '")
             << choice.getTypeName() << "' that it does not list";
  }
  for (BlockArgument argument : getBody()->getArguments()) {
    Type type = argument.getType();
    if (auto array = dyn_cast<ArrayType>(type))
      type = array.getElement();
    auto generic = dyn_cast<GenericType>(type);
    if (generic && !generics.contains(generic.getTypeName()))
      return emitOpError("uses the unknown type '")
             << generic.getTypeName() << "'";
    if (type.isInteger(1))
      return emitOpError("cannot take i1; pass an integer");
  }

  if (getPlain() && !getCases().empty())
    return emitOpError("is plain, so has no fast case");
  llvm::StringSet<> names = {"general"};
  for (FastAttr fast : getCases().getAsRange<FastAttr>()) {
    if (!names.insert(fast.getCaseName()).second)
      return emitOpError("has a fast case whose name is taken: '")
             << fast.getCaseName() << "'";
    if (failed(verifyCase(*this, fast)))
      return failure();
  }
  return success();
}

LogicalResult TunableOp::verify() {
  if (getCandidates().empty())
    return emitOpError("needs at least one candidate");
  if (getDoc().empty())
    return emitOpError("needs a line on what it trades");
  return success();
}

/// Whether `op` may write an array of this type. `dspk.inputs` fills them all.
static bool mayWrite(Operation *op, ArrayType array) {
  return array.getAccess() != Access::In || op->getParentOfType<InputsOp>();
}

static LogicalResult verifyYield(Block &body, TypeRange types) {
  if (llvm::equal(body.back().getOperandTypes(), types))
    return success();
  return body.back().emitError("must yield ")
         << types.size() << " values here, of the types (" << types << ")";
}

/// Checks a body that takes its indices and then `carried`.
static LogicalResult verifyBody(Operation *op, size_t axes, TypeRange carried,
                                TypeRange yielded) {
  if (failed(verifyIndices(op, axes)))
    return failure();
  Block &body = op->getRegion(0).front();
  SmallVector<Type> expected(axes, IndexType::get(op->getContext()));
  llvm::append_range(expected, carried);
  if (!llvm::equal(body.getArgumentTypes(), expected))
    return op->emitOpError("has a body with the wrong arguments");
  return verifyYield(body, yielded);
}

LogicalResult ParallelOp::verify() {
  return verifyBody(*this, getNames().size(), {}, {});
}

LogicalResult WhereOp::verify() {
  if (!isa<ParallelOp, ReduceOp>((*this)->getParentOp()))
    return emitOpError("belongs to a dspk.parallel or dspk.reduce");
  return verifyIndices(*this, 0);
}

/// Checks the operation of a reduction or scan of `terms`.
static LogicalResult verifyFold(Operation *op, std::optional<StringRef> fold,
                                Region &combiner, TypeRange identity,
                                TypeRange terms) {
  bool simple = fold && isSimpleFold(*fold);
  for (Type term : terms)
    if (Type type = getElementTypeOrSelf(term);
        !isScalarType(type) || (simple && type.isInteger(1)))
      return op->emitOpError("cannot fold ") << term;
  if (fold && !simple && !fold->starts_with("combiner"))
    return op->emitOpError("has no fold '")
           << *fold << "'; expected add, min or max";
  if (fold.has_value() != combiner.empty())
    return op->emitOpError("needs either a fold or a combiner region");
  if (fold)
    return success();
  if (!llvm::equal(identity, terms) ||
      combiner.getNumArguments() != 2 * terms.size())
    return op->emitOpError("needs an identity of the types (") << terms << ")";
  return verifyYield(combiner.front(), terms);
}

/// `argmin`, `argmax` and `smallest`.
static LogicalResult verifySelection(ReduceOp reduce) {
  TypeRange terms = reduce.getBody()->back().getOperandTypes();
  if (reduce.getNames().size() != 1 || terms.size() != 1 ||
      !isElementType(terms.front()))
    return reduce.emitOpError("selects along one axis, by one number");
  if (reduce.getFold() != "smallest")
    return verifyBody(reduce, 1, {}, terms);
  SmallVector<Type> elements;
  for (Type type : getPlainOperands(reduce).getTypes())
    if (auto list = dyn_cast<ArrayType>(type);
        list && list.getRank() == 1 && !list.getComplex() &&
        list.getAccess() == Access::Scratch)
      elements.push_back(list.getElement());
  if (elements.size() != 2 || elements[0] != terms.front() ||
      !(elements[1].isSignlessInteger(32) || elements[1].isSignlessInteger(64)))
    return reduce.emitOpError("needs two scratch vectors: one of its terms' "
                              "type, and one of i32 or i64");
  return verifyBody(reduce, 1, {}, terms);
}

LogicalResult ReduceOp::verify() {
  if (getNames().empty())
    return emitOpError("needs an axis");
  if (getFold() == "argmin" || getFold() == "argmax" || getFold() == "smallest")
    return verifySelection(*this);
  if (failed(verifyFold(*this, getFold(), getCombiner(),
                        getPlainOperands(*this).getTypes(), getResultTypes())))
    return failure();
  return verifyBody(*this, getNames().size(), {}, getResultTypes());
}

LogicalResult ScanOp::verify() {
  if (getInputs().size() < getNumResults() ||
      !llvm::equal(getTerms().getTypes(), getResultTypes()))
    return emitOpError("gives the types of its terms");
  return verifyFold(*this, getFold(), getCombiner(),
                    getInputs().drop_front(getNumResults()).getTypes(),
                    getResultTypes());
}

LogicalResult LoopOp::verify() {
  if (getNames().size() != 1)
    return emitOpError("takes one axis; nest loops for more");
  if (!llvm::equal(getInitial().getTypes(), getResultTypes()) ||
      llvm::any_of(getResultTypes(), llvm::IsaPred<ArrayType>))
    return emitOpError("can only carry numbers");
  for (int64_t flag : getFlags().value_or(ArrayRef<int64_t>()))
    if (flag < 0 || flag >= getNumResults() ||
        !getElementTypeOrSelf(getType(flag)).isInteger(1))
      return emitOpError("needs a carried i1 after 'while'");
  return verifyBody(*this, 1, getResultTypes(), getResultTypes());
}

LogicalResult IndexOp::verify() {
  if (!getElementTypeOrSelf(getType()).isIndex())
    return emitOpError("gives an index");
  return verifyIndices(*this, 1);
}

LogicalResult TestOp::verify() {
  if (!getElementTypeOrSelf(getType()).isInteger(1))
    return emitOpError("gives i1");
  return verifyIndices(*this, 0);
}

LogicalResult RequireOp::verify() { return verifyIndices(*this, 0); }

static LogicalResult verifyAccess(Operation *op, TypeRange values) {
  auto array = dyn_cast<ArrayType>(op->getOperand(0).getType());
  if (!array)
    return op->emitOpError("needs an array");
  if (values.size() != array.getParts())
    return op->emitOpError(array.getComplex()
                               ? "needs two values for a complex element"
                               : "needs one value");
  for (Type value : values)
    if (Type type = getElementTypeOrSelf(value);
        type != array.getElement() && type != array.getSignlessElement())
      return op->emitOpError("has ")
             << getScalarTypeName(type) << ", but the array holds "
             << getScalarTypeName(array.getElement());
  return verifyIndices(op, array.getRank());
}

LogicalResult LoadOp::verify() {
  if (getPlainOperands(*this).size() != 1)
    return emitOpError("needs an array");
  if (auto array = dyn_cast<ArrayType>(getArray().getType());
      array && getLive() &&
      (!isa<BlockArgument>(getArray()) || array.getAccess() == Access::In ||
       !(array.getElement().isInteger(32) || array.getElement().isInteger(64))))
    return emitOpError("is 'live', which needs an i32 or i64 argument that the "
                       "kernel may write");
  return verifyAccess(*this, getResultTypes());
}

LogicalResult StoreOp::verify() {
  if (getPlainOperands(*this).empty())
    return emitOpError("needs an array");
  if (failed(verifyAccess(*this, getValues().getTypes())))
    return failure();
  if (!mayWrite(*this, getArrayType(getArray())))
    return emitOpError("writes %") << getName(getArray()) << ", which is 'in'";
  return success();
}

LogicalResult AccumulateOp::verify() {
  if (getPlainOperands(*this).empty())
    return emitOpError("needs an array");
  if (failed(verifyAccess(*this, getValue().getTypes())))
    return failure();
  if (!isSimpleFold(getFold()))
    return emitOpError("expected add, min or max");
  ArrayType array = getArrayType(getArray());
  if (!mayWrite(*this, array))
    return emitOpError("writes %") << getName(getArray()) << ", which is 'in'";
  Type type = array.getElement();
  if (!isa<FloatType>(type) &&
      (!type.isSignlessInteger() || type.getIntOrFloatBitWidth() < 32))
    return emitOpError("takes i32, i64 or a float");
  if (array.getComplex() && getFold() != "add")
    return emitOpError("can only add complex numbers");
  return success();
}

LogicalResult ScratchOp::verify() {
  if (failed(verifyArrayType(*this, getType())))
    return failure();
  return verifyIndices(*this, getType().getRank());
}

LogicalResult InputsOp::verify() {
  auto isOwn = [&](Value value) {
    return isa<BlockArgument>(value) ||
           (*this)->isProperAncestor(value.getDefiningOp());
  };
  WalkResult result = walk([&](Operation *op) -> WalkResult {
    if (!llvm::all_of(op->getOperands(), isOwn))
      return op->emitOpError("uses a value of the kernel's body, which runs "
                             "after 'dspk.inputs'");
    return WalkResult::advance();
  });
  if (result.wasInterrupted())
    return failure();
  for (Value value : getPlainOperands(*this))
    if (auto array = dyn_cast<ArrayType>(value.getType());
        !array || array.getAccess() != Access::Out)
      return emitOpError("needs 'out' arrays after 'unwritten'");
  return verifyBody(*this, 0, {}, {});
}

LogicalResult DrawOp::verify() {
  if (getPlainOperands(*this).size() != 1)
    return emitOpError("needs an array or a number");
  Value target = getTarget();
  auto array = dyn_cast<ArrayType>(target.getType());
  if (target.getType().isIndex())
    return emitOpError("cannot draw a size; bound it in 'dspk.inputs (...)'");
  if (!array && !(isa<BlockArgument>(target) &&
                  isa<KernelOp>(target.getParentBlock()->getParentOp())))
    return emitOpError("needs an array, or a number that the kernel takes");
  size_t count = getFormulasAsWritten(*this).indices.size();
  if (count < 2 || count - 2 > (array ? array.getRank() : 0))
    return emitOpError("has more indices than its array has axes");
  if (getStep() < 1)
    return emitOpError("needs a positive number after 'by'");
  return verifyIndices(*this, count);
}

LogicalResult CastOp::verify() {
  if (!isScalarType(getValue().getType()) || !isScalarType(getType()) ||
      getType().isInteger(1))
    return emitOpError("converts one number to another");
  return success();
}

LogicalResult KeyOp::verify() {
  Type number = getValue().getType(), key = getType();
  if (getInverse())
    std::swap(number, key);
  if (!isElementType(number))
    return emitOpError("needs a number that an array can hold");
  if (key != getKeyType(number) && !key.isSignlessInteger(64))
    return emitOpError("needs a key of type ")
           << getScalarTypeName(getKeyType(number));
  return success();
}

LogicalResult LimitOp::verify() {
  return isElementType(getType())
             ? success()
             : emitOpError("needs a type that an array can hold");
}

static LogicalResult verifyPair(Operation *op) {
  Type type = op->getOperand(0).getType();
  if (type != op->getOperand(1).getType() ||
      !(isElementType(type) || type.isIndex()))
    return op->emitOpError("needs two numbers of one type");
  return success();
}

LogicalResult CompareOp::verify() { return verifyPair(*this); }

LogicalResult CombineOp::verify() {
  return isSimpleFold(getFold()) ? verifyPair(*this)
                                 : emitOpError("expected add, min or max");
}

} // namespace dspk::compiler
