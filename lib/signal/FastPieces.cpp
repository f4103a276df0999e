#include "lib/signal/FastPieces.h"

namespace dspk::signal::detail {

using dspk::detail::asParts;
using dspk::detail::bytesOf;
using dspk::detail::complexType;
using dspk::detail::reinterpret;
using dspk::detail::workspaceBytes;

/// Rows of fewer channels leave most of a vector or of a memory transaction
/// idle. A higher limit copies more signals so that time is dense.
static constexpr int64_t kNarrowestRow = 4;
/// Such rows stay as they are in a shorter signal, which is not cut anyway.
static constexpr int64_t kShortestTransposed = 2048;
/// Shorter pieces fit the cache with more channels, and take more launches.
static constexpr int64_t kShortestPiece = 1024;

/// Whether time should be the dense axis, for so many channels like those of
/// `model`.
static bool prefersTime(const View &model, int64_t channels) {
  if (channels < kNarrowestRow && model.shape()[0] >= kShortestTransposed)
    return true;
  return channels == 1 || (model.shape()[1] > 1 && isColumnMajor(model));
}

Array allocateFast(Stream &stream, const View &model, ElementType type) {
  return Array(stream, type, model.shape(),
               prefersTime(model, model.shape()[1])
                   ? columnMajorStrides(model.shape())
                   : Dims());
}

Array joinEnds(Stream &stream, const View &x, int64_t count, ElementType type) {
  int64_t samples = x.shape()[0], channels = x.shape()[1];
  Array ends(stream, type, {std::min(2 * count, samples), channels});
  if (samples <= 2 * count) {
    arrange(stream, x, ends);
    return ends;
  }
  const Dims &steps = x.strides();
  arrange(stream,
          reinterpret(x, x.type(), {2, count, channels},
                      {(samples - count) * steps[0], steps[0], steps[1]}),
          splitAxis(ends, 0, count));
  return ends;
}

namespace {
enum class Way { ToPiece, FromPiece };
} // namespace

/// The piece may have the two parts of each of the signal's channels.
static void copy(Stream &stream, View signal, View piece, Way way) {
  if (piece.shape()[1] != signal.shape()[1]) {
    signal = isComplex(signal.type()) ? asParts(signal) : signal.insertAxis(2);
    piece = splitAxis(piece, 1, 2);
  }
  way == Way::ToPiece ? arrange(stream, signal, piece)
                      : arrange(stream, piece, signal);
}

/// The length of pieces of which two fit the workspace with room to spare.
static int64_t pieceLength(Device device, ElementType type, int64_t channels) {
  int64_t length = workspaceBytes(device) / 3 / bytesOf(type, channels);
  // This makes blocks of an odd number of cache lines, with no remainder.
  return std::max(length, kShortestPiece) / 512 * 512 + 256;
}

void inFastPieces(Stream &stream, const View &x, const View &y,
                  ElementType type, const MatrixWork &work, Dense dense) {
  if (y.empty())
    return;
  bool splits = isComplex(y.type()) && !isComplex(type);
  int64_t samples = y.shape()[0], channels = y.shape()[1] * (splits ? 2 : 1);
  bool alongTime = dense == Dense::Time || prefersTime(y, channels);
  auto isFast = [&](const View &signal) {
    if (signal.type() != (splits ? complexType(type) : type))
      return false;
    if (!alongTime)
      return isInterleaved(signal);
    return !splits && signal.strides()[0] == (y.strides()[0] < 0 ? -1 : 1);
  };
  auto asFast = [&](const View &signal) {
    return splits ? asRealChannels(signal) : signal;
  };
  bool copiesX = !isFast(x), copiesY = !isFast(y);
  if (!copiesX && !copiesY)
    return work(asFast(x), asFast(y));

  int64_t most = pieceLength(stream.device(), type, channels);
  for (int64_t begin = 0; begin < samples; begin += most) {
    int64_t end = std::min(begin + most, samples);
    Dims shape = {end - begin, channels};
    Dims strides = alongTime ? columnMajorStrides(shape) : Dims();
    View input = x.slice(0, begin, end), output = y.slice(0, begin, end);
    Array from, to;
    // Copies are fast only forward.
    if (copiesX) {
      from = Array(stream, type, shape, strides);
      copy(stream, directedLike(y, input), from, Way::ToPiece);
    }
    if (copiesY)
      to = Array(stream, type, shape, strides);
    work(copiesX ? directedLike(y, from) : asFast(input),
         copiesY ? directedLike(y, to) : asFast(output));
    if (copiesY)
      copy(stream, directedLike(y, output), to, Way::FromPiece);
  }
}

} // namespace dspk::signal::detail
