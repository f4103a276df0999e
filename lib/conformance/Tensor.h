// Arrays in float64, for references that share nothing with the kernels.

#ifndef DSPK_LIB_CONFORMANCE_TENSOR_H
#define DSPK_LIB_CONFORMANCE_TENSOR_H

#include "dspk/Buffer.h"

#include <random>

namespace dspk::conformance {

struct Tensor {
  Tensor() = default;
  /// Zeros.
  Tensor(ElementType type, const Dims &shape);

  /// What a device holds it as.
  ElementType type = ElementType::F64;
  Dims shape;
  /// Row-major. A complex element takes two.
  std::vector<double> values;
};

/// Floats in (-1, 1) that use all of their type's precision, or integers over
/// their type's whole range.
Tensor randomTensor(ElementType type, const Dims &shape, std::mt19937_64 &bits);

/// Reads an array on the CPU or on the stream's device.
Tensor download(Stream &stream, const View &array);
/// A row-major array on the stream's device.
Array upload(Stream &stream, const Tensor &tensor);
/// Fills a host array of the tensor's shape.
void store(const Tensor &tensor, const View &array);

/// A reference's result.
struct Expected {
  Tensor result;
  /// For each value, the sum of its terms' magnitudes. Rounding errors are
  /// proportional to it, so it judges small outputs as strictly as large ones.
  std::vector<double> magnitudes;
};

/// Describes the first element of a host array that is wrong, if any is.
std::optional<std::string> findMismatch(const View &array,
                                        const Expected &expected);

/// The largest difference over the largest finite |want|. Infinite unless the
/// two are non-finite in the same places.
double errorRelativeToPeak(const Tensor &got, const Tensor &want);

} // namespace dspk::conformance

#endif // DSPK_LIB_CONFORMANCE_TENSOR_H
