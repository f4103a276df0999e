// One kernel for each elementary function.

dspk.kernel @exp(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.exp %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @log(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.log %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @log1p(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.log1p %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @sin(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.sin %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @cos(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.cos %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @tanh(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.tanh %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @atan2(%x: in real[%N], %y: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %b = dspk.load %y[%i]
    %value = math.atan2 %a, %b : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @powf(%x: in real[%N], %y: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %b = dspk.load %y[%i]
    %value = math.powf %a, %b : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @exp2(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.exp2 %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @log2(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.log2 %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @log10(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.log10 %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @erf(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.erf %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @rsqrt(%x: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %value = math.rsqrt %a : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @hypot(%x: in real[%N], %y: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %b = dspk.load %y[%i]
    %value = dspk.hypot %a, %b : !dspk.real
    dspk.store %value, %result[%i]
  }
}

dspk.kernel @remf(%x: in real[%N], %y: in real[%N], %result: out real[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %b = dspk.load %y[%i]
    %value = arith.remf %a, %b : !dspk.real
    dspk.store %value, %result[%i]
  }
}
