#include "codegen/Abi.h"

namespace dspk::compiler {

using Kind = schema::ParameterKind;

bool describesLaunch(Operation *op) {
  auto scratch = dyn_cast<ScratchOp>(op);
  return scratch ? scratch.getWorkspace()
                 : isa<RequireOp, GridOp, HoldOp, WorkersOp>(op);
}

bool isUsedByCode(Value argument) {
  return !llvm::all_of(argument.getUsers(), describesLaunch);
}

/// A symbol that every assembler takes, and that clashes with no keyword of
/// one.
static std::string getEntryName(StringRef kernel) {
  std::string name = "dspk_" + kernel.str();
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !llvm::isAlnum(c); }, '_');
  return name;
}

Abi::Abi(KernelOp kernel, bool isGpu, unsigned indexBits)
    : indexBits(indexBits), entry(getEntryName(kernel.getSymName())) {
  unsigned indexBytes = indexBits / 8;
  for (BlockArgument argument : kernel.getBody()->getArguments()) {
    if (!isUsedByCode(argument))
      continue;
    Type type = argument.getType();
    if (type.isIndex()) {
      fields.push_back({Kind::Size, argument, 0, indexBytes});
    } else if (auto array = dyn_cast<ArrayType>(type)) {
      fields.push_back({Kind::Address, argument, 0, sizeof(uint64_t)});
      for (unsigned axis = 0; axis < array.getRank(); ++axis)
        if (llvm::any_of(argument.getUsers(), [&](Operation *user) {
              auto stride = dyn_cast<StrideOp>(user);
              return stride && stride.getAxis() == axis;
            }))
          fields.push_back({Kind::Stride, argument, axis, indexBytes});
    } else {
      fields.push_back(
          {Kind::Value, argument, 0, type.getIntOrFloatBitWidth() / 8});
    }
  }
  for (ScratchOp scratch : kernel.getOps<ScratchOp>())
    if (scratch.getWorkspace())
      fields.push_back({Kind::Workspace, scratch, 0, sizeof(uint64_t)});
  if (!kernel.getOps<FinishingOp>().empty())
    fields.push_back({Kind::Finishing, {}, 0, indexBytes});
  if (isGpu)
    fields.push_back({Kind::FirstBlock, {}, 0, indexBytes});
  llvm::stable_sort(
      fields, [](const Field &a, const Field &b) { return a.bytes > b.bytes; });
  for (Field &field : fields)
    field.offset = std::exchange(bytes, bytes + field.bytes);

  for (GridOp grid : kernel.getOps<GridOp>())
    threads = grid.getThreads();
  for (SharedOp shared : kernel.getOps<SharedOp>())
    fastMemoryBytes = std::max<unsigned>(
        fastMemoryBytes,
        shared.getOffset() +
            shared.getElements() * shared.getType().getElementBytes());
  launchSizesMemory = !kernel.getOps<HoldOp>().empty();
  kernel.walk([&](MultiplyOp op) { groupsProducts |= op.getGrouped(); });
  sinkOffset = llvm::alignTo(fastMemoryBytes, sizeof(uint64_t));
  kernel.walk([&](WriteOp write) {
    if (write.getMask() && getWidth(write.getMask().getType()) == 0)
      fastMemoryBytes = sinkOffset + sizeof(uint64_t);
  });
}

size_t Abi::find(Kind kind, Value argument, unsigned axis) const {
  return llvm::find_if(fields,
                       [&](const Field &field) {
                         return field.kind == kind &&
                                field.argument == argument &&
                                field.axis == axis;
                       }) -
         fields.begin();
}

} // namespace dspk::compiler
