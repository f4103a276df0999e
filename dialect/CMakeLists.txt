add_library(dspk_dialect STATIC
  CheckSyntax.cpp
  Dialect.cpp
  FoldSyntax.cpp
  Formulas.cpp
  IndexExpr.cpp
  Literal.cpp
  NumberSyntax.cpp
  Ops.cpp
  OpsSyntax.cpp
  SignatureSyntax.cpp
  Source.cpp
  Syntax.cpp
  Verifiers.cpp)
dspk_use_mlir(dspk_dialect)

dspk_tablegen(dspk_dialect Dialect.td Dialect.h.inc -gen-dialect-decls)
dspk_tablegen(dspk_dialect Dialect.td Dialect.cpp.inc -gen-dialect-defs)
dspk_tablegen(dspk_dialect Dialect.td Enums.h.inc -gen-enum-decls)
dspk_tablegen(dspk_dialect Dialect.td Enums.cpp.inc -gen-enum-defs)
dspk_tablegen(dspk_dialect Dialect.td Types.h.inc -gen-typedef-decls -typedefs-dialect=dspk)
dspk_tablegen(dspk_dialect Dialect.td Types.cpp.inc -gen-typedef-defs -typedefs-dialect=dspk)
dspk_tablegen(dspk_dialect Dialect.td Attrs.h.inc -gen-attrdef-decls -attrdefs-dialect=dspk)
dspk_tablegen(dspk_dialect Dialect.td Attrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=dspk)
dspk_tablegen(dspk_dialect PortableOps.td Ops.h.inc -gen-op-decls)
dspk_tablegen(dspk_dialect PortableOps.td Ops.cpp.inc -gen-op-defs)
