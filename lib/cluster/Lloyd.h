// Lloyd's iterations from given centres.

#ifndef DSPK_LIB_CLUSTER_LLOYD_H
#define DSPK_LIB_CLUSTER_LLOYD_H

#include "lib/cluster/Sample.h"

namespace dspk::cluster::detail {

class Lloyd {
public:
  /// Gives each point its nearest of `initial`, which is copied.
  Lloyd(Stream &stream, const Sample &points, const View &initial);

  /// Iterates until the centres' squared steps sum to `settled` or less, and
  /// gives the number of iterations. `report` hears it as it grows.
  int64_t iterate(int64_t most, double settled,
                  const std::function<void(int64_t done)> &report);

  struct Summary {
    /// The weight of each centre's members.
    std::vector<double> weights;
    /// Not finite if a point is not, or if a square overflowed.
    double inertia;
  };
  Summary summarize();

  Array takeCenters() { return std::move(centers); }
  Array takeLabels() { return std::move(labels); }

private:
  /// How assign_points shares out its work.
  struct Grouping {
    Grouping(Device device, const Sample &points, int64_t count);

    /// Its U, S, P and Q.
    int64_t tiles = 1, gathered = 0, parts = 1, runs = 0;
    /// Of the sums.
    int64_t copies, width;
    bool hasOwnSums;
  };

  void assign(int64_t iteration, double settled, bool updatesSums);
  /// Renews the sums, and gives the terms of the inertia.
  Array sumMembers();
  void move(int64_t iteration, bool addsStep);

  Stream &stream;
  const Sample &points;
  int64_t count;
  Grouping grouping;
  Array storage;
  View rows;
  Array centers, quads, steps, sums, marks, labels, slack;
};

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_LLOYD_H
