#include "runtime/drivers/vulkan/Staging.h"

#include <algorithm>
#include <cstring>

namespace dspk::driver::vulkan {

/// Larger chunks need fewer submissions; smaller ones start to overlap sooner.
constexpr size_t kChunkBytes = 4 << 20;

/// Pieces start on cache lines, which both sides copy fastest.
constexpr size_t kPieceAlignment = 64;

Place Staging::reserve(size_t bytes) {
  if (chunks[current].used + bytes > kChunkBytes) {
    timeline.flush(chunks[current].lastUse);
    size_t next = (current + 1) % kChunks;
    timeline.wait(chunks[next].lastUse);
    chunks[next].used = 0;
    current = next;
  }
  Chunk &chunk = chunks[current];
  if (!chunk.memory)
    chunk.memory.emplace(vk, Residence::Host, kChunkBytes);
  Place place = chunk.memory->start() + chunk.used;
  chunk.used += (bytes + kPieceAlignment - 1) & -kPieceAlignment;
  return place;
}

Ticket Staging::copy(Place source, Place destination, size_t bytes) {
  return chunks[current].lastUse = timeline.record([&](Encoder &encoder) {
    encoder.copy(source, destination, bytes);
  });
}

Ticket Staging::upload(std::span<const std::byte> source, Place destination) {
  std::lock_guard lock(mutex);
  Ticket ticket = 0;
  for (size_t done = 0; done < source.size(); done += kChunkBytes) {
    size_t bytes = std::min(kChunkBytes, source.size() - done);
    Place staged = reserve(bytes);
    std::memcpy(staged.host, &source[done], bytes);
    ticket = copy(staged, destination + done, bytes);
  }
  return ticket;
}

void Staging::download(Place source, std::span<std::byte> destination) {
  struct Piece {
    Place staged;
    size_t bytes = 0;
    Ticket ticket = 0;
  };
  auto fetch = [&](size_t offset) {
    if (offset >= destination.size())
      return Piece();
    size_t bytes = std::min(kChunkBytes, destination.size() - offset);
    Place staged = reserve(bytes);
    Ticket ticket = copy(source + offset, staged, bytes);
    timeline.flush(ticket);
    return Piece{staged, bytes, ticket};
  };

  std::lock_guard lock(mutex);
  Piece piece = fetch(0);
  for (size_t done = 0; done < destination.size(); done += kChunkBytes) {
    Piece next = fetch(done + kChunkBytes);
    timeline.wait(piece.ticket);
    std::memcpy(&destination[done], piece.staged.host, piece.bytes);
    piece = next;
  }
}

} // namespace dspk::driver::vulkan
