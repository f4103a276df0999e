// A warp multiplies by `mma.sync`, from operands that it first loads into its
// registers. A group of four does so by `wgmma`, which reads shared memory by
// itself. LLVM has no intrinsic for the latter.

#include "codegen/llvm/NvidiaMatrices.h"

#include "passes/matrix/Unit.h"
#include "passes/transforms/IndexArithmetic.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace dspk::compiler::nvidia {

/// The registers of an operand of 16 rows, and the sums of one `mma.sync`.
static constexpr int64_t kRegisters = 4;
/// The fields of a `wgmma` descriptor beside the address: lines with a swizzle
/// of 128 bytes, whose groups of eight lie 1024 bytes apart. It counts in
/// pieces.
static constexpr int64_t kDescriptor =
    int64_t{1} << 62 | int64_t{kPanelAlignment / unit::kPieceBytes} << 32 |
    int64_t{1} << 16;

static Type getStruct(Type type, size_t count) {
  return LLVM::LLVMStructType::getLiteral(type.getContext(),
                                          SmallVector<Type>(count, type));
}

static Values getMembers(OpBuilder &builder, Value whole) {
  Values members;
  for (int64_t i = 0;
       i < std::ssize(cast<LLVM::LLVMStructType>(whole.getType()).getBody());
       ++i)
    members.push_back(
        LLVM::ExtractValueOp::create(builder, whole.getLoc(), whole, i));
  return members;
}

/// Calls an intrinsic that gives `count` values of `type`.
static Values call(OpBuilder &builder, Location loc, const Twine &name,
                   Type type, size_t count, ValueRange operands) {
  return getMembers(builder,
                    LLVM::CallIntrinsicOp::create(
                        builder, loc, getStruct(type, count),
                        builder.getStringAttr("llvm.nvvm." + name), operands)
                        .getResult(0));
}

/// PTX that gives `floats` results, and that no access to memory moves across.
static Values assemble(OpBuilder &builder, Location loc, StringRef text,
                       size_t floats, StringRef inputs, ValueRange operands) {
  std::string constraints;
  for (size_t i = 0; i < floats; ++i)
    constraints += "=f,";
  auto op = LLVM::InlineAsmOp::create(
      builder, loc, floats ? getStruct(builder.getF32Type(), floats) : Type(),
      operands, text, constraints + inputs.str() + "~{memory}",
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
  return floats ? getMembers(builder, op.getRes()) : Values();
}

static Type getHalves(OpBuilder &builder) {
  return withWidth(builder.getF16Type(), 2);
}

/// One step of 16 rows of an operand. Each register holds half the rows and
/// half the terms. The instructions want a left operand's by terms, and a right
/// one's by rows.
static Values loadFragment(OpBuilder &builder, MultiplyOp op, unsigned side,
                           int64_t first, int64_t step, const IndexExpr &member,
                           Locator locate) {
  Location loc = op.getLoc();
  Value array = op.getOperand(2 * side);
  Type element = getArrayType(array).getElement();
  int64_t line = unit::count(unit::kLineBytes, element),
          half = unit::getStep(element) / 2;
  auto getAddress = [&](const IndexExpr &reg, const IndexExpr &row,
                        const IndexExpr &column) {
    IndexExpr lower = mod(reg, 2), later = floorDiv(reg, 2);
    if (side == 1)
      std::swap(lower, later);
    auto compute = [&](const IndexExpr &expr) {
      return IndexArithmetic(builder, loc).compute(expr);
    };
    return locate(
        array,
        compute(IndexExpr::of(op.getOperand(2 * side + 1)) +
                (step / line + first) * line +
                unit::locate(builder, element, lower * unit::kQuarter + row,
                             later * half + column + step % line, compute)));
  };
  Values registers;
  if (element.isF64()) {
    for (int64_t reg = 0; reg < kRegisters; ++reg)
      registers.push_back(LLVM::LoadOp::create(
          builder, loc, element,
          getAddress(reg, floorDiv(member, half), mod(member, half))));
    return registers;
  }
  // Each thread names one row of one register.
  registers = call(builder, loc, "ldmatrix.sync.aligned.m8n8.x4.b16",
                   builder.getI32Type(), kRegisters,
                   getAddress(floorDiv(member, unit::kQuarter),
                              mod(member, unit::kQuarter), 0));
  if (element.isInteger(32))
    for (Value &word : registers)
      word = LLVM::BitcastOp::create(builder, loc, getHalves(builder), word);
  return registers;
}

/// Adds a product of 16 rows by 8 columns to `held`.
static void multiplyFragments(OpBuilder &builder, Location loc,
                              ArrayRef<Value> left, ArrayRef<Value> right,
                              MutableArrayRef<Value> held,
                              const Target &target) {
  Type type = held.front().getType();
  auto multiply = [&](StringRef shape, ArrayRef<Value> rows,
                      ArrayRef<Value> columns, MutableArrayRef<Value> sums) {
    Values operands(rows);
    llvm::append_range(operands, columns);
    llvm::append_range(operands, sums);
    llvm::copy(call(builder, loc, "mma." + shape, type, sums.size(), operands),
               sums.begin());
  };
  if (!type.isF64())
    multiply(type.isF32() ? "m16n8k16.row.col.f32.f32" : "m16n8k32.row.col.s8",
             left, right, held);
  else if (target.cpu == "sm_90")
    multiply("m16n8k8.row.col.f64", left, right, held);
  else
    for (size_t reg = 0; reg < left.size(); ++reg)
      multiply("m8n8k4.row.col.f64", left[reg], right[reg / 2],
               held.slice(reg % 2 * 2, 2));
}

static Value multiplyInWarp(OpBuilder &builder, MultiplyOp op, Value thread,
                            Locator locate, const Target &target) {
  Values sums =
      toScalars(builder, op.getAddend() ? op.getAddend()
                                        : createConstant(builder, op.getLoc(),
                                                         op.getType(), 0));
  auto columns = static_cast<int64_t>(op.getColumns());
  for (ArrayRef<int64_t> steps = op.getSteps(); !steps.empty();
       steps = steps.drop_front(2)) {
    std::map<std::pair<unsigned, int64_t>, Values> fragments;
    auto getFragment = [&](unsigned side, int64_t row) {
      int64_t first = row - row % unit::kSquare;
      Values &fragment = fragments[{side, first}];
      if (fragment.empty())
        fragment = loadFragment(builder, op, side, first, steps[side],
                                mod(Atom(thread), unit::kThreads), locate);
      return ArrayRef(fragment);
    };
    for (int64_t i = 0; i < std::ssize(sums); i += kRegisters) {
      auto [row, column] = unit::getPlace(i, columns);
      ArrayRef<Value> left = getFragment(0, row),
                      right = getFragment(1, column);
      multiplyFragments(builder, op.getLoc(), left,
                        right.slice(column / unit::kQuarter % 2 * 2, 2),
                        MutableArrayRef(sums).slice(i, kRegisters), target);
    }
  }
  return fromScalars(builder, sums);
}

static Value multiplyInGroup(OpBuilder &builder, MultiplyOp op, Value thread,
                             Locator locate) {
  Location loc = op.getLoc();
  Type word = builder.getI32Type(), wide = builder.getI64Type();
  int64_t piece = unit::count(unit::kPieceBytes, word);
  IndexExpr rowsBefore =
      mod(floorDiv(Atom(thread), unit::kThreads), unit::kGroup) * unit::kSquare;
  Values descriptors;
  for (unsigned side : {0, 1}) {
    IndexExpr first = IndexExpr::of(op.getOperand(2 * side + 1));
    if (side == 0)
      first = first - rowsBefore * unit::count(unit::kLineBytes, word);
    Value address = LLVM::PtrToIntOp::create(
        builder, loc, word,
        locate(op.getOperand(2 * side),
               IndexArithmetic(builder, loc).compute(first)));
    Value pieces = arith::DivUIOp::create(
        builder, loc, address,
        createInteger(builder, loc, word, unit::kPieceBytes));
    descriptors.push_back(arith::OrIOp::create(
        builder, loc, arith::ExtUIOp::create(builder, loc, wide, pieces),
        createInteger(builder, loc, wide, kDescriptor)));
  }

  size_t count = getWidth(op.getType());
  std::string sums = llvm::join(
      llvm::map_range(llvm::seq(count),
                      [](size_t i) { return "$" + std::to_string(i); }),
      ",");
  std::string text = "wgmma.fence.sync.aligned;\n", inputs;
  Values operands;
  for (auto [i, step] : llvm::enumerate(op.getSteps())) {
    operands.push_back(
        arith::AddIOp::create(builder, loc, descriptors[i % 2],
                              createInteger(builder, loc, wide, step / piece)));
    inputs += "l,";
    if (i % 2 == 1)
      text += llvm::formatv("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.f16."
                            "f16 {{{1}}, ${2}, ${3}, {4}, 1, 1, 0, 0;\n",
                            op.getColumns(), sums, count + i - 1, count + i,
                            int{i > 1});
  }
  return fromScalars(
      builder, assemble(builder, loc, text + "wgmma.commit_group.sync.aligned;",
                        count, inputs, operands));
}

Value lower(OpBuilder &builder, MultiplyOp op, Value thread, Locator locate,
            const Target &target) {
  return op.getGrouped() ? multiplyInGroup(builder, op, thread, locate)
                         : multiplyInWarp(builder, op, thread, locate, target);
}

/// The sums pass through it, so that nothing reads them sooner.
Value awaitGroup(OpBuilder &builder, Value product) {
  Values sums = toScalars(builder, product);
  std::string tied;
  for (size_t i = 0; i < sums.size(); ++i)
    tied += std::to_string(i) + ",";
  return fromScalars(builder, assemble(builder, product.getLoc(),
                                       "wgmma.wait_group.sync.aligned 0;",
                                       sums.size(), tied, sums));
}

void lower(OpBuilder &builder, CopyOp op, Locator locate) {
  // Whole pieces bypass the first cache.
  StringRef name = op.getBytes() == unit::kPieceBytes
                       ? "llvm.nvvm.cp.async.cg.shared.global.16"
                       : "llvm.nvvm.cp.async.ca.shared.global.4";
  Values addresses = {locate(op.getTarget(), op.getTo()),
                      locate(op.getSource(), op.getFrom())};
  LLVM::CallIntrinsicOp::create(builder, op.getLoc(),
                                builder.getStringAttr(name), addresses);
}

void lower(OpBuilder &builder, PublishOp op, bool isGrouped) {
  if (!collect<CopyOp>(op->getParentOfType<LLVM::LLVMFuncOp>()).empty())
    assemble(builder, op.getLoc(), "cp.async.wait_all;", 0, "", {});
  if (isGrouped)
    assemble(builder, op.getLoc(), "fence.proxy.async.shared::cta;", 0, "", {});
}

Value lower(OpBuilder &builder, ToHalvesOp op) {
  Location loc = op.getLoc();
  Value halves = LLVM::FPTruncOp::create(
      builder, loc, getHalves(builder), fromScalars(builder, op.getOperands()));
  return LLVM::BitcastOp::create(builder, loc, op.getType(), halves);
}

Values lower(OpBuilder &builder, FromHalvesOp op) {
  Location loc = op.getLoc();
  Value halves =
      LLVM::BitcastOp::create(builder, loc, getHalves(builder), op.getWord());
  return toScalars(
      builder,
      LLVM::FPExtOp::create(builder, loc, withWidth(op.getType(0), 2), halves));
}

} // namespace dspk::compiler::nvidia
