// The reference and the variants agree on the functions, wherever they stand.
// RUN: dspk-compile --check %s --device cpu
// RUN: dspk-compile --check %s --device cpu --kernel staged --type f32 \
// RUN:   --schedule 't(vector=8) k(chunk=4) stage(z)'
// RUN: dspk-compile %s --layout general --target sm_90,gfx942,vulkan1.2,aarch64 -o %t

dspk.kernel @functions(%x: in real[%N], %y: in real[%N], %result: out real[7, %N]) {
  dspk.inputs { dspk.draw %x from 0.1 to 9.0 }
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %b = dspk.load %y[%i]
    %erf = math.erf %b : !dspk.real
    dspk.store %erf, %result[0, %i]
    %exp2 = math.exp2 %b : !dspk.real
    dspk.store %exp2, %result[1, %i]
    %log2 = math.log2 %a : !dspk.real
    dspk.store %log2, %result[2, %i]
    %log10 = math.log10 %a : !dspk.real
    dspk.store %log10, %result[3, %i]
    %rsqrt = math.rsqrt %a : !dspk.real
    dspk.store %rsqrt, %result[4, %i]
    %hypot = dspk.hypot %a, %b : !dspk.real
    dspk.store %hypot, %result[5, %i]
    %remf = arith.remf %b, %a : !dspk.real
    dspk.store %remf, %result[6, %i]
  }
}

dspk.example @counts(%x = [0, 1, -128, 40]) -> (%result = [[0, 1, 1, 2], [8, 7, 0, 2], [8, 0, 7, 3]])

dspk.kernel @counts(%x: in i8[%N], %result: out i8[3, %N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %ones = math.ctpop %a : i8
    dspk.store %ones, %result[0, %i]
    %leading = math.ctlz %a : i8
    dspk.store %leading, %result[1, %i]
    %trailing = math.cttz %a : i8
    dspk.store %trailing, %result[2, %i]
  }
}

dspk.kernel @norm(%x: in real[%R, %N], %norms: out real[%R]) {
  dspk.parallel (%r < %R) {
    %zero = arith.constant 0.0 : !dspk.real
    %norm = dspk.reduce (%i < %N) {
      %value = dspk.load %x[%r, %i]
      %size = math.absf %value : !dspk.real
      dspk.yield %size
    } combine commutative (%a) with (%b) identity (%zero) {
      %both = dspk.hypot %a, %b : !dspk.real
      dspk.yield %both
    }
    dspk.store %norm, %norms[%r]
  }
}

dspk.kernel @staged(%z: in complex[%T + %K], %y: out real[%T], %K: index) {
  dspk.require (0 <= %K)
  dspk.parallel (%t < %T) {
    %sum = dspk.reduce add (%k < %K) {
      %re, %im = dspk.load %z[%t + %k]
      %size = dspk.hypot %re, %im : !dspk.real
      dspk.yield %size
    }
    dspk.store %sum, %y[%t]
  }
}
