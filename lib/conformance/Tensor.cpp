#include "lib/conformance/Tensor.h"

#include "dspk/Verify.h"

#include <fmt/core.h>

namespace dspk::conformance {
namespace {

/// The error allowed, as a share of an output's magnitude. A sum of a thousand
/// terms stays well inside; a float32 step in float64 code does not.
double toleranceOf(ElementType type) {
  if (isInteger(type))
    return 0;
  return type == ElementType::F32 || type == ElementType::C64 ? 1e-5 : 1e-12;
}

Dims positionOf(int64_t index, const Dims &shape) {
  Dims position = shape;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return position;
}

} // namespace

Tensor::Tensor(ElementType type, const Dims &shape) : type(type), shape(shape) {
  size_t count = verify::numbersPerElement(type);
  for (int64_t length : shape)
    count *= length;
  values.resize(count);
}

Tensor randomTensor(ElementType type, const Dims &shape,
                    std::mt19937_64 &bits) {
  Stream &stream = Device::cpu().defaultStream();
  Array host(stream, type, shape);
  verify::randomize(host, bits);
  return download(stream, host);
}

Tensor download(Stream &stream, const View &array) {
  if (!array.device().isCpu()) {
    Array host(Device::cpu().defaultStream(), array.type(), array.shape());
    stream.copy(array, host);
    stream.synchronize();
    return download(stream, host);
  }
  Tensor tensor(array.type(), array.shape());
  verify::forEachNumber(array, [&](auto number, size_t index) {
    tensor.values[index] = static_cast<double>(number);
  });
  return tensor;
}

Array upload(Stream &stream, const Tensor &tensor) {
  Array host(Device::cpu().defaultStream(), tensor.type, tensor.shape);
  store(tensor, host);
  return Array::copyOf(stream, host);
}

void store(const Tensor &tensor, const View &array) {
  verify::forEachNumber(array,
                        [&]<typename Number>(Number &number, size_t index) {
                          number = static_cast<Number>(tensor.values[index]);
                        });
}

std::optional<std::string> findMismatch(const View &array,
                                        const Expected &expected) {
  const std::vector<double> &want = expected.result.values;
  double tolerance = toleranceOf(array.type());
  std::optional<verify::Mismatch> wrong = verify::findMismatch(
      array, [&](size_t index) { return std::optional(want[index]); },
      [&](size_t index, double error) {
        return std::isfinite(error) &&
               error <= tolerance * expected.magnitudes[index];
      });
  if (!wrong)
    return std::nullopt;
  size_t element = wrong->index / verify::numbersPerElement(array.type());
  return fmt::format("{} is {}, not {} ({} of {} values are wrong)",
                     toString(positionOf(element, array.shape())),
                     static_cast<double>(wrong->found), want[wrong->index],
                     wrong->count, want.size());
}

double errorRelativeToPeak(const Tensor &got, const Tensor &want) {
  return got.shape == want.shape
             ? verify::errorRelativeToPeak(got.values, want.values)
             : INFINITY;
}

} // namespace dspk::conformance
