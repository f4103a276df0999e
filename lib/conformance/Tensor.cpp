#include "lib/conformance/Tensor.h"

#include "dspk/Stream.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

namespace dspk::conformance {
namespace {

/// The error allowed, as a share of an output's magnitude. A sum of a thousand
/// terms stays well inside; a float32 step in float64 code does not.
template <typename Scalar>
constexpr double kTolerance = std::is_same_v<Scalar, float>    ? 1e-5
                              : std::is_same_v<Scalar, double> ? 1e-12
                                                               : 0;

/// Calls `visit` with a zero of the type, or of its real part.
template <typename Visit>
void withScalar(ElementType type, Visit visit) {
  using enum ElementType;
  switch (type) {
  case I8:
    return visit(int8_t());
  case U8:
    return visit(uint8_t());
  case I16:
    return visit(int16_t());
  case U16:
    return visit(uint16_t());
  case I32:
    return visit(int32_t());
  case U32:
    return visit(uint32_t());
  case I64:
    return visit(int64_t());
  case U64:
    return visit(uint64_t());
  case F32:
  case C64:
    return visit(float());
  case F64:
  case C128:
    return visit(double());
  }
}

int partsOf(ElementType type) { return isComplex(type) ? 2 : 1; }

/// Calls `visit` with each scalar of a host array, and its place in a Tensor.
template <typename Visit>
void forEachScalar(const View &array, Visit visit) {
  withScalar(array.type(), [&]<typename Scalar>(Scalar) {
    auto *origin = static_cast<Scalar *>(array.address());
    int parts = partsOf(array.type());
    size_t index = 0;
    forEachOffset(array, [&](int64_t offset) {
      for (int part = 0; part < parts; ++part)
        visit(origin[offset * parts + part], index++);
    });
  });
}

bool agree(double got, double want, double allowance) {
  if (std::isfinite(want))
    return std::abs(got - want) <= allowance;
  return std::isnan(want) ? std::isnan(got) : got == want;
}

Dims positionOf(int64_t index, const Dims &shape) {
  Dims position = shape;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return position;
}

} // namespace

Tensor::Tensor(ElementType type, const Dims &shape) : type(type), shape(shape) {
  size_t count = partsOf(type);
  for (int64_t length : shape)
    count *= length;
  values.resize(count);
}

Tensor randomTensor(ElementType type, const Dims &shape,
                    std::mt19937_64 &bits) {
  Tensor tensor(type, shape);
  withScalar(type, [&]<typename Scalar>(Scalar) {
    for (double &value : tensor.values) {
      auto random = static_cast<int64_t>(bits());
      if constexpr (std::is_integral_v<Scalar>)
        value = static_cast<double>(static_cast<Scalar>(random));
      else
        value = static_cast<Scalar>(static_cast<double>(random) * 0x1p-63);
    }
  });
  return tensor;
}

Tensor download(Stream &stream, const View &array) {
  if (!array.device().isCpu()) {
    Array host(Device::cpu().defaultStream(), array.type(), array.shape());
    stream.copy(array, host);
    stream.synchronize();
    return download(stream, host);
  }
  Tensor tensor(array.type(), array.shape());
  forEachScalar(array, [&](auto scalar, size_t index) {
    tensor.values[index] = static_cast<double>(scalar);
  });
  return tensor;
}

Array upload(Stream &stream, const Tensor &tensor) {
  Array host(Device::cpu().defaultStream(), tensor.type, tensor.shape);
  store(tensor, host);
  return Array::copyOf(stream, host);
}

void store(const Tensor &tensor, const View &array) {
  forEachScalar(array, [&]<typename Scalar>(Scalar &scalar, size_t index) {
    scalar = static_cast<Scalar>(tensor.values[index]);
  });
}

std::optional<std::string> findMismatch(const View &array,
                                        const Expected &expected) {
  const std::vector<double> &want = expected.result.values;
  size_t wrong = 0, first = 0;
  double firstValue = 0;
  forEachScalar(array, [&]<typename Scalar>(Scalar scalar, size_t index) {
    auto got = static_cast<double>(scalar);
    double allowance = kTolerance<Scalar> * expected.magnitudes[index];
    if (!agree(got, want[index], allowance) && wrong++ == 0) {
      first = index;
      firstValue = got;
    }
  });
  if (wrong == 0)
    return std::nullopt;
  Dims position = positionOf(first / partsOf(array.type()), array.shape());
  return fmt::format("{} is {}, not {} ({} of {} values are wrong)",
                     toString(position), firstValue, want[first], wrong,
                     want.size());
}

double errorRelativeToPeak(const Tensor &got, const Tensor &want) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (got.shape != want.shape)
    return kInfinity;
  double error = 0, peak = 0;
  for (size_t index = 0; index < want.values.size(); ++index) {
    double a = got.values[index], b = want.values[index];
    if (std::isfinite(a) != std::isfinite(b))
      return kInfinity;
    if (std::isfinite(b)) {
      error = std::max(error, std::abs(a - b));
      peak = std::max(peak, std::abs(b));
    }
  }
  return error == 0 ? 0 : error / peak;
}

} // namespace dspk::conformance
