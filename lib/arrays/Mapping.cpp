// The kernels take dense vectors of one type. Any other operand, and any other
// result, passes through a buffer, in pieces that stay in a core's cache. An
// operand that repeats from piece to piece, as a broadcast row does, fills its
// buffer once.
//
// Two ways avoid the buffers. Long rows are launched one by one. And a GPU,
// where a buffer costs as much as the operation, has kernels that take strides.

#include "lib/arrays/Mapping.h"

#include "lib/arrays/Transfer.h"
#include "lib/arrays/Walk.h"
#include "lib/primitives/Rows.h"
#include "lib/support/TableCache.h"
#include "runtime/device/Geometry.h"
#include "runtime/device/MemoryPool.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Internals.h"

#include <cstring>
#include <memory_resource>

namespace dspk::arrays::detail {

using namespace dspk::detail;

namespace {

/// A row is launched alone if moving it takes as long as so many launches.
/// Fewer spare more copies, and spend more of the time in launching.
constexpr double kLaunchesPerRow = 2;

/// A transposed operand is read along at least so many bytes. More use its
/// cache lines better, and make the buffers larger.
constexpr int64_t kTransposedRun = 128;

/// A GPU reads a transposed operand in place if rows are shorter than this.
constexpr int64_t kLongestGatheredRow = 16;

/// Word j is floor(2^(14 j + 14) / 2π) mod 2^28; see real_functions.mlir.
constexpr int32_t kTurn[] = {
    0x0000A2F, 0x28BE60D, 0x9836E4E, 0xB939105, 0x441529F, 0x4A7F09D, 0xC2757D1,
    0x5F47D4D, 0xF534DDC, 0x377036D, 0x0DB6295, 0x8A5664F, 0x993C439, 0x10E4107,
    0x041FE51, 0xF9458EA, 0x63ABDEB, 0xF7AEF15, 0xBC561B7, 0x86DC91B, 0x246E3A4,
    0x8E90937, 0x24DD2E0, 0x4B80192, 0x06492EE, 0x4BBA827, 0xA09D192, 0x464873F,
    0x1CFE1DE, 0x877AC72, 0xB1CB129, 0xC4A69CF, 0xA73EE88, 0xBA208D7, 0x235F52E,
    0xD4BAED1, 0xBB4484E, 0x213A671, 0x99C7026, 0xC09AD17, 0xB45F7E4, 0xDF904E6,
    0x13991D6, 0x4758E60, 0x3983533, 0xD4CE7D2, 0x9F49C84, 0x72117E2, 0x5F8BBDF,
    0xEF7E4A0, 0x9283B1F, 0xEC7FE25, 0xF897FFD, 0xFFF7816, 0xE05980F, 0x603FBCB,
    0xEF2F118, 0xC462D68, 0xB5A0A6D, 0x29B47DB, 0x1F6D367, 0x4D9FB3C, 0xECF27CB,
    0x9F2C26D, 0x09B74F4, 0xD3D18FD, 0x63F669E, 0x9A797FA, 0x5FEA2D7, 0x8B5D49E,
    0x527BAC7, 0xEB1FAF9, 0xEBE5F17, 0x7C5ECF4, 0xB3D0739, 0x1CE7DE2, 0xF78A529,
    0x94A4BA9, 0x2EA6BFB, 0xAFED7EC, 0x5FB11F8, 0x47E3574, 0xD5D0856, 0x21580CC,
    0x033046F, 0x11BF1ED};

/// The names of each slot's arguments.
struct Names {
  std::string_view own, re, im, start, step, leap, jump;
};
constexpr Names kNames[] = {
    {"", "", "", "", "step", "leap", "jump"},
    {"own1", "re1", "im1", "start1", "step1", "leap1", "jump1"},
    {"own2", "re2", "im2", "start2", "step2", "leap2", "jump2"},
    {"own3", "re3", "im3", "start3", "step3", "leap3", "jump3"}};

/// The arguments of a launch. The heap would cost a tiny call too much.
class ArgumentList {
public:
  ArgumentList() { list.reserve(kMostArguments); }

  template <typename... Parts>
  void add(const Parts &...parts) {
    list.emplace_back(parts...);
  }
  operator Arguments() const { return std::span<const Argument>(list); }

private:
  static constexpr size_t kMostArguments = 28;
  alignas(Argument) std::byte storage[kMostArguments * sizeof(Argument)];
  std::pmr::monotonic_buffer_resource memory{storage, sizeof(storage)};
  std::pmr::vector<Argument> list{&memory};
};

/// The result has slot 0 of the walk, and the inputs follow.
class Mapping {
public:
  Mapping(Stream &stream, const Recipe &recipe, const View &y)
      : stream(stream), recipe(recipe), y(y),
        walk({&y, recipe.inputs[0].array, recipe.inputs[1].array,
              recipe.inputs[2].array}) {}

  void run() {
    if (recipe.needsTurn)
      turn = findTables(
          stream.device(), {"turn", ElementType::I32}, [](Stream &queue) {
            Tables tables;
            tables.arrays.push_back(Array::copyOf(queue, View::of(kTurn)));
            return tables;
          });
    if (allSlots([&](size_t slot) { return isReady(walk, slot); }))
      return launchEvery(kLongestLaunch);
    if (canTakeStrides())
      return launchWithStrides();
    launchEvery(choosePieceLength());
  }

private:
  const View *arrayOf(size_t slot) const {
    return slot == 0 ? &y : recipe.inputs[slot - 1].array;
  }
  ElementType typeOf(size_t slot) const {
    return slot == 0   ? recipe.result
           : slot == 3 ? ElementType::U8
                       : recipe.type;
  }
  ElementType passedAs(size_t slot) const {
    return slot == 0   ? recipe.passedResult
           : slot == 3 ? ElementType::U8
                       : recipe.passed;
  }
  bool allSlots(auto holds) const {
    for (size_t slot = 0; slot <= recipe.inputCount; ++slot)
      if (arrayOf(slot) && !holds(slot))
        return false;
    return true;
  }

  /// Inputs that overlap the result in any other way have been copied.
  bool isResult(size_t slot) const {
    return slot > 0 && arrayOf(slot)->address() == y.address() &&
           walk.start(slot) == walk.start(0) && mayOverlap(*arrayOf(slot), y);
  }
  /// Whether the kernel can take the array, if its layout suits.
  bool hasKernelsType(size_t slot) const {
    // C64 may be aligned only to its parts, and yet pass as a word.
    ElementType passed = passedAs(slot);
    return arrayOf(slot)->type() == typeOf(slot) &&
           (isComplex(passed) ||
            addressOf(*arrayOf(slot)) % sizeOf(passed) == 0) &&
           (!isResult(slot) || (recipe.worksInPlace && slot < 3));
  }
  bool isReady(const Walk &piece, size_t slot) const {
    return piece.isDense(slot) && hasKernelsType(slot);
  }

  /// Whether the host can read an input's elements now, and pass one by value.
  bool canPassAsNumber(size_t slot) const {
    const View &array = *arrayOf(slot);
    return slot > 0 && recipe.inputCount > 1 && array.type() == typeOf(slot) &&
           array.device().isCpu() && array.address() && !isDangling(array) &&
           !stateOf(stream).recording();
  }
  Scalar firstElement(const Walk &piece, size_t slot) const {
    Scalar number;
    std::memcpy(number.bytes.data(), piece.view(slot).address(),
                sizeOf(typeOf(slot)));
    return number;
  }

  int64_t choosePieceLength() const {
    const DeviceInfo &device = stream.device().info();
    size_t bytes = std::max(sizeOf(recipe.type), sizeOf(y.type()));
    int64_t length = pieceLength(stream.device(), bytes);
    int64_t row = walk.axis(0).length;
    double launchBytes = device.launchSeconds * device.unitBytesPerSecond *
                         static_cast<double>(countWorkers(stream.device()));
    if (static_cast<double>(row * bytes) >= kLaunchesPerRow * launchBytes &&
        allSlots([&](size_t slot) {
          int64_t stride = walk.axis(0).strides[slot];
          return stride == 0 ? canPassAsNumber(slot)
                             : stride == 1 && hasKernelsType(slot);
        }))
      return std::min(row, kLongestLaunch);
    if (!allSlots([&](size_t slot) { return !walk.isTransposed(slot); }))
      length =
          std::max(length, row * kTransposedRun / static_cast<int64_t>(bytes));
    return std::min(length, kLongestLaunch);
  }

  void addNumber(ArgumentList &arguments, size_t slot,
                 const Scalar &number) const {
    ElementType type = passedAs(slot);
    arguments.add(argumentOf(kNames[slot].re, number, type));
    if (isComplex(type))
      arguments.add(argumentOf(kNames[slot].im, number, type, 1));
  }
  void addSettings(ArgumentList &arguments) const {
    for (size_t i = 0; i < recipe.settingCount; ++i)
      std::visit(
          [&](auto value) { arguments.add(recipe.settings[i].name, value); },
          recipe.settings[i].value);
  }

  /// The slot's buffer, in the shape of `like`.
  View bufferFor(size_t slot, const View &like) {
    Buffer &buffer = buffers[slot].memory;
    size_t bytes = bytesOf(typeOf(slot), like.elementCount());
    if (buffer.bytes() < bytes)
      buffer = Buffer(stream, bytes);
    return buffer.view(typeOf(slot), like.shape());
  }
  View rowOfBuffer(size_t slot, int64_t length) const {
    return buffers[slot].memory.view(passedAs(slot), {1, length});
  }
  void fillBuffer(const Walk &piece, size_t slot) {
    // A shorter piece from the same start is the beginning of a longer one.
    Filled &filled = buffers[slot];
    if (filled.start == piece.start(slot) && filled.length >= piece.size() &&
        !isResult(slot))
      return;
    View source = piece.view(slot);
    transfer(stream, source, bufferFor(slot, source));
    filled.start = piece.start(slot);
    filled.length = piece.size();
  }

  void launch(const Walk &piece) {
    int64_t length =
        bytesOf(recipe.type, piece.size()) / bytesOf(recipe.passed, 1);
    bool writesDirectly = isReady(piece, 0);
    ArgumentList arguments;
    for (size_t slot = 1; slot <= recipe.inputCount; ++slot) {
      auto addWithoutRow = [&] {
        arguments.add(reinterpret(y, passedAs(slot), {0, length}, {length, 1}));
      };
      if (!arrayOf(slot)) {
        addWithoutRow();
        addNumber(arguments, slot, recipe.inputs[slot - 1].number);
      } else if (isReady(piece, slot) && writesDirectly && isResult(slot)) {
        addWithoutRow();
        arguments.add(kNames[slot].own, 1);
      } else if (isReady(piece, slot)) {
        arguments.add(piece.row(slot, passedAs(slot)));
      } else if (piece.isConstant(slot) && canPassAsNumber(slot)) {
        addWithoutRow();
        addNumber(arguments, slot, firstElement(piece, slot));
      } else {
        fillBuffer(piece, slot);
        arguments.add(rowOfBuffer(slot, length));
      }
    }
    View buffered;
    if (!writesDirectly)
      buffered = bufferFor(0, piece.view(0));
    arguments.add(
        (writesDirectly ? piece.row(0, passedAs(0)) : rowOfBuffer(0, length))
            .select(0, 0));
    if (turn)
      arguments.add(turn->arrays[0]);
    addSettings(arguments);
    recipe.kernel->launch(stream, arguments);
    if (!writesDirectly)
      transfer(stream, buffered, piece.view(0));
  }
  void launchEvery(int64_t length) {
    walk.forEachPiece(length, [this](const Walk &piece) { launch(piece); });
  }

  bool canTakeStrides() const {
    if (!recipe.strided || !primitives::detail::hasTeams(stream.device()) ||
        walk.rank() > 3 || walk.size() > kLongestLaunch)
      return false;
    return allSlots([&](size_t slot) {
      bool hasType = slot == 1 && recipe.stridedTakesCounts
                         ? arrayOf(slot)->type() == ElementType::I16
                         : hasKernelsType(slot);
      bool isApart = slot == 0 || (isResult(slot) ? slot == 1
                                                  : !mayOverlap(memoryOf(slot),
                                                                memoryOf(0)));
      return hasType && isApart &&
             extentOf(*arrayOf(slot)).size() <= kLongestLaunch &&
             (!walk.isTransposed(slot) ||
              walk.axis(0).length < kLongestGatheredRow);
    });
  }
  /// All that an array spans, as a vector.
  View memoryOf(size_t slot) const {
    const View &array = *arrayOf(slot);
    Extent extent = extentOf(array);
    return reinterpret(array, array.type(), {extent.size()}, {1},
                       bytesOf(array.type(), extent.begin));
  }

  /// See `with_strides` in arithmetic.mlir.
  void launchWithStrides() {
    ArgumentList arguments;
    int64_t columns = walk.axis(0).length, rows = walk.axis(1).length;
    Divisor row(columns), plane(columns * rows);
    arguments.add("by_row", row.multiplier);
    arguments.add("row_shift", row.shift);
    arguments.add("by_plane", plane.multiplier);
    arguments.add("plane_shift", plane.shift);
    auto addArray = [&](size_t slot, const Names &names) {
      auto stride = [&](size_t axis) { return walk.axis(axis).strides[slot]; };
      auto addWrapped = [&](std::string_view name, int64_t value) {
        arguments.add(name, static_cast<int32_t>(value));
      };
      arguments.add(memoryOf(slot));
      if (slot > 0)
        addWrapped(names.start,
                   walk.start(slot) - extentOf(*arrayOf(slot)).begin);
      addWrapped(names.step, stride(0));
      addWrapped(names.leap, stride(1) - columns * stride(0));
      addWrapped(names.jump, stride(2) - rows * stride(1));
    };
    for (size_t slot = 1; slot <= 2; ++slot) {
      if (arrayOf(slot) && !isResult(slot)) {
        addArray(slot, kNames[slot]);
        continue;
      }
      arguments.add(reinterpret(y, recipe.type, {0}, {1}));
      if (arrayOf(slot))
        arguments.add(kNames[slot].own, 1);
      else
        addNumber(arguments, slot, recipe.inputs[slot - 1].number);
    }
    addArray(0, kNames[0]);
    arguments.add("N", walk.size());
    addSettings(arguments);
    recipe.strided->launch(stream, arguments);
  }

  /// A buffer, and the piece of its operand that it holds.
  struct Filled {
    Buffer memory;
    int64_t start = 0, length = 0;
  };

  Stream &stream;
  const Recipe &recipe;
  const View &y;
  Walk walk;
  std::array<Filled, Walk::kSlots> buffers;
  std::shared_ptr<const Tables> turn;
};

} // namespace

/// Whether each element of `y` lies where its element of `x` does.
static bool liesAlike(const View &x, const View &y) {
  if (x.address() != y.address() || sizeOf(x.type()) != sizeOf(y.type()))
    return false;
  Walk walk({&y, &x});
  for (size_t i = 0; i < walk.rank(); ++i)
    if (walk.axis(i).strides[0] != walk.axis(i).strides[1])
      return false;
  return true;
}

/// Each element once, without the axes along which it only repeats.
static View withoutRepeats(View array) {
  for (size_t axis = 0; axis < array.rank(); ++axis)
    if (array.strides()[axis] == 0)
      array = array.slice(axis, 0, 1);
  return array;
}

void run(Stream &stream, Recipe recipe, const View &y) {
  if (y.empty())
    return;
  std::array<std::optional<Array>, 3> copies;
  for (size_t i = 0; i < recipe.inputCount; ++i) {
    const View *&array = recipe.inputs[i].array;
    if (!array)
      continue;
    bool isAlike = liesAlike(*array, y);
    if (!recipe.kernel && isAlike && array->type() == y.type())
      return;
    // One that is broadcast is converted while it is small.
    ElementType type = i == 2 ? ElementType::U8 : recipe.type;
    bool convertsEarly =
        array->type() != type && array->elementCount() < y.elementCount();
    if (convertsEarly ||
        ((!isAlike || !recipe.kernel) && mayOverlap(*array, y))) {
      View source = withoutRepeats(*array);
      copies[i].emplace(stream, convertsEarly ? type : source.type(),
                        source.shape(), denseStridesLike(source));
      transfer(stream, source, *copies[i]);
      array = &copies[i]->view();
    }
  }
  if (recipe.kernel)
    Mapping(stream, recipe, y).run();
  else
    transfer(stream, *recipe.inputs[0].array, y);
}

} // namespace dspk::arrays::detail
