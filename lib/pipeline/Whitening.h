// Fitting a whitening stage to its input.

#ifndef DSPK_LIB_PIPELINE_WHITENING_H
#define DSPK_LIB_PIPELINE_WHITENING_H

#include "lib/pipeline/Step.h"

namespace dspk::pipeline::detail {

/// Fits a stage whose input is the result of `earlier`.
Matrix fitWhitening(const Whiten &stage, const Pipeline &earlier,
                    const io::Reader &input, Device device,
                    const RunOptions &options);

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_WHITENING_H
