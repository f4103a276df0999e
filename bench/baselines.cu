// What one writes first, without a compiler's help. Both take row-major
// [samples, channels] and keep the valid outputs.

extern "C" __global__ void firThreadPerOutput(const float *x, const float *h,
                                              float *y, int outputs,
                                              int channels, int taps) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= outputs * channels)
    return;
  float sum = 0;
  for (int k = 0; k < taps; ++k)
    sum += h[taps - 1 - k] * x[index + k * channels];
  y[index] = sum;
}

// The running sum drifts and spreads NaN, which dspk's kernels do not.
extern "C" __global__ void powerThreadPerColumn(const float2 *z, float *p,
                                                int outputs, int channels,
                                                int window) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= channels)
    return;
  auto power = [&](int t) {
    float2 sample = z[t * channels + c];
    return sample.x * sample.x + sample.y * sample.y;
  };
  float sum = 0;
  for (int t = 0; t < window - 1; ++t)
    sum += power(t);
  for (int t = 0; t < outputs; ++t) {
    sum += power(t + window - 1);
    p[t * channels + c] = sum / window;
    sum -= power(t);
  }
}
