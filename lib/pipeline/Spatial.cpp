// The stages that mix the channels of each sample.

#include "lib/pipeline/Whitening.h"

#include "runtime/support/Diagnostics.h"

namespace dspk::pipeline::detail {

[[noreturn]] static void unavailable() {
  dspk::detail::fail(ErrorCode::Unsupported,
                     "the library does not have its kernels yet");
}

Step plan(const Reference &, io::RecordingInfo &) { unavailable(); }
Step plan(const Whiten &, io::RecordingInfo &) { unavailable(); }
Step plan(const Matrix &, io::RecordingInfo &) { unavailable(); }
Matrix fitWhitening(const Whiten &, const io::RecordingInfo &, Stream &,
                    const Sampler &) {
  unavailable();
}

} // namespace dspk::pipeline::detail
