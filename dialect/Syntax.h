// The pieces of syntax that several ops share.

#ifndef DSPK_DIALECT_SYNTAX_H
#define DSPK_DIALECT_SYNTAX_H

#include "dialect/Ops.h"

namespace dspk::compiler {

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

/// Prints the body's arguments under the names that the source gave them.
void nameArguments(Region &region, OpAsmSetValueNameFn setName);

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_H
