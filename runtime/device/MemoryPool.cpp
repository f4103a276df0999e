#include "runtime/device/MemoryPool.h"

#include "runtime/device/DeviceState.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Diagnostics.h"

#include <bit>

namespace dspk::detail {

/// Sizes round up to one of this many steps in each power of two. More steps
/// waste less of a block, but fewer requests can share it.
static constexpr size_t kStepsPerOctave = 8;
static constexpr size_t kMinBlockBytes = 512;

/// Before the pool grows, it is trimmed if more than this share of the device
/// lies idle. More would starve other programs; less would allocate again in a
/// loop over large arrays of many sizes.
static constexpr double kMaxIdleShare = 0.25;

/// No device has this much, and rounding it up cannot overflow.
static constexpr size_t kMaxBlockBytes = size_t{1} << 62;

static size_t roundUp(size_t bytes) {
  size_t step =
      std::max(std::bit_floor(bytes) / kStepsPerOctave, kMinBlockBytes);
  return std::max((bytes + step - 1) / step * step, step);
}

void Block::addUser(StreamState &stream) {
  if (lastUser.load(std::memory_order_relaxed) == &stream)
    return;
  auto lock = lockTables();
  std::erase_if(users, [&](const auto &user) {
    return user.get() == &stream || user->isClosed();
  });
  users.push_back(stream.shared_from_this());
  lastUser = &stream;
}

static void forgetUsers(Block &block) {
  block.users.clear();
  block.lastUser = nullptr;
  block.fenced = false;
}

static void waitForUsers(Block &block) {
  for (const auto &user : block.users)
    user->drain();
  forgetUsers(block);
}

Block *MemoryPool::takeIdle(size_t bytes, const StreamState *stream) {
  auto lock = lockTables();
  std::vector<Block *> &blocks = idle[bytes];
  auto isReady = [&](const Block *block) {
    return std::ranges::all_of(block->users, [&](const auto &user) {
      return user.get() == stream || user->isClosed();
    });
  };
  // The latest is the likeliest to be in the processor's cache.
  auto found = std::find_if(blocks.rbegin(), blocks.rend(), isReady);
  if (found == blocks.rend())
    found =
        std::find_if(blocks.rbegin(), blocks.rend(), [&](const Block *block) {
          return block->fenced || !stream;
        });
  if (found == blocks.rend())
    return nullptr;
  Block *block = *found;
  blocks.erase(std::next(found).base());
  block->owners = 1;
  totals.usedBytes += bytes;
  return block;
}

driver::Address MemoryPool::allocateFromDriver(size_t bytes) {
  MemoryStats now = stats();
  if (now.reservedBytes - now.usedBytes >
      kMaxIdleShare * device.info.memoryBytes)
    trim();
  std::string cause;
  for (bool trimmed : {false, true}) {
    try {
      return device.driver().allocate(bytes);
    } catch (const Error &error) {
      if (error.code() != ErrorCode::OutOfMemory)
        throw;
      cause = error.what();
      if (!trimmed)
        trim();
    }
  }
  fail(ErrorCode::OutOfMemory,
       "{} is out of memory: {} more bytes are needed, and buffers hold {} of "
       "its {} ({}); free some, or work in smaller pieces",
       device.info.name, bytes, now.usedBytes, device.info.memoryBytes, cause);
}

Block *MemoryPool::describe(driver::Address address, size_t bytes,
                            bool pinned) {
  auto lock = lockTables();
  if (spare.empty())
    spare.push_back(new Block);
  Block *block = spare.back();
  spare.pop_back();
  block->pool = this;
  block->address = address;
  block->bytes = bytes;
  block->pinned = pinned;
  block->owners = 1;
  if (!pinned) {
    totals.usedBytes += bytes;
    totals.reservedBytes += bytes;
    ++totals.driverAllocations;
  }
  return block;
}

Block *MemoryPool::allocate(size_t bytes, StreamState *stream) {
  device.checkUsable();
  bytes = roundUp(std::min(bytes, kMaxBlockBytes));
  Block *block = takeIdle(bytes, stream);
  if (!block)
    block = describe(allocateFromDriver(bytes), bytes, /*pinned=*/false);

  if (!stream) {
    waitForUsers(*block);
  } else if (!device.isCpu) {
    try {
      for (size_t i = 0; block->fenced && i < block->users.size(); ++i)
        if (block->users[i].get() != stream && !block->users[i]->isClosed())
          stream->queue()->wait(*block->fences[i]);
    } catch (const Error &) {
      release(block);
      throw;
    }
    forgetUsers(*block);
    block->addUser(*stream);
  }
  return block;
}

Block *MemoryPool::allocatePinned(size_t bytes) {
  void *memory = device.driver().allocatePinned(
      std::clamp<size_t>(bytes, 1, kMaxBlockBytes));
  return describe(reinterpret_cast<uintptr_t>(memory), bytes, /*pinned=*/true);
}

void MemoryPool::fence(Block &block) {
  try {
    while (block.fences.size() < block.users.size())
      block.fences.push_back(device.driver().createEvent());
    for (size_t i = 0; i < block.users.size(); ++i)
      if (LockedQueue queue = block.users[i]->queue())
        queue->signal(*block.fences[i]);
    block.fenced = true;
  } catch (const Error &) {
    waitForUsers(block);
  }
}

void MemoryPool::release(Block *block) noexcept {
  if (--block->owners != 0 || !device.isUsable())
    return;
  if (block->pinned)
    return destroy(block);

  // The host's own accesses are in no stream's order.
  if (device.isCpu)
    waitForUsers(*block);
  else if (block->users.size() > 1)
    fence(*block);

  auto lock = lockTables();
  idle[block->bytes].push_back(block);
  totals.usedBytes -= block->bytes;
}

void MemoryPool::destroy(Block *block) {
  waitForUsers(*block);
  block->fences.clear();
  if (block->pinned)
    device.driver().freePinned(reinterpret_cast<void *>(block->address));
  else
    device.driver().free(block->address);

  auto lock = lockTables();
  totals.reservedBytes -= block->pinned ? 0 : block->bytes;
  spare.push_back(block);
}

void MemoryPool::trim() {
  device.checkUsable();
  decltype(idle) taken;
  {
    auto lock = lockTables();
    taken.swap(idle);
  }
  for (const auto &[bytes, blocks] : taken)
    for (Block *block : blocks)
      destroy(block);
}

MemoryStats MemoryPool::stats() const {
  auto lock = lockTables();
  return totals;
}

} // namespace dspk::detail
