#include "runtime/device/Geometry.h"

#include "runtime/support/Diagnostics.h"

#include <numeric>

namespace dspk::detail {

/// More elements than any address space holds, yet few enough that byte counts
/// and their sums fit in 64 bits.
static constexpr int64_t kMaxElements = int64_t{1} << 56;

/// The steps that mayOverlap searches before it gives up and says yes. More
/// would accept stranger views, and could make a launch slow.
static constexpr int kMaxOverlapSteps = 4096;

Extent extentOf(const Dims &shape, const Dims &strides) {
  if (shape.size() != strides.size())
    reject("the shape {} and the strides {} differ in rank", toString(shape),
           toString(strides));

  Extent extent{0, 1};
  int64_t count = 1;
  bool empty = false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0)
      reject("the shape {} has a negative length", toString(shape));
    empty |= shape[axis] == 0;
    int64_t length = std::max<int64_t>(shape[axis], 1);
    int64_t stride = strides[axis];
    if (length > kMaxElements / count || stride > kMaxElements ||
        stride < -kMaxElements ||
        std::abs(stride) >
            (kMaxElements - extent.size()) / std::max<int64_t>(length - 1, 1))
      reject("an array of shape {} and strides {} is too large to address",
             toString(shape), toString(strides));
    count *= length;
    (stride < 0 ? extent.begin : extent.end) += (length - 1) * stride;
  }
  return empty ? Extent{} : extent;
}

Dims axesByStride(const Dims &strides) {
  Dims axes;
  for (size_t axis = strides.size(); axis-- > 0;) {
    axes.push_back(axis);
    for (size_t i = axes.size() - 1;
         i > 0 && std::abs(strides[axes[i]]) < std::abs(strides[axes[i - 1]]);
         --i)
      std::swap(axes[i], axes[i - 1]);
  }
  return axes;
}

Dims denseStridesLike(const View &view) {
  Dims strides = view.strides();
  int64_t stride = 1;
  for (int64_t axis : axesByStride(view.strides())) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(view.shape()[axis], 1);
  }
  return strides;
}

bool mayOverlapItself(const View &view) {
  if (view.empty())
    return false;
  int64_t covered = 1;
  for (int64_t axis : axesByStride(view.strides())) {
    int64_t stride = std::abs(view.strides()[axis]);
    if (view.shape()[axis] > 1 && stride < covered)
      return true;
    covered += (view.shape()[axis] - 1) * stride;
  }
  return false;
}

namespace {

/// Decides whether a number is a sum of terms stride * n, with 0 <= n <= limit.
class BoundedSum {
public:
  void add(int64_t stride, int64_t limit) {
    if (stride == 0 || limit == 0)
      return;
    size_t place = 0;
    while (place < count && terms[place].stride < stride)
      ++place;
    if (place == count || terms[place].stride != stride) {
      for (size_t i = count++; i > place; --i)
        terms[i] = terms[i - 1];
      terms[place] = {stride, 0};
    }
    terms[place].limit += limit;
  }

  bool mayEqual(int64_t target) { return search(count, target); }

private:
  /// Tries the multiples of the largest of the first `used` terms that leave a
  /// remainder within the others' reach.
  bool search(size_t used, int64_t target) {
    if (used == 0)
      return target == 0;
    auto [stride, limit] = terms[used - 1];
    int64_t reach = 0;
    for (size_t i = 0; i + 1 < used; ++i)
      reach += terms[i].stride * terms[i].limit;
    for (int64_t n = std::min(limit, target / stride);
         n >= 0 && target - n * stride <= reach; --n)
      if (++steps > kMaxOverlapSteps || search(used - 1, target - n * stride))
        return true;
    return false;
  }

  struct Term {
    int64_t stride;
    int64_t limit;
  };
  /// By rising stride.
  std::array<Term, 2 * kMaxRank + 1> terms{};
  size_t count = 0;
  int steps = 0;
};

} // namespace

bool mayOverlap(const View &first, const View &second) {
  if (first.device() != second.device() || first.empty() || second.empty())
    return false;

  // Count up from the lowest byte of one and down from the highest of the
  // other. They share a byte if the two counts can add up to the distance.
  uint64_t lowest =
      addressOf(first) + extentOf(first).begin * sizeOf(first.type());
  uint64_t highest =
      addressOf(second) + extentOf(second).end * sizeOf(second.type()) - 1;
  auto distance = static_cast<int64_t>(highest - lowest);
  if (distance < 0)
    return false;

  BoundedSum sum;
  int64_t grain = 0;
  int64_t slack = 0;
  for (const View *view : {&first, &second}) {
    int64_t bytes = sizeOf(view->type());
    slack += bytes - 1;
    for (size_t axis = 0; axis < view->rank(); ++axis) {
      if (view->shape()[axis] == 1)
        continue;
      int64_t stride = std::abs(view->strides()[axis]) * bytes;
      sum.add(stride, view->shape()[axis] - 1);
      grain = std::gcd(grain, stride);
    }
  }
  // Even and odd elements never meet, however long the search would be.
  if (grain != 0 && distance % grain > slack)
    return false;
  sum.add(1, slack);
  return sum.mayEqual(distance);
}

} // namespace dspk::detail
