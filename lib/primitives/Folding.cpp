// The axes that can be are merged. A pass then folds one of those that are
// left, and its partial results lie in memory as the elements did.

#include "lib/primitives/Folding.h"
#include "lib/support/Arrange.h"

#include "lib/primitives/Rows.h"
#include "lib/support/Teams.h"
#include "runtime/device/Geometry.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace dspk::primitives::detail {

using dspk::detail::bytesOf;
using dspk::detail::reinterpret;

namespace {

/// A chunk that a core's vector folds, or a whole team. Longer ones leave fewer
/// partial results, and add more rounding errors in a chain.
constexpr int64_t kVectorChunk = 8192, kTeamChunk = 16384;
/// A team's chunks are shortened to this to keep more teams busy. A strided
/// row gets fewer lanes, and so shorter chunks.
constexpr int64_t kShortestTeamChunk = 4096, kStridedTeamChunk = 1024;
/// The same for a chunk that one lane folds by itself.
constexpr int64_t kLaneChunk = 256, kShortestLaneChunk = 32;
/// A row no longer than this is folded by one lane. Longer ones repay joining
/// the lanes of a vector or a team.
constexpr int64_t kShortVectorRow = 10, kShortTeamRow = 20;
/// A core takes short rows one index of `r` at a time, if there are so few of
/// those and so many of `a`. That fills its vectors, but reads the array again.
constexpr int64_t kFewColumns = 4, kManyRows = 128;
/// Teams share strided rows if the array has no more elements and rows than
/// this. That wastes the cache's bandwidth, but saves launches.
constexpr int64_t kFewElements = 1 << 20, kFewRows = 4096;
/// Rows up to this far apart are laid side by side to fill the lanes, to about
/// this width. Wider leaves more partial results.
constexpr int64_t kNarrowRow = 48, kBundleWidth = 512;
/// Fewer bundles do not repay the launches that join their parts.
constexpr int64_t kLeastBundles = 8;
/// Columns up to this far apart are folded with those between them, which the
/// memory delivers anyway, if so many elements repay a second launch.
constexpr int64_t kFilledStride = 4, kFewestFilled = 4096;
/// A shorter axis is not folded first merely for its small stride, since it
/// would leave too many partial results.
constexpr int64_t kWorthwhileLength = 32;
/// A search takes a row in one launch if it has at most this many of the
/// shortest chunks. More save a launch, but read a shared row twice.
constexpr int64_t kChunksAtOnce = 2;
/// Or if it gives each of a device's lanes one, of at most this length. That
/// reads it once, but is slower than finding the extreme alone.
constexpr int64_t kLongestLaneSearch = 1024;
/// Otherwise it cuts a row into so many chunks, unless they would be shorter
/// than this along a vector. More leave less to read again, and more results.
constexpr int64_t kSearchChunks = 16, kShortestVectorChunk = 1024;

struct Axis {
  int64_t length = 1;
  /// In the input, and in the output.
  int64_t stride = 0, outStride = 0;
};

class Axes {
public:
  /// Adds the next slower axis, merged with the last if it continues that.
  void append(const Axis &axis) {
    if (axis.length == 1)
      return;
    if (Axis *inner = count ? &axes[count - 1] : nullptr;
        inner && axis.stride == inner->stride * inner->length &&
        axis.outStride == inner->outStride * inner->length)
      inner->length *= axis.length;
    else
      axes[count++] = axis;
  }
  size_t size() const { return count; }
  /// Past the last, an axis of one element.
  const Axis &operator[](size_t index) const { return axes[index]; }

private:
  std::array<Axis, kMaxRank> axes;
  size_t count = 0;
};

/// What is left to fold. The views give only origins and types, and the axes
/// are listed from the fastest.
struct Job {
  View x, y;
  Axes kept, folded;
};

View viewAt(const View &origin, int64_t offset, const Dims &shape,
            const Dims &strides) {
  return reinterpret(origin, origin.type(), shape, strides,
                     bytesOf(origin.type(), offset));
}

/// Unless `ordered`, the folded elements come in any order.
Job describe(const View &x, AxisSet axes, const View &y, bool ordered) {
  Job job{x, y};
  int64_t offset = 0;
  for (int64_t axis : dspk::detail::axesByStride(x.strides())) {
    int64_t length = x.shape()[axis], stride = x.strides()[axis];
    if (!axes[axis]) {
      size_t foldedBefore = (axes << (kMaxRank - axis)).count();
      job.kept.append({length, stride, y.strides()[axis - foldedBefore]});
    } else if (!ordered) {
      offset += std::min<int64_t>(stride, 0) * (length - 1);
      job.folded.append({length, std::abs(stride)});
    }
  }
  for (size_t axis = x.rank(); ordered && axis-- > 0;)
    if (axes[axis])
      job.folded.append({x.shape()[axis], x.strides()[axis]});
  if (offset != 0)
    job.x = viewAt(x, offset, {}, {});
  return job;
}

/// Calls `run` with a job that has at most two axes beside one that is folded.
/// If `ordered`, only one is. Of three, one has stride 1. Copies stand in for
/// other arrays.
template <typename Run>
void withFewAxes(Stream &stream, const View &x, AxisSet axes, const View &y,
                 bool ordered, const Run &run) {
  Job job = describe(x, axes, y, ordered);
  size_t folded = std::max<size_t>(job.folded.size(), 1);
  size_t count = job.kept.size() + folded;
  bool hasFew = count <= 3 && (!ordered || folded == 1);
  bool hasDense = job.kept[0].stride == 1 || job.folded[0].stride == 1;
  if (hasFew && (count <= 2 || hasDense))
    return run(job);

  Dims strides = dspk::detail::denseStridesLike(x);
  int64_t stride = 1;
  for (bool isFolded : {true, false})
    for (size_t axis = x.rank(); !hasFew && axis-- > 0;)
      if (axes[axis] == isFolded) {
        strides[axis] = stride;
        stride *= x.shape()[axis];
      }
  Array dense(stream, x.type(), x.shape(), strides);
  dspk::detail::copyStrided(stream, x, dense);
  if (hasFew || y.isContiguous())
    return run(describe(dense, axes, y, ordered));
  Array results(stream, y.type(), y.shape());
  run(describe(dense, axes, results, ordered));
  dspk::detail::copyStrided(stream, results, y);
}

/// The axes of a pass. `r` has stride 1 if any but `n` has. Otherwise it is the
/// shorter of `a` and `r`.
struct Roles {
  Axis a, r, n;
  bool foldsA = false, foldsR = false;

  int64_t elementCount() const { return a.length * r.length * n.length; }
  View rowsOf(const View &x) const {
    return viewAt(x, 0, {a.length, r.length, n.length},
                  {a.stride, r.stride, n.stride});
  }
};

Roles assignRoles(const Job &job) {
  size_t chosen = 0;
  for (size_t i = 1; i < job.folded.size(); ++i)
    if (job.folded[chosen].length <
        std::min(job.folded[i].length, kWorthwhileLength))
      chosen = i;

  std::array<std::pair<Axis, bool>, 2> others{};
  size_t count = 0;
  for (size_t i = 0; i < job.kept.size(); ++i)
    others[count++] = {job.kept[i], false};
  for (size_t i = 0; i < job.folded.size(); ++i)
    if (i != chosen)
      others[count++] = {job.folded[i], true};

  const Axis &n = job.folded[chosen];
  auto &[a, r] = others;
  if (n.stride == 1 ? a.first.length < r.first.length
      : count == 1  ? a.first.stride == 1
                    : std::abs(a.first.stride) < std::abs(r.first.stride))
    std::swap(a, r);
  return {a.first, r.first, n, a.second, r.second};
}

/// A pass lays a `bundle` of rows side by side as one, and takes `length` of
/// those in a chunk. A search may shorten that, but not below `shortest`.
struct Cut {
  Way way;
  int64_t length, shortest, bundle = 1;
  /// Whether it folds the gaps along `a` too, so that it has stride 1.
  bool fillsGaps = false;
};

Way wayOfLanes(const Roles &roles) {
  return roles.r.length == 1 ? kSpaced : kColumns;
}

Cut cutFor(Device device, const Roles &roles) {
  const auto &[a, r, n, foldsA, foldsR] = roles;
  int64_t total = roles.elementCount();
  int64_t teams =
      dspk::detail::teamsPerUnit(device) * dspk::detail::countWorkers(device);
  int64_t shortRow = hasTeams(device) ? kShortTeamRow : kShortVectorRow;
  if (!hasTeams(device) && n.length <= shortRow && r.length <= kFewColumns &&
      a.length >= kManyRows)
    return {kSpaced, kLaneChunk, kShortestLaneChunk};
  if (n.stride == 1 && (n.length > shortRow || r.length > 1)) {
    if (!hasTeams(device))
      return {kShared, kVectorChunk, kShortestVectorChunk};
    return {kShared,
            n.length <= kTeamChunk
                ? kTeamChunk
                : std::clamp(total / teams, kShortestTeamChunk, kTeamChunk),
            kShortestTeamChunk};
  }
  if (hasTeams(device) && n.length > kShortestLaneChunk &&
      total <= kFewElements && a.length * r.length <= kFewRows)
    return {kShared, kStridedTeamChunk, kStridedTeamChunk};

  Cut cut{wayOfLanes(roles), kLaneChunk, kShortestLaneChunk};
  if (hasTeams(device))
    cut.length = std::clamp(total / dspk::detail::countLanes(device),
                            2 * kShortestLaneChunk, kLaneChunk);
  if (1 < n.stride && n.stride <= kNarrowRow && r.length <= n.stride &&
      (r.length == 1 || r.stride == 1)) {
    // A multiple of 8 keeps the rows aligned.
    int64_t bundle = kBundleWidth / n.stride / 8 * 8;
    if (n.length > kLeastBundles * bundle)
      cut.bundle = bundle;
  }
  if (cut.bundle == 1 && r.length == 1 && 1 < a.stride &&
      a.stride <= kFilledStride && std::abs(n.stride) > a.stride &&
      n.length > kShortVectorRow && total > kFewestFilled) {
    cut.way = kColumns;
    cut.fillsGaps = true;
  }
  return cut;
}

/// Calls `launch` on a Pass or a Search, whose spaced way takes one `r` at a
/// time.
template <typename Step>
void forEachLaunch(Step step, const std::function<void(const Step &)> &launch) {
  if (step.way != kSpaced || step.x.shape()[1] == 1)
    return launch(step);
  const View x = step.x, y = step.y;
  for (int64_t r = 0; r < x.shape()[1]; ++r) {
    step.x = x.slice(1, r, r + 1);
    step.y = y.slice(1, r, r + 1);
    launch(step);
  }
}

/// The results of a pass that is not the last. Their axes are the roles, with
/// the results' strides.
struct Partials {
  Array storage;
  Roles roles;
  int64_t field;
};

/// `pass` gives all but the views and the chunks.
Partials foldInChunks(Stream &stream, const Fold &fold, const View &x,
                      const Roles &roles, int64_t units, Pass pass) {
  Roles out = roles;
  out.n.length = ceilDiv(roles.n.length, units * kFoldUnit);
  std::array order = {&out.n, &out.r, &out.a};
  std::ranges::sort(order, {},
                    [](const Axis *axis) { return std::abs(axis->stride); });
  int64_t field = 1;
  for (Axis *axis : order) {
    axis->stride = field;
    field *= axis->length;
  }

  Array storage(stream, fold.type, {fold.fields * field});
  pass.x = roles.rowsOf(x);
  pass.y = out.rowsOf(storage);
  pass.units = units;
  pass.yField = field;
  forEachLaunch(pass, fold.launch);
  return {std::move(storage), out, field};
}

/// The same for bundles of so many narrow rows. Whatever lies between the rows
/// is folded too, into results that nothing reads. The last rows have a launch
/// of their own, since the array may end before their gaps do.
Partials foldInBundles(Stream &stream, const Fold &fold, const View &x,
                       const Roles &roles, int64_t units, int64_t bundle,
                       Pass pass) {
  const auto &[a, r, n, foldsA, foldsR] = roles;
  int64_t width = bundle * n.stride, bundles = (n.length - 1) / bundle;
  int64_t chunks = ceilDiv(bundles, units * kFoldUnit);
  Roles out = roles;
  out.n.length = chunks * bundle + 1;
  out.a.stride = out.n.length * n.stride;
  pass.yField = a.length * out.a.stride;
  Array storage(stream, fold.type, {fold.fields * pass.yField});

  pass.x = viewAt(x, 0, {a.length, width, bundles}, {a.stride, 1, width});
  pass.y =
      viewAt(storage, 0, {a.length, width, chunks}, {out.a.stride, 1, width});
  pass.units = units;
  pass.way = kColumns;
  fold.launch(pass);

  pass.way = hasTeams(stream.device()) ? kShared : wayOfLanes(roles);
  pass.x = roles.rowsOf(x).slice(2, bundles * bundle, n.length);
  pass.y = out.rowsOf(storage).slice(2, chunks * bundle, chunks * bundle + 1);
  pass.units = ceilDiv(bundle, kFoldUnit);
  fold.launch(pass);
  return {std::move(storage), out, pass.yField};
}

Partials foldPartly(Stream &stream, const Fold &fold, const View &x,
                    const Roles &roles, const Cut &cut, int64_t units,
                    const Pass &pass) {
  if (cut.bundle > 1)
    return foldInBundles(stream, fold, x, roles, units, cut.bundle, pass);
  if (!cut.fillsGaps)
    return foldInChunks(stream, fold, x, roles, units, pass);
  Roles filled{.r = {(roles.a.length - 1) * roles.a.stride + 1, 1},
               .n = roles.n};
  Partials partials = foldInChunks(stream, fold, x, filled, units, pass);
  Axis n = partials.roles.n;
  partials.roles = roles;
  partials.roles.n = n;
  return partials;
}

/// `field` is 0 for the caller's array.
void foldJob(Stream &stream, const Fold &fold, const Job &job, int64_t field) {
  Roles roles = assignRoles(job);
  Cut cut = cutFor(stream.device(), roles);
  if (!hasTeams(stream.device()))
    cut.length = std::min(cut.length, fold.longestOnCore);
  int64_t units = ceilDiv(std::min(cut.length, roles.n.length), kFoldUnit);
  Pass pass{
      .way = cut.way, .isFirst = field == 0, .isLast = false, .xField = field};
  if (job.folded.size() <= 1 && cut.bundle == 1 && !cut.fillsGaps &&
      roles.n.length <= units * kFoldUnit) {
    pass.x = roles.rowsOf(job.x);
    pass.y = viewAt(job.y, 0, {roles.a.length, roles.r.length, 1},
                    {roles.a.outStride, roles.r.outStride, 1});
    pass.units = units;
    pass.isLast = true;
    return forEachLaunch(pass, fold.launch);
  }

  Partials partials = foldPartly(stream, fold, job.x, roles, cut, units, pass);
  const Roles &out = partials.roles;
  std::array<std::pair<Axis, bool>, 3> axes = {
      {{out.a, out.foldsA}, {out.r, out.foldsR}, {out.n, true}}};
  std::ranges::sort(axes, {}, [](auto &each) { return each.first.stride; });
  Job rest{partials.storage, job.y};
  for (const auto &[axis, isFolded] : axes)
    (isFolded ? rest.folded : rest.kept).append(axis);
  foldJob(stream, fold, rest, partials.field);
}

} // namespace

void foldAxes(Stream &stream, const Fold &fold, const View &x, AxisSet axes,
              const View &y) {
  withFewAxes(stream, x, axes, y, /*ordered=*/false,
              [&](const Job &job) { foldJob(stream, fold, job, 0); });
}

void searchAxes(Stream &stream, const Fold &fold, const View &x, AxisSet axes,
                const View &y,
                const std::function<void(const Search &)> &finish) {
  withFewAxes(stream, x, axes, y, /*ordered=*/true, [&](const Job &job) {
    Roles roles = assignRoles(job);
    const auto &[a, r, n, foldsA, foldsR] = roles;
    Cut cut = cutFor(stream.device(), roles);
    if (hasTeams(stream.device()) && cut.bundle > 1 &&
        n.stride <= kFilledStride)
      // One team would take too long to search the span of such a bundle.
      cut = {kShared, kVectorChunk, kStridedTeamChunk};
    Search search{
        roles.rowsOf(job.x),
        viewAt(job.y, 0, {a.length, r.length}, {a.outStride, r.outStride}),
        cut.fillsGaps ? kSpaced : cut.way};
    bool fillsLanes =
        cut.way != kShared && cut.bundle == 1 && !cut.fillsGaps &&
        n.length <= kLongestLaneSearch &&
        a.length * r.length * dspk::detail::teamsPerUnit(stream.device()) >=
            dspk::detail::countLanes(stream.device());
    if (fillsLanes || n.length <= kChunksAtOnce * cut.shortest)
      return forEachLaunch(search, finish);

    int64_t units = std::clamp(n.length / cut.bundle / kSearchChunks,
                               cut.shortest, cut.length) /
                    kFoldUnit;
    Partials partials = foldPartly(stream, fold, job.x, roles, cut, units,
                                   {.way = cut.way, .isFirst = true});
    search.partials = partials.roles.rowsOf(partials.storage);
    search.perSpan = cut.bundle;
    search.span = std::min(units * kFoldUnit * cut.bundle, n.length);
    finish(search);
  });
}

} // namespace dspk::primitives::detail
