// NVIDIA's shifts see 32 bits of their count, so the test of all 64 must stay.
// RUN: dspk-compile %s --target sm_90 --layout general --emit ptx -o - | FileCheck %s

// CHECK: setp.lt.u64 [[IS_WITHIN:%p[0-9]+]], {{.*}}, 64;
// CHECK: selp.b64 {{.*}}, 0, [[IS_WITHIN]];
dspk.kernel @shift(%x: in u64[%N], %counts: in u64[%N], %y: out u64[%N]) {
  dspk.parallel %y[%i] = select(%counts[%i] < 64, %x[%i] >> %counts[%i], 0)
}
