// The parser of the kernel language and of its printed form. It builds ops as
// it reads, and keeps no tree. A call reads the function's text again with the
// arguments bound, which is how a function takes any type, or another function.

#ifndef DSPK_DIALECT_SYNTAX_PARSER_H
#define DSPK_DIALECT_SYNTAX_PARSER_H

#include "dialect/syntax/Calculator.h"
#include "dialect/syntax/Declarations.h"
#include "dialect/syntax/Source.h"

#include "llvm/Support/SaveAndRestore.h"

namespace dspk::compiler {

/// The names of one body.
struct Scope {
  enum class Kind : uint8_t {
    /// It may assign only its own names.
    Closed,
    /// A side of an `if`, which may assign what the body around it may.
    Branch,
    /// A signature's shapes, where an unknown name is a new size.
    Shapes
  };

  Kind kind = Kind::Closed;
  Scope *outer = nullptr;
  Bindings names;

  const Binding *find(StringRef name) const;
  /// Null unless `name` is defined, and this body may assign it.
  const Binding *findAssignable(StringRef name) const;
};

/// An element of an array, with the clauses that follow its brackets.
struct Element {
  Cursor start;
  Value array;
  Formulas formulas;
  /// `zero`, `clamp` or `drop`; else empty.
  StringRef edge;
  bool isLive = false;
};

/// The left side of an assignment: a name, or an element.
struct Assignee {
  Cursor start;
  std::optional<Element> element;
  /// The printed form has one name for several values, as in `%r:2`.
  int64_t count = 1;
};

/// `(%i < %N, ...)`, or `%y[%i, ...]`, whose new names run over the array.
struct Axes {
  SmallVector<Cursor, 2> names;
  SmallVector<IndexExpr, 2> counts;
  /// For the second form, at the array.
  std::optional<Cursor> element;

  /// Without their `%`.
  SmallVector<StringRef> getNames() const;
};

struct Parameter {
  Cursor name;
  /// Of a number or of an array's elements. A function's may have none.
  std::optional<TermType> type;
  /// For an array: its shape, over the signature's stand-ins.
  std::optional<Formulas> shape;
  std::optional<Access> access;
  int unitAxis = -1;
  unsigned alignment = 0;
  Attribute preset;

  /// Null unless one value of the IR can stand for it.
  Type getIrType() const;
};

/// A shape may name a size before, or without, its declaration. So shapes are
/// parsed over stand-ins.
struct Signature {
  std::vector<Parameter> parameters;
  Block standIns;
  Scope sizes{Scope::Kind::Shapes};
};

/// What stands between a function's parameters and its body.
struct Traits {
  std::optional<SmallVector<TermType>> results;
  /// At the values after `identity`, which make the function a fold.
  std::optional<Cursor> identity;
  bool commutes = false;
};

/// A body that is built before it is known where it goes.
struct Arm {
  Block block;
  Terms results;
};

/// Whether `token` is `=`, or `+=` or its like.
bool isAssignment(StringRef token);

class Parser : private OpBuilder::Listener {
public:
  Parser(const Declarations &declarations, ModuleOp module,
         std::vector<Reference> *references);

  /// Adds what it declares to the module.
  void parseDeclaration(const Declaration &declaration);

private:
  friend class UpstreamParser;
  using Restore = llvm::SaveAndRestore<Cursor>;

  /// Counts a level of the parser's recursion for as long as it lives.
  class Nested {
  public:
    explicit Nested(Parser &parser);
    ~Nested() { --parser.depth; }

  private:
    Parser &parser;
  };

  /// Makes new names go to a scope of their own, and new ops to `block`, for as
  /// long as it lives.
  class Inside {
  public:
    Inside(Parser &parser, Block *block,
           Scope::Kind kind = Scope::Kind::Closed);
    Scope scope;

  private:
    Nested nested;
    OpBuilder::InsertionGuard insertion;
    llvm::SaveAndRestore<Scope *> entered;
  };

  // Names and places, in Parser.cpp.

  void notifyOperationInserted(Operation *, OpBuilder::InsertPoint) override {
    ++uncountedOps;
  }
  /// Makes `place` the location of the next ops and errors, and gives it.
  Location moveTo(const Cursor &place);
  [[noreturn]] void fail(const Cursor &place, const Twine &message);
  /// Calls `parseItem` for each of a list between `open` and its partner.
  void parseList(StringRef open, function_ref<void()> parseItem);
  /// What the name at `place` stands for.
  Term lookUp(const Cursor &place);
  void define(const Cursor &place, const Term &term, bool isFixed = true);
  void assign(const Cursor &place, const Term &term);
  void noteReference(const Cursor &place, const Cursor &definition,
                     const Term &term);
  /// A type by its name, if `name` is one.
  std::optional<TermType> findType(StringRef name);
  TermType parseType();
  Type parseScalarType();

  // Kernels.cpp

  void parseTunable(const Declaration &declaration);
  void parseKernel(const Declaration &declaration);
  Bindings parseTemplateArguments();
  /// False if the kernel is a template, of which nothing is compiled.
  bool parseGenerics(const Bindings *arguments);
  ChoiceAttr parseChoice(StringRef name);
  FastAttr parseFastCase();
  void buildKernel(const Declaration &declaration, Cursor text);
  void parseSignature(Signature &signature);
  void parseParameter(Signature &signature);
  Attribute parseDefault(Type type);
  /// Gives `routine` its parameters and a body, and names them in the scope.
  Block *declare(Operation *routine, Signature &signature);

  // Functions.cpp

  void parseFunction(const Declaration &declaration);
  Traits parseTraits();
  Terms parseFunctionBody(const Traits &traits);
  Term parseFunctionName();
  bool isAtLambda();
  /// Among a kernel's generic arguments, it ends at `>` too.
  Term parseLambda(bool endsAtAngle = false);
  Terms parseArguments();
  Term call(const Term &callee, const Terms &arguments, const Cursor &place);
  Terms expand(const Function &function, const Terms &arguments,
               const Cursor &place);
  void bindArguments(const Function &function, Signature &signature,
                     const Terms &arguments, const Cursor &place);

  // Expressions.cpp

  Term parseExpression();
  /// Expressions between commas, with the items of any list spliced in.
  Terms parseExpressions();
  /// Operands and the operators that bind at least as tightly as `level`.
  Term parseOperation(unsigned level);
  Term parseProduct();
  Term parseSum();
  Term parseComparisons(Term lhs);
  Term parseLogical(const Term &lhs);
  Term parseConditional(const Term &condition);
  Term parseUnary();
  Term parsePrimary();
  Term parseNumber();
  Term parseWord();
  IndexExpr parseIndex();
  SmallVector<IndexExpr, 2> parseIndices();
  SmallVector<IndexExpr, 2> parseConditions();
  Element parseElement(bool isWritten);
  Term load(const Element &element, Type printed = {});
  /// Moves an arm that only loads and computes to the builder, with its loads
  /// under `condition` or its opposite.
  void hoist(Arm &arm, const Term &condition, bool whenTrue);

  // Statements.cpp

  /// What a body's `dspk.yield` gives, and where it stands.
  struct Yield {
    Cursor place;
    Terms terms;
  };
  /// From `{` to `}`.
  Yield parseBlock();
  Yield parseStatements();
  void parseStatement();
  void parseAssignment();
  Assignee parseAssignee();
  /// From the `=` or `+=` on. All values are computed before any is assigned.
  void parseAssigned(ArrayRef<Assignee> targets);
  void store(const Element &element, ValueRange values);
  SmallVector<Value> getStoredValues(const Element &element, Terms terms);
  void parseIf();
  /// Joins two arms in an `scf.if`, and gives the results of the one that runs.
  Terms branch(const Term &condition, Arm &then, Arm &otherwise);
  void createYield(const Yield &yield);

  // Loops.cpp

  Axes parseAxes();
  /// Names the axes of the body that is being built, and parses its `where`.
  void enterAxes(const Axes &axes, ValueRange indices);
  Yield parseLoopBody(const Axes &axes);
  Terms parseParallel();
  Terms parseLoop();
  /// The names that the body at the cursor assigns, and the scope may too.
  SmallVector<Cursor> findVariables();
  /// Converts what a loop carries on to the type with which it started.
  Term keepType(const Term &term, TermType type, const Cursor &name);
  std::optional<Level> parseLevel();

  // Folds.cpp

  bool isAtAxes(bool mayBeDefined = false);
  Term parseFoldName();
  /// `add`, `min` or `max`, or empty for a function with an identity.
  StringRef getFoldName(const Term &fold);
  Traits getTraits(const Function &fold);
  /// Converts terms to the types that a fold's parameters state.
  void takeDeclaredTypes(const Term &fold, Terms &terms);
  Terms getIdentity(const Term &fold, ArrayRef<TermType> types);
  /// Gives `state` the fold's name, or its region and identity.
  void addFold(OperationState &state, const Term &fold,
               ArrayRef<TermType> types);
  void parseCombiner(OperationState &state, ArrayRef<TermType> types);
  /// The expression `sum (...) ...` and its like, from the axes on.
  Term parseReduction(const Term &fold, const Cursor &start);
  Term createScan(const Terms &arguments, bool isExclusive);
  Terms parseReduceOp();
  Terms parseScanOp();
  Terms parseAccumulateOp();

  // Ops.cpp: the rest of the form with one op a line.

  Terms parseOp();
  Type parseResultType(Type usual);
  template <typename Enum>
  Enum parseEnum(StringRef options);
  Value parseValue();
  Terms parseLoadOp();
  /// What `dspk.store` and `dspk.accumulate` share.
  std::pair<Element, SmallVector<Value>> parseWrite();
  Terms parseStoreOp();
  Terms parseScratchOp();
  Terms parseCallOp();
  Terms parseGridOp();

  // Examples.cpp: what a file tells the checker.

  void parseExample(const Declaration &declaration);
  Attribute parseLiteral();
  DictionaryAttr parseLiterals();
  Terms parseInputsOp();
  Terms parseDrawOp();

  const Declarations &declarations;
  ModuleOp module;
  MLIRContext *context;
  std::vector<Reference> *references;
  /// The places that have a reference, since text may be read many times.
  DenseSet<const char *> referenced;

  Calculator calculator;
  ImplicitLocOpBuilder &builder;
  Cursor cursor;
  /// Where the op in hand starts.
  Cursor opStart;
  Scope *scope = nullptr;
  /// The generic types of the kernel in hand.
  SmallVector<ChoiceAttr> choices;
  /// The functions that are being read, and where the innermost was called.
  SmallVector<const char *> active;
  std::optional<Location> caller;
  unsigned depth = 0, expressionDepth = 0;
  /// Of the kernel or function in hand.
  size_t calls = 0, ops = 0, uncountedOps = 0;
};

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_PARSER_H
