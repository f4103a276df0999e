// What keeps a kernel of bytes in vectors of 8, and what does not.
// RUN: dspk-compile %s --target x86-64-v3 --layout row_major --list-variants -o %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=vector=16

// A wide number that all lanes share.
// CHECK: shared {{.*}}vector=32
dspk.kernel @shared(%x: in i8[%R, %C], %levels: in f64[%R], %y: out i8[%R, %C]) {
  dspk.parallel (%r < %R, %c < %C) {
    %level = dspk.load %levels[%r]
    %floor = dspk.cast %level to i8
    %byte = dspk.load %x[%r, %c]
    %raised = arith.maxsi %byte, %floor : i8
    dspk.store %raised, %y[%r, %c]
  }
}

// CHECK: floats {{.*}}vector=8
dspk.kernel @floats(%x: in i8[%N], %y: out i8[%N]) {
  dspk.parallel (%i < %N) {
    %byte = dspk.load %x[%i]
    %number = dspk.cast %byte to f32
    %root = math.sqrt %number : f32
    %rounded = dspk.cast %root to i8
    dspk.store %rounded, %y[%i]
  }
}

// CHECK: gathers {{.*}}vector=8
dspk.kernel @gathers(%x: in u8[%N], %table: in u8[256], %y: out u8[%N]) {
  dspk.parallel (%i < %N) {
    %byte = dspk.load %x[%i]
    %at = dspk.cast %byte to index
    %mapped = dspk.load %table[%at]
    dspk.store %mapped, %y[%i]
  }
}

// CHECK: carries_words {{.*}}vector=8
dspk.kernel @carries_words(%x: in u8[%R, %C], %y: out i32[%R]) {
  dspk.parallel (%r < %R) {
    %sum = dspk.reduce add (%c < %C) {
      %byte = dspk.load %x[%r, %c]
      %term = dspk.cast %byte to i32
      dspk.yield %term
    }
    dspk.store %sum, %y[%r]
  }
}

// CHECK: short_rows {{.*}}vector=8
dspk.kernel @short_rows(%x: in i8[%R, 8], %y: out i8[%R, 8]) {
  dspk.parallel (%r < %R, %c < 8) {
    %byte = dspk.load %x[%r, %c]
    dspk.store %byte, %y[%r, %c]
  }
}
