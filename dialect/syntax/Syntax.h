// The pieces of syntax that several ops share.

#ifndef DSPK_DIALECT_SYNTAX_SYNTAX_H
#define DSPK_DIALECT_SYNTAX_SYNTAX_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

using Arguments = SmallVector<OpAsmParser::Argument>;

/// The value of a name that is already defined; else null, after an error.
Value lookUp(OpAsmParser &parser,
             const OpAsmParser::UnresolvedOperand &operand);

/// Parses a value that is already defined, so that its type need not be given.
ParseResult parseValue(OpAsmParser &parser, Value &value);

/// The same, as a directive of an assembly format.
ParseResult parseUntyped(OpAsmParser &parser,
                         OpAsmParser::UnresolvedOperand &operand, Type &type);
void printUntyped(OpAsmPrinter &printer, Operation *, Value value, Type);

/// Parses index expressions. `resolve` gives the value of a name, or reports
/// why it has none and gives null.
class ExprParser {
public:
  using Resolver = std::function<Value(const OpAsmParser::UnresolvedOperand &)>;

  explicit ExprParser(OpAsmParser &parser, Resolver resolve = {});

  ParseResult parse(IndexExpr &expr);
  /// `[` expr, ... `]`
  ParseResult parseIndices(SmallVectorImpl<IndexExpr> &indices);
  /// `(` expr `<` expr, ... `)`
  ParseResult parseConditions(SmallVectorImpl<IndexExpr> &conditions);
  /// Conditions after `where`, or nothing.
  ParseResult parseWhere(SmallVectorImpl<IndexExpr> &conditions);

private:
  ParseResult parseProduct(IndexExpr &expr);
  ParseResult parseFactor(IndexExpr &expr);

  OpAsmParser &parser;
  Resolver resolve;
  unsigned depth = 0;
};

void printExpr(OpAsmPrinter &printer, const IndexExpr &expr);
void printIndices(OpAsmPrinter &printer, ArrayRef<IndexExpr> indices);
void printConditions(OpAsmPrinter &printer, ArrayRef<IndexExpr> conditions);
void printWhere(OpAsmPrinter &printer, ArrayRef<IndexExpr> conditions);

/// A number type by its short name: `real`, `f32`, `u16`, `index`, or a
/// generic type's name. With `complex` given, also `complex` and
/// `complex<f32>`.
ParseResult parseScalarType(OpAsmParser &parser, Type &type,
                            bool *complex = nullptr);
std::string getScalarTypeName(Type type, bool complex = false);

/// A body whose terminator is left out when it yields nothing.
ParseResult parseBody(OpAsmParser &parser, OperationState &state,
                      ArrayRef<OpAsmParser::Argument> arguments);
void printBody(OpAsmPrinter &printer, Region &region);

/// `(` %i `<` count, ... `)`
ParseResult parseAxes(OpAsmParser &parser, OperationState &state,
                      Arguments &arguments, Formulas &formulas);
void printAxes(OpAsmPrinter &printer, Operation *op);

/// An optional `where` over `axes`, any further clauses, and a body.
ParseResult parseBodyWhere(OpAsmParser &parser, OperationState &state,
                           ArrayRef<OpAsmParser::Argument> axes,
                           function_ref<ParseResult()> parseClauses = {});

/// A fold's name, as the attribute `fold`.
ParseResult parseFold(OpAsmParser &parser, OperationState &state);

/// The attribute `level`, if one stands here.
void parseLevel(OpAsmParser &parser, OperationState &state);

/// An enum's keyword, if one stands here, as the attribute `name`.
template <typename AttrT>
ParseResult parseOptionalEnum(OpAsmParser &parser, OperationState &state,
                              StringRef name, ArrayRef<StringRef> keywords) {
  StringRef keyword;
  if (parser.parseOptionalKeyword(&keyword, keywords))
    return failure();
  using Enum = decltype(AttrT().getValue());
  if (std::optional<Enum> value = symbolizeEnum<Enum>(keyword))
    state.addAttribute(name, AttrT::get(parser.getContext(), *value));
  return success();
}

/// Prints the body's arguments under the names that the source gave them.
void nameArguments(Region &region, OpAsmSetValueNameFn setName);

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_SYNTAX_H
