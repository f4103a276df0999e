// The printed form: one op a line, which the parser reads again.

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

static void printExpr(OpAsmPrinter &printer, const IndexExpr &expr);

static void printFactor(OpAsmPrinter &printer, const IndexExpr &expr) {
  bool simple = expr.getValue() || expr.getConstant();
  printer << (simple ? "" : "(");
  printExpr(printer, expr);
  printer << (simple ? "" : ")");
}

static void printAtom(OpAsmPrinter &printer, const Atom &atom) {
  Atom::Kind kind = atom.getKind();
  if (kind == Atom::Leaf) {
    printer << atom.getValue();
  } else if (kind == Atom::Lane) {
    printer << "lane";
  } else if (kind == Atom::Min || kind == Atom::Max) {
    printer << (kind == Atom::Min ? "min(" : "max(");
    printExpr(printer, atom.getLhs());
    printer << ", ";
    printExpr(printer, atom.getRhs());
    printer << ")";
  } else {
    printFactor(printer, atom.getLhs());
    printer << (kind == Atom::Mul        ? " * "
                : kind == Atom::FloorDiv ? " floordiv "
                                         : " mod ");
    printFactor(printer, atom.getRhs());
  }
}

static void printExpr(OpAsmPrinter &printer, const IndexExpr &expr) {
  bool first = true;
  auto printSign = [&](int64_t number) {
    if (!first)
      printer << (number < 0 ? " - " : " + ");
    else if (number < 0)
      printer << "-";
    first = false;
  };
  for (const auto &[atom, factor] : expr.getTerms()) {
    bool divides =
        atom.getKind() == Atom::FloorDiv || atom.getKind() == Atom::Mod;
    bool enclose = divides && (std::abs(factor) != 1 || (first && factor < 0));
    printSign(factor);
    if (std::abs(factor) != 1)
      printer << std::abs(factor) << " * ";
    printer << (enclose ? "(" : "");
    printAtom(printer, atom);
    printer << (enclose ? ")" : "");
  }
  if (first || expr.getOffset() != 0) {
    printSign(expr.getOffset());
    printer << std::abs(expr.getOffset());
  }
}

static void printIndices(OpAsmPrinter &printer, ArrayRef<IndexExpr> indices) {
  printer << "[";
  llvm::interleaveComma(indices, printer,
                        [&](const IndexExpr &e) { printExpr(printer, e); });
  printer << "]";
}

static void printConditions(OpAsmPrinter &printer,
                            ArrayRef<IndexExpr> conditions) {
  printer << "(";
  llvm::interleaveComma(conditions, printer, [&](const IndexExpr &condition) {
    // Each term goes to the side where it is positive.
    bool strict = condition.getOffset() < 0;
    IndexExpr lhs = strict ? -condition.getOffset() - 1 : 0;
    for (const auto &[atom, factor] : condition.getTerms())
      if (factor < 0)
        lhs += IndexExpr(atom) * -factor;
    printExpr(printer, lhs);
    printer << (strict ? " < " : " <= ");
    printExpr(printer, condition + lhs + (strict ? 1 : 0));
  });
  printer << ")";
}

static void printWhere(OpAsmPrinter &printer, ArrayRef<IndexExpr> conditions) {
  if (conditions.empty())
    return;
  printer << " where ";
  printConditions(printer, conditions);
}

static void printBody(OpAsmPrinter &printer, Region &region) {
  printer << " ";
  printer.printRegion(region, /*printEntryBlockArgs=*/false,
                      region.front().getTerminator()->getNumOperands() > 0);
}

static void printAxes(OpAsmPrinter &printer, Operation *op) {
  printer << " (";
  Formulas formulas = getFormulasAsWritten(op);
  llvm::interleaveComma(
      llvm::enumerate(formulas.indices), printer, [&](auto axis) {
        printer << op->getRegion(0).getArgument(axis.index()) << " < ";
        printExpr(printer, axis.value());
      });
  printer << ")";
}

static void printResultType(OpAsmPrinter &printer, Type type) {
  if (isa<VectorType>(type))
    printer << " : " << type;
}

static void printCombiner(OpAsmPrinter &printer, Region &region,
                          ValueRange identity, bool commutative) {
  if (region.empty())
    return;
  ValueRange arguments = region.getArguments();
  printer << (commutative ? " combine commutative (" : " combine (")
          << arguments.take_front(identity.size()) << ") with ("
          << arguments.take_back(identity.size()) << ") identity (" << identity
          << ")";
  printBody(printer, region);
}

static void printParameter(OpAsmPrinter &printer, BlockArgument argument) {
  Attribute preset = getParameter(argument).getPreset();
  printer << argument << ": ";
  if (isa_and_present<FlatSymbolRefAttr>(preset)) {
    printer << preset;
  } else if (auto array = dyn_cast<ArrayType>(argument.getType())) {
    printer << stringifyAccess(array.getAccess()) << " "
            << getScalarTypeName(array.getElement(), array.getComplex());
    printIndices(printer, getShape(argument));
    if (array.getUnitAxis() >= 0)
      printer << " unit " << array.getUnitAxis();
    if (array.getAlignment())
      printer << " align " << array.getAlignment();
  } else {
    printer << getScalarTypeName(argument.getType());
    if (preset) {
      printer << " = ";
      printer.printAttributeWithoutType(preset);
    }
  }
}

static void printParameters(OpAsmPrinter &printer, Block *body, size_t count) {
  printer << "(";
  llvm::interleaveComma(body->getArguments().take_front(count), printer,
                        [&](BlockArgument a) { printParameter(printer, a); });
  printer << ")";
}

static void printLiteral(OpAsmPrinter &printer, Attribute literal) {
  if (auto list = dyn_cast<ArrayAttr>(literal)) {
    printer << "[";
    llvm::interleaveComma(list, printer,
                          [&](Attribute item) { printLiteral(printer, item); });
    printer << "]";
    return;
  }
  auto real = dyn_cast<FloatAttr>(literal);
  if (!real || real.getValue().isFinite())
    return printer.printAttributeWithoutType(literal);
  printer << (real.getValue().isNaN()        ? "nan"
              : real.getValue().isNegative() ? "-inf"
                                             : "inf");
}

static void printLiterals(OpAsmPrinter &printer, DictionaryAttr literals) {
  printer << "(";
  llvm::interleaveComma(literals, printer, [&](NamedAttribute entry) {
    printer << "%" << entry.getName().strref() << " = ";
    printLiteral(printer, entry.getValue());
  });
  printer << ")";
}

static void print(OpAsmPrinter &printer, WhereOp op) {
  printer << " ";
  printConditions(printer, getFormulasAsWritten(op).conditions);
}

static void print(OpAsmPrinter &printer, ParallelOp op) {
  if (std::optional<Level> level = op.getLevel())
    printer << " " << stringifyLevel(*level);
  printAxes(printer, op);
  printBody(printer, op.getRegion());
}

static void print(OpAsmPrinter &printer, LoopOp op) {
  printAxes(printer, op);
  if (!op.getCarried().empty()) {
    printer << " carry (";
    llvm::interleaveComma(
        llvm::zip(op.getCarried(), op.getInitial()), printer, [&](auto pair) {
          printer << std::get<0>(pair) << " = " << std::get<1>(pair);
        });
    printer << ")";
  }
  if (std::optional<ArrayRef<int64_t>> flags = op.getFlags()) {
    printer << " while (";
    llvm::interleaveComma(*flags, printer, [&](int64_t flag) {
      printer << op.getCarried()[flag];
    });
    printer << ")";
  }
  if (op.getUnrolled())
    printer << " unrolled";
  if (std::optional<StringRef> fold = op.getFold())
    printer << " fold " << *fold;
  if (op.getUnroll() != 1)
    printer << " unroll " << op.getUnroll();
  if (op.getRoll())
    printer << " roll";
  printBody(printer, op.getRegion());
}

static void print(OpAsmPrinter &printer, YieldOp op) {
  printer << " " << op.getValues();
}

static void print(OpAsmPrinter &printer, LoadOp op) {
  Formulas formulas = getFormulasAsWritten(op);
  printer << " " << op.getArray();
  printIndices(printer, formulas.indices);
  printer << (op.getLive() ? " live" : "");
  if (std::optional<Edge> edge = op.getEdge())
    printer << " edge " << stringifyEdge(*edge);
  printWhere(printer, formulas.conditions);
  if (Type type = op.getType(0);
      type != getArrayType(op.getArray()).getElement())
    printer << " : " << type;
}

static void print(OpAsmPrinter &printer, StoreOp op) {
  Formulas formulas = getFormulasAsWritten(op);
  printer << " " << op.getValues() << ", " << op.getArray();
  printIndices(printer, formulas.indices);
  printer << (op.getDrops() ? " edge drop" : "");
  printWhere(printer, formulas.conditions);
}

static void print(OpAsmPrinter &printer, AccumulateOp op) {
  Formulas formulas = getFormulasAsWritten(op);
  printer << " " << op.getFold() << " " << op.getValue() << ", "
          << op.getArray();
  printIndices(printer, formulas.indices);
  printer << (op.getDrops() ? " edge drop" : "");
  printWhere(printer, formulas.conditions);
}

static void print(OpAsmPrinter &printer, IndexOp op) {
  printer << " ";
  printExpr(printer, getFormulasAsWritten(op).indices.front());
  printResultType(printer, op.getType());
}

static void print(OpAsmPrinter &printer, TestOp op) {
  printer << " ";
  printConditions(printer, getFormulasAsWritten(op).conditions);
  printResultType(printer, op.getType());
}

static void print(OpAsmPrinter &printer, RequireOp op) {
  printer << " ";
  printConditions(printer, getFormulasAsWritten(op).conditions);
}

static void print(OpAsmPrinter &printer, GridOp op) {
  printer << " ";
  printIndices(printer, getFormulasAsWritten(op).indices);
  printer << " threads " << op.getThreads();
}

static void print(OpAsmPrinter &printer, ScratchOp op) {
  printer << " "
          << getScalarTypeName(op.getType().getElement(),
                               op.getType().getComplex());
  printIndices(printer, getFormulasAsWritten(op).indices);
  SmallVector<StringRef> elided = {"formulas"};
  if (op.getLaneAxes() == 0)
    elided.push_back("laneAxes");
  printer.printOptionalAttrDict(op->getAttrs(), elided);
}

static void print(OpAsmPrinter &printer, ReduceOp op) {
  if (std::optional<StringRef> fold = op.getFold())
    printer << " " << *fold;
  if (std::optional<Level> level = op.getLevel())
    printer << " " << stringifyLevel(*level);
  printAxes(printer, op);
  if (op.getFold() == "smallest")
    printer << " into " << getPlainOperands(op);
  printBody(printer, op.getRegion());
  printCombiner(printer, op.getCombiner(), getPlainOperands(op),
                op.getCommutative());
}

static void print(OpAsmPrinter &printer, ScanOp op) {
  if (op.getExclusive())
    printer << " exclusive";
  if (std::optional<StringRef> fold = op.getFold())
    printer << " " << *fold;
  printer << " " << op.getTerms();
  printCombiner(printer, op.getCombiner(),
                op.getInputs().drop_front(op.getNumResults()),
                op.getCommutative());
}

static void print(OpAsmPrinter &printer, CastOp op) {
  printer << " " << op.getValue() << " to " << getScalarTypeName(op.getType());
}

static void print(OpAsmPrinter &printer, KeyOp op) {
  printer << " " << op.getValue();
  if (op.getInverse())
    printer << " to " << getScalarTypeName(op.getType());
}

static void print(OpAsmPrinter &printer, LimitOp op) {
  printer << " " << stringifyLimit(op.getWhich()) << " : "
          << getScalarTypeName(op.getType());
}

static void print(OpAsmPrinter &printer, CompareOp op) {
  printer << " " << stringifyOrder(op.getOrder()) << " " << op.getOperands();
}

static void print(OpAsmPrinter &printer, CombineOp op) {
  printer << " " << op.getFold() << " " << op.getOperands();
}

static void print(OpAsmPrinter &printer, KernelOp op) {
  printer << " ";
  printer.printSymbolName(op.getSymName());
  if (!op.getChoices().empty()) {
    printer << "<";
    llvm::interleaveComma(
        op.getChoices().getAsRange<ChoiceAttr>(), printer,
        [&](ChoiceAttr choice) {
          printer << choice.getTypeName() << ": ";
          llvm::interleave(
              choice.getTypes().getAsValueRange<TypeAttr>(), printer,
              [&](Type type) { printer << getScalarTypeName(type); }, " | ");
          if (choice.getChosen())
            printer << " = " << getScalarTypeName(choice.getChosen());
        });
    printer << ">";
  }
  printParameters(printer, op.getBody(), op.getParameters().size());
  if (op.getPlain())
    printer << " plain";
  for (FastAttr fast : op.getCases().getAsRange<FastAttr>()) {
    printer << " fast " << fast.getCaseName() << "(";
    llvm::ListSeparator comma;
    for (BlockArgument argument : op.getBody()->getArguments())
      if (auto value = fast.getValues().getAs<IntegerAttr>(getName(argument)))
        printer << StringRef(comma) << argument
                << (isa<ArrayType>(argument.getType()) ? ": " : " = ")
                << value.getInt();
    printer << ")";
  }
  printBody(printer, op.getRegion());
}

static void print(OpAsmPrinter &printer, FuncOp op) {
  printer << " ";
  printer.printSymbolName(op.getSymName());
  printParameters(printer, op.getBody(), op.getParameters().size());
  TypeRange results = op.getBody()->getTerminator()->getOperandTypes();
  printer << (results.empty() ? "" : " -> ");
  llvm::interleaveComma(results, printer,
                        [&](Type type) { printer << getScalarTypeName(type); });
  printBody(printer, op.getRegion());
}

static void print(OpAsmPrinter &printer, ExampleOp op) {
  printer << " " << op.getKernelAttr();
  printLiterals(printer, op.getGiven());
  printer << " -> ";
  printLiterals(printer, op.getExpected());
}

static void print(OpAsmPrinter &printer, InputsOp op) {
  printer << " ";
  printConditions(printer, getFormulasAsWritten(op).conditions);
  if (OperandRange arrays = getPlainOperands(op); !arrays.empty())
    printer << " unwritten (" << arrays << ")";
  printBody(printer, op.getRegion());
}

static void print(OpAsmPrinter &printer, DrawOp op) {
  Formulas formulas = getFormulasAsWritten(op);
  IndexExpr high = formulas.indices.pop_back_val();
  IndexExpr low = formulas.indices.pop_back_val();
  printer << " " << op.getTarget();
  if (!formulas.indices.empty())
    printIndices(printer, formulas.indices);
  if (op.getUnbounded())
    return;
  printer << " from ";
  if (std::optional<ArrayRef<double>> reals = op.getReals()) {
    llvm::interleave(
        *reals, printer, [&](double bound) { printer << APFloat(bound); },
        " to ");
    return;
  }
  printExpr(printer, low);
  printer << " to ";
  printExpr(printer, high);
  if (op.getStep() != 1)
    printer << " by " << op.getStep();
  printer << (op.getDistinct() ? " distinct" : "");
}

static void print(OpAsmPrinter &printer, TunableOp op) {
  printer << " ";
  printer.printSymbolName(op.getSymName());
  printer << " [";
  llvm::interleaveComma(op.getCandidates(), printer);
  printer << "] " << op.getDocAttr();
}

llvm::unique_function<void(Operation *, OpAsmPrinter &)>
DspkDialect::getOperationPrinter(Operation *) const {
  return [](Operation *any, OpAsmPrinter &printer) {
    TypeSwitch<Operation *>(any)
        .Case<AccumulateOp, CastOp, CombineOp, CompareOp, DrawOp, ExampleOp,
              FuncOp, GridOp, IndexOp, InputsOp, KernelOp, KeyOp, LimitOp,
              LoadOp, LoopOp, ParallelOp, ReduceOp, RequireOp, ScanOp,
              ScratchOp, StoreOp, TestOp, TunableOp, WhereOp, YieldOp>(
            [&](auto op) { print(printer, op); });
  };
}

/// Prints a body's arguments under the names that the source gave them.
static void nameArguments(Region &region, OpAsmSetValueNameFn setName) {
  for (BlockArgument argument : region.getArguments())
    if (StringRef name = getName(argument); !name.empty())
      setName(argument, name);
}

void KernelOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

void FuncOp::getAsmBlockArgumentNames(Region &region,
                                      OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

void ParallelOp::getAsmBlockArgumentNames(Region &region,
                                          OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

void LoopOp::getAsmBlockArgumentNames(Region &region,
                                      OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

void ReduceOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

} // namespace dspk::compiler
