// What the language allows, or a kernel says is meant, is no fault.
// RUN: dspk-compile --check %s --device cpu --type f32 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
// RUN: dspk-compile --check %s --device none --seed 7 | grep -c ': ok (' | grep -x 5

// CHECK: edges: ok (1 example, {{[0-9]+}} problems; [[N:[2-9]]] of [[N]] variants ran on cpu)
dspk.example @edges(%x = [1, 2, 4]) -> (%y = [2, 5, 2])
dspk.kernel @edges(%x: in real[%N], %y: out real[%N]) {
  dspk.parallel (%n < %N + 1) {
    %before = dspk.load %x[%n - 1] edge zero
    %after = dspk.load %x[%n + 1] where (%n + 1 < %N)
    %sum = arith.addf %before, %after : !dspk.real
    dspk.store %sum, %y[%n] edge drop
  }
}

// Equal rows would race, and others be out of range.
// CHECK: scatter: ok (0 examples
dspk.kernel @scatter(%x: in real[%M], %rows: in i32[%M], %y: out real[%N]) plain {
  dspk.inputs (%M <= %N) unwritten (%y) { dspk.draw %rows from 0 to %N - 1 distinct }
  dspk.parallel (%m < %M) {
    %stored = dspk.load %rows[%m]
    %row = dspk.cast %stored to index
    %v = dspk.load %x[%m]
    dspk.store %v, %y[%row]
  }
}

// CHECK: histogram: ok (1 example
dspk.example @histogram(%x = [1, 1, 0, 9], %counts = [5, 0]) -> (%counts = [6, 2])
dspk.kernel @histogram(%x: in u8[%N], %counts: inout i32[%B]) plain {
  dspk.parallel (%n < %N) {
    %byte = dspk.load %x[%n]
    %bin = dspk.cast %byte to index
    %one = arith.constant 1 : i32
    dspk.accumulate add %one, %counts[%bin] edge drop
  }
}

// The body of `dspk.inputs` builds a table.
// CHECK: table: ok
dspk.kernel @table(%places: in i32[%N], %y: out real[%N], %v: real) plain {
  dspk.inputs {
    dspk.loop (%i < %N) {
      %mirror = dspk.index %N - 1 - %i
      %stored = dspk.cast %mirror to i32
      dspk.store %stored, %places[%i]
    }
  }
  dspk.parallel (%n < %N) {
    %stored = dspk.load %places[%n]
    %place = dspk.cast %stored to index
    dspk.store %v, %y[%place]
  }
}

// CHECK: sound.mlir:[[@LINE+5]]:5: warning: no input of @rare made this write, so it is not checked
// CHECK: rare: ok
dspk.kernel @rare(%x: inout real[%N], %v: real) plain {
  dspk.parallel (%n < %N) {
    dspk.store %v, %x[%n] where (%n == 0)
    dspk.store %v, %x[%n] where (%n == 1000000)
  }
}
