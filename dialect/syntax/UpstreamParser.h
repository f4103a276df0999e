// The parts of a kernel file that MLIR parses: the ops of `arith`, `math`,
// `scf` and `vector`, those of dspk that TableGen gives a syntax, and their
// types and attributes. Errors are thrown.

#ifndef DSPK_DIALECT_SYNTAX_UPSTREAMPARSER_H
#define DSPK_DIALECT_SYNTAX_UPSTREAMPARSER_H

#include "dialect/syntax/Cursor.h"

namespace dspk::compiler {

class Parser;

Type parseUpstreamType(Cursor &cursor, MLIRContext *context);
/// With `type` given, a number need not state its own.
Attribute parseUpstreamAttribute(Cursor &cursor, MLIRContext *context,
                                 Type type = {});

/// Builds an op whose attributes came from the source, and so may be wrong.
Operation *createUpstreamOp(OperationState &state, OpBuilder &builder);

/// Parses the op whose name is at `start`, from after that name.
Operation *parseUpstreamOp(Parser &parser, const Cursor &start);

} // namespace dspk::compiler

#endif // DSPK_DIALECT_SYNTAX_UPSTREAMPARSER_H
