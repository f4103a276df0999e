// The matrix product, whole or in slices of its inner axis.

#include "dspk/Matmul.h"

#include "dspk/Plan.h"
#include "lib/linalg/Support.h"
#include "matmul.dspk.h"

namespace dspk::linalg {
namespace {

using namespace detail;

/// Shorter slices give more parallel work, and more partial products to sum.
constexpr int64_t kShortestSlice = 256;

/// The outputs, over all slices, that keep a multiprocessor or a CPU thread
/// busy. More evens out the load, and takes more memory.
constexpr int64_t kOutputsPerWorker = 32768;

/// One thread sums an output's slices, so more of them make a longer tail.
constexpr int64_t kMostSlices = 512;

Dims productShape(const View &a, const View &b) {
  if (isInteger(a.type()))
    reject("matmul: 'a' is {}, but must be f32, f64, c64 or c128",
           toString(a.type()));
  if (b.type() != a.type())
    reject("matmul: 'b' is {}, but must be {} as 'a' is", toString(b.type()),
           toString(a.type()));
  auto refuse = [&](std::string_view reason) {
    reject("matmul: cannot multiply {} by {}: {}", toString(a.shape()),
           toString(b.shape()), reason);
  };
  if (std::min(a.rank(), b.rank()) < 2 || std::max(a.rank(), b.rank()) > 3)
    refuse("each must be a matrix or a batch of them");
  Dims left = asBatch(a).shape();
  Dims right = asBatch(b).shape();
  if (left[2] != right[1])
    refuse("the inner lengths differ");
  if (left[0] != right[0] && left[0] != 1 && right[0] != 1)
    refuse("the batches differ");
  if (a.rank() == 2 && b.rank() == 2)
    return {left[1], right[2]};
  return {left[0] == 1 ? right[0] : left[0], left[1], right[2]};
}

View broadcast(const View &array, int64_t count) {
  View batch = asBatch(array);
  return batch.shape()[0] == count ? batch
                                   : batch.select(0, 0).insertAxis(0, count);
}

bool hasDenseColumns(const View &batch) {
  return batch.strides()[1] == 1 && batch.shape()[1] > 1;
}

int64_t countSlices(Device device, int64_t inner, int64_t outputs) {
  return std::min({inner / kShortestSlice,
                   countWorkers(device) * kOutputsPerWorker / outputs,
                   kMostSlices});
}

void multiplyWhole(Stream &stream, std::span<const View> arrays) {
  kernels::matmul(stream, arrays[0], arrays[1], arrays[2]);
}

/// Each product in turn, with its slices as the kernel's batch.
void multiplyInSlices(Stream &stream, std::span<const View> arrays) {
  const View &c = arrays[2];
  int64_t inner = arrays[0].shape()[2];
  int64_t wanted =
      countSlices(stream.device(), inner, c.shape()[1] * c.shape()[2]);
  int64_t length = ceilDiv(inner, wanted * kShortestSlice) * kShortestSlice;
  int64_t whole = inner / length;
  int64_t slices = ceilDiv(inner, length);
  Array storage(stream, c.type(), {slices, c.shape()[1], c.shape()[2]});
  const View &parts = storage;
  for (int64_t index = 0; index < c.shape()[0]; ++index) {
    View a = arrays[0].select(0, index);
    View b = arrays[1].select(0, index);
    kernels::matmul(stream, splitAxis(a, 1, length).transpose(),
                    splitAxis(b, 0, length), parts.slice(0, 0, whole));
    if (whole < slices)
      kernels::matmul(stream, asBatch(a.slice(1, whole * length, inner)),
                      asBatch(b.slice(0, whole * length, inner)),
                      parts.slice(0, whole, slices));
    kernels::sumSlices(stream, parts, c.select(0, index));
  }
}

void multiply(Stream &stream, const View &a, const View &b, const View &c) {
  int64_t slices = countSlices(stream.device(), a.shape()[2], c.elementCount());
  if (slices <= c.shape()[0])
    return kernels::matmul(stream, a, b, c);

  // Slices come first, as they also round less.
  Plan plans[] = {{"slices",
                   1,
                   {kernels::matmulKernel(), kernels::sumSlicesKernel()},
                   multiplyInSlices},
                  {"whole", 2, {kernels::matmulKernel()}, multiplyWhole}};
  runBestPlan(stream,
              {"matmul", {{a, Access::In}, {b, Access::In}, {c, Access::Out}}},
              plans);
}

} // namespace

void matmul(Stream &stream, const View &a, const View &b, const View &c) {
  checkArray("matmul", "c", c, a.type(), productShape(a, b));
  if (c.empty())
    return;
  View product = asBatch(c);
  View left = broadcast(a, product.shape()[0]);
  View right = broadcast(b, product.shape()[0]);
  // The kernel is fast for dense rows of the product, and c' = b' a'. A single
  // column may be taken either way, so it follows `a`.
  if (hasDenseColumns(product) &&
      (product.shape()[2] > 1 || hasDenseColumns(left)))
    multiply(stream, right.transpose(1, 2), left.transpose(1, 2),
             product.transpose(1, 2));
  else
    multiply(stream, left, right, product);
}

Array matmul(Stream &stream, const View &a, const View &b) {
  Array c(stream, a.type(), productShape(a, b));
  matmul(stream, a, b, c);
  return c;
}

} // namespace dspk::linalg
