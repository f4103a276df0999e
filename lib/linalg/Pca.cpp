// Principal components, as the eigenvectors of the covariance.

#include "dspk/Pca.h"

#include "dspk/Eigh.h"
#include "lib/linalg/Support.h"
#include "pca.dspk.h"

namespace dspk::linalg {

using namespace detail;

/// Returns the number of columns.
static int64_t checkMatrix(std::string_view call, std::string_view name,
                           const View &matrix) {
  checkReal(call, name, matrix.type());
  if (matrix.rank() != 2)
    reject("{}: '{}' has shape {}, but must be a matrix", call, name,
           toString(matrix.shape()));
  return matrix.shape()[1];
}

Pca fitPca(Stream &stream, const View &x, int64_t count, Moment moment) {
  int64_t columns = checkMatrix("pca", "x", x);
  int64_t most = std::min(x.shape()[0], columns);
  if (count < 0 || count > most)
    reject("pca: {} components are wanted, but data of shape {} has 0 to {}",
           count, toString(x.shape()), most);

  bool centres = moment == Moment::Central;
  CovarianceAccumulator sums(stream, x.type(), columns, moment);
  sums.add(x);
  Eigensystem system = eigh(stream, sums.covariance(centres ? 1 : 0));
  Pca pca{centres ? sums.mean() : zeros(stream, x.type(), {columns}),
          Array(stream, x.type(), {count, columns}),
          Array(stream, x.type(), {count})};
  kernels::takeComponents(stream, system.values, system.vectors, pca.variances,
                          pca.components);
  return pca;
}

Array project(Stream &stream, const View &x, const View &mean,
              const View &components) {
  int64_t columns = checkMatrix("project", "components", components);
  checkMatrix("project", "x", x);
  checkArray("project", "x", x, components.type(), {x.shape()[0], columns});
  checkArray("project", "mean", mean, components.type(), {columns});
  Array y(stream, x.type(), {x.shape()[0], components.shape()[0]});
  kernels::project(stream, x, mean, components, y);
  return y;
}

} // namespace dspk::linalg
