// Fitting a whitening stage to its input.

#ifndef DSPK_LIB_PIPELINE_WHITENING_H
#define DSPK_LIB_PIPELINE_WHITENING_H

#include "lib/pipeline/Step.h"

namespace dspk::pipeline::detail {

/// Emits a range of the stage's input.
using Sampler = std::function<void(Range range, const Emit &emit)>;

/// `info` describes that input, and `sample` emits in the order of `stream`.
Matrix fitWhitening(const Whiten &stage, const io::RecordingInfo &info,
                    Stream &stream, const Sampler &sample);

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_WHITENING_H
