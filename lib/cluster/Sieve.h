// Nearest neighbours through the filter of kernels_src/cluster/sieve.mlir.

#ifndef DSPK_LIB_CLUSTER_SIEVE_H
#define DSPK_LIB_CLUSTER_SIEVE_H

#include "lib/cluster/Tiles.h"

namespace dspk::cluster::detail {

/// References, ready to be searched.
class Sieve {
public:
  /// Whether the filter should repay its launches, for lists of `length` among
  /// `count` of the references.
  static bool suits(const Tiles &references, int64_t count, int64_t queries,
                    int64_t length);

  /// It waits for the stream.
  Sieve(Stream &stream, const Points &references);

  /// Makes a search one for the lightest edges to other components. Each array
  /// has an element for each query, or for each reference.
  struct Edges {
    View queryCores, cores, queryComponents, components;
  };

  /// Fills `squares` and `indices`, of K rows and a column or more for each
  /// query, with the same lists that a pass over all pairs gives. It gives up,
  /// and returns false, once the filter lets through so many pairs that such a
  /// pass would be faster.
  bool search(const Points &queries, const View &squares, const View &indices,
              std::string_view stage, const Progress &progress,
              const std::optional<Edges> &edges = {});

private:
  struct Coded {
    Array rows, names, codes, norms, slacks, widestSlack;
  };
  Coded unpack(const Points &points, int64_t step);
  void chooseGrid();
  void encode(Coded &points);

  Stream &stream;
  ElementType codeType;
  Coded references;
  Array centre;
  double scale = 1, mostCode = 0;
};

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_SIEVE_H
