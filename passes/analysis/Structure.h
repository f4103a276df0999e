// What choosing a schedule needs to know of a specialized kernel.

#ifndef DSPK_PASSES_ANALYSIS_STRUCTURE_H
#define DSPK_PASSES_ANALYSIS_STRUCTURE_H

#include "passes/analysis/Contraction.h"

namespace dspk::compiler {

struct Structure {
  /// Stands for "no loop" where an axis is expected.
  static constexpr int kTop = -1;
  /// The step of an index that is not linear in an axis, or not by a constant.
  static constexpr int64_t kFar = 1 << 20;

  struct Axis {
    std::string name;
    /// In terms of the kernel's sizes; else a constant bound or a guess.
    IndexExpr extent;
    bool isParallel = false;
    /// Whether it decides how often some loop runs, so that its tile is not
    /// jammed.
    bool steersLoop = false;
    bool isFold = false, canChunk = false, canLimit = false;
    /// The loop around it.
    int parent = kTop;
    int64_t carried = 0;
    /// The most ops between a carried value and the next iteration's.
    int64_t depth = 1;
    /// Arithmetic ops for each iteration, without those of its accesses.
    int64_t work = 0;

    /// The chance that it runs at all, as one of several teams under branches.
    double likelihood = 1;
    /// A constant bound on its extent, or 0.
    int64_t most = 0;
    /// The parallel axes that its count depends on.
    std::vector<size_t> steeredBy;
    /// The first axis of the team that it is an axis of, if any.
    int team = kTop;
    bool scans = false, commutes = true, exits = false;
    /// Whether an iteration loads what the one before it has loaded.
    bool rereads = false;
    /// Whether what it carries decides where it loads, as in a search.
    bool chases = false;
    /// 1 or 2, if a vector along it holds no wider number and gathers nothing;
    /// else 0.
    int64_t narrowBytes = 0;
    /// Whether it is narrow and some access may leave its array along it, as a
    /// stencil's does. Then rows of every length end in partial vectors.
    bool overhangs = false;
  };

  struct Access {
    std::string array;
    ArrayType type;
    bool isStore = false, accumulates = false;
    /// Whether the stage pass can take it.
    bool canStage = false;
    /// The loop around it.
    int loop = kTop;
    /// Arithmetic ops on its value alone, which equal loads share.
    int64_t work = 0;
    /// How each index moves with each axis.
    std::vector<std::vector<int64_t>> steps;

    /// The axes from which arithmetic alone makes an irregular index along its
    /// rows, as in resampling. Neighbours then tend to stay neighbours.
    std::vector<size_t> driftsWith;
    /// Whether it loads what another access loaded one iteration earlier.
    bool trails = false;

    bool accumulatesFloats() const {
      return accumulates && isa<FloatType>(type.getElement());
    }
    bool uses(size_t axis) const;
    /// The step along the array's contiguous axis; kFar if another one moves.
    int64_t getUnitStep(size_t axis) const;
    /// Whether one index moves with both axes.
    bool slides(size_t a, size_t b) const;
  };

  /// With `isSized`, it may move pure ops out of the loops of `kernel`.
  explicit Structure(KernelOp kernel, bool isSized = false);

  /// Whether lanes could share the iterations of `axis`: it is a team's, or a
  /// reduction outside all teams.
  bool canSpread(size_t axis) const;

  /// Whether an earlier one of `accesses` moves alike along the rows of the
  /// same array, as a stencil's do, and so has already fetched its memory.
  bool repeatsEarlier(size_t access) const;

  /// The parallel axes, then those of loops and teams with outer ones first.
  std::vector<Axis> axes;
  size_t parallelAxes = 0;
  /// Of the kernel's arrays, not of scratch.
  std::vector<Access> accesses;
  /// Of scratch that is too large, or too freely indexed, for registers.
  std::vector<Access> scratchAccesses;
  /// Arithmetic ops outside all loops.
  int64_t work = 0;
  /// The elements of one iteration's scratch.
  int64_t scratch = 0;
  /// The widest number that the kernel computes with.
  int64_t scalarBytes = 4;
  bool needsWideIndices = false;
  bool hasTeams = false;
  /// Whether teams could go different ways around a phase.
  bool teamsDiverge = false;
  /// The scratch outside all teams, which their members share.
  int64_t sharedBytes = 0;
  /// Whether the launch sizes some of that, and whether the kernel bounds it.
  bool canHold = false, boundsHeld = false;
  std::optional<Contraction> contraction;
  /// Whether the caller has said roughly how long the axes are. Schedules that
  /// suit only some shapes are then worth considering, and since one schedule
  /// must do in place of several, the models weigh finer costs too.
  bool isSized = false;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_ANALYSIS_STRUCTURE_H
