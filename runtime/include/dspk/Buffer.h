// Memory that dspk owns.

#ifndef DSPK_BUFFER_H
#define DSPK_BUFFER_H

#include "dspk/View.h"

namespace dspk {

/// Uninitialised memory from a device's pool, aligned to at least 64 bytes.
///
/// A buffer may be destroyed while work that uses it is still queued, on any
/// stream: the pool sees which streams its views were given to. Giving a view
/// to a stream after its buffer is gone is an error, and is detected.
class Buffer {
public:
  Buffer() = default;
  /// Memory for use on `stream`. Another stream must first wait for an event
  /// that `stream` signals after this call. Throws ErrorCode::OutOfMemory if
  /// there is no room even after the pool is trimmed.
  Buffer(Stream &stream, size_t bytes);
  /// Memory that any stream may use at once.
  Buffer(Device device, size_t bytes);

  /// Host memory that `device` copies to and from asynchronously and at full
  /// speed. Its views are on the CPU. Slow to make and to destroy.
  static Buffer pinned(Device device, size_t bytes);

  Buffer(Buffer &&other) noexcept;
  Buffer &operator=(Buffer &&other) noexcept;
  ~Buffer();

  Device device() const;
  size_t bytes() const { return byteCount; }

  /// An array whose element [0, ..., 0] is `offset` elements into the buffer.
  /// Throws unless all of it lies inside.
  View view(ElementType type, const Dims &shape, const Dims &strides = {},
            int64_t offset = 0) const;

private:
  friend detail::Internals;

  detail::Block *block = nullptr;
  size_t byteCount = 0;
};

/// A buffer that holds exactly one array. It converts to its view.
class Array {
public:
  Array() = default;
  /// Uninitialised. Empty `strides` mean row-major.
  Array(Stream &stream, ElementType type, const Dims &shape,
        const Dims &strides = {});

  /// A dense copy of `source` on the stream's device, with its axes in the
  /// same order in memory.
  static Array copyOf(Stream &stream, const View &source);

  const View &view() const { return array; }
  operator const View &() const { return array; }

private:
  Buffer storage;
  View array;
};

} // namespace dspk

#endif // DSPK_BUFFER_H
