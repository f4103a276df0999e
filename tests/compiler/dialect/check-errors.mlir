// Each mistake in what a file tells the checker is reported on its line.
// RUN: %verify %s

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{names @other, which is no dspk.kernel}}
dspk.example @other(%x = [1]) -> (%y = [1])

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{expected a number, inf, nan or a list}}
dspk.example @k(%x = [one]) -> (%y = [1])

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{an integer has at most 64 bits}}
dspk.example @k(%x = [18446744073709551616]) -> (%y = [1])

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{named twice}}
dspk.example @k(%x = [1], %x = [2]) -> (%y = [1])

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{expects nothing}}
dspk.example @k(%x = [1]) -> ()

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{gives no %x}}
dspk.example @k() -> (%y = [1])

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{gives %y, which is 'out'}}
dspk.example @k(%x = [1], %y = [1]) -> (%y = [1])

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{expects %x, which is never written}}
dspk.example @k(%x = [1]) -> (%x = [1])

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{names %w, which is not in the signature}}
dspk.example @k(%x = [1], %w = 2) -> (%y = [1])

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {}
// expected-error @below {{needs for %x lists of equal lengths, nested once for each axis}}
dspk.example @k(%x = [[1]]) -> (%y = [1])

// -----

dspk.kernel @k(%y: out real[%M, %N]) {}
// expected-error @below {{needs for %y lists of equal lengths}}
dspk.example @k() -> (%y = [[1, 2], [3]])

// -----

dspk.kernel @k(%y: out complex[%N]) {}
// expected-error @below {{needs for %y lists of equal lengths}}
dspk.example @k() -> (%y = [[1, 2, 3]])

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {
  // expected-error @below {{needs 'out' arrays after 'unwritten'}}
  dspk.inputs unwritten (%x)
}

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {
  %v = dspk.load %x[0]
  dspk.inputs {
    // expected-error @below {{uses a value of the kernel's body, which runs after 'dspk.inputs'}}
    dspk.store %v, %x[0]
  }
}

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {
  dspk.inputs {
    // expected-error @below {{cannot draw a size; bound it in 'dspk.inputs (...)'}}
    dspk.draw %N from 0 to 3
  }
}

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {
  dspk.inputs {
    // expected-error @below {{has more indices than its array has axes}}
    dspk.draw %x[0, 0] from 0 to 3
  }
}

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {
  dspk.inputs {
    // expected-error @below {{needs a positive number after 'by'}}
    dspk.draw %x from 0 to 3 by 0
  }
}

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {
  dspk.inputs {
    // expected-error @below {{expected 'to'}}
    dspk.draw %x from 0 until 3
  }
}

// -----

dspk.kernel @k(%x: in real[%N], %y: out real[%N]) {
  %v = dspk.load %x[0]
  // expected-error @below {{expected 'drop'}}
  dspk.store %v, %y[%N] edge clamp
}
