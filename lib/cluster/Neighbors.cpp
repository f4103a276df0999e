// Exact nearest neighbours.

#include "lib/cluster/Search.h"
#include "neighbors.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::cluster {

using namespace detail;
using dspk::detail::reject;

Neighbors nearestNeighbors(Stream &stream, const View &references,
                           const View &queries, int64_t count,
                           const Progress &progress) {
  constexpr std::string_view kCall = "nearestNeighbors";
  checkPoints(kCall, "references", references);
  checkPoints(kCall, "queries", queries);
  if (queries.type() != references.type() ||
      queries.shape()[1] != references.shape()[1])
    reject("{}: 'queries' is {} {}, but must have the type and columns of "
           "'references', {} {}",
           kCall, toString(queries.type()), toString(queries.shape()),
           toString(references.type()), toString(references.shape()));
  if (count < 1 || count > references.shape()[0])
    reject("{}: cannot find {} neighbours among {} references", kCall, count,
           references.shape()[0]);

  Reproducible reproducible;
  Tiles from(stream, queries, Layout(queries.shape()[0]));
  Tiles to(stream, references, Layout(references.shape()[0]));
  to.checkFinite(stream, kCall, "references");
  from.checkFinite(stream, kCall, "queries");
  Lists lists(stream, from, to, count, progress);

  Dims shape = {queries.shape()[0], count};
  Neighbors result{Array(stream, queries.type(), shape),
                   Array(stream, ElementType::I64, shape)};
  Array isFar = zeros(stream, ElementType::I32, {});
  kernels::reportNearest(stream, lists.squares(), lists.indices(),
                         result.distances, result.indices, isFar);
  if (download<int32_t>(stream, isFar).front() != 0)
    rejectOverflow(kCall, queries.type());
  return result;
}

} // namespace dspk::cluster
