// Operations whose results are exact, so that all devices must agree on them.

// A row of the result for each operation.
dspk.kernel @floats(%x: in real[%N], %y: in real[%N], %result: out real[9, %N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %b = dspk.load %y[%i]
    %minimumf = arith.minimumf %a, %b : !dspk.real
    dspk.store %minimumf, %result[0, %i]
    %maximumf = arith.maximumf %a, %b : !dspk.real
    dspk.store %maximumf, %result[1, %i]
    %copysign = math.copysign %a, %b : !dspk.real
    dspk.store %copysign, %result[2, %i]
    %absf = math.absf %a : !dspk.real
    dspk.store %absf, %result[3, %i]
    %floor = math.floor %a : !dspk.real
    dspk.store %floor, %result[4, %i]
    %ceil = math.ceil %a : !dspk.real
    dspk.store %ceil, %result[5, %i]
    %trunc = math.trunc %a : !dspk.real
    dspk.store %trunc, %result[6, %i]
    %roundeven = math.roundeven %a : !dspk.real
    dspk.store %roundeven, %result[7, %i]
    %unordered = arith.cmpf uno, %a, %b : !dspk.real
    %notLess = arith.cmpf uge, %a, %b : !dspk.real
    %ordered = arith.cmpi ugt, %notLess, %unordered : i1
    %select = arith.select %ordered, %a, %b : !dspk.real
    dspk.store %select, %result[8, %i]
  }
}

// Likewise.
dspk.kernel @bytes(%x: in i8[%N], %y: in i8[%N], %result: out i8[8, %N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %b = dspk.load %y[%i]
    %muli = arith.muli %a, %b : i8
    dspk.store %muli, %result[0, %i]
    %divsi = arith.divsi %a, %b : i8
    dspk.store %divsi, %result[1, %i]
    %remsi = arith.remsi %a, %b : i8
    dspk.store %remsi, %result[2, %i]
    %remui = arith.remui %a, %b : i8
    dspk.store %remui, %result[3, %i]
    %minsi = arith.minsi %a, %b : i8
    dspk.store %minsi, %result[4, %i]
    %maxui = arith.maxui %a, %b : i8
    dspk.store %maxui, %result[5, %i]
    %absi = math.absi %a : i8
    dspk.store %absi, %result[6, %i]
    %odd = arith.trunci %a : i8 to i1
    %less = arith.cmpi slt, %a, %b : i8
    %either = arith.addi %odd, %less : i1
    %extsi = arith.extsi %either : i1 to i8
    dspk.store %extsi, %result[7, %i]
  }
}

// The ones, leading zeros and trailing zeros of a difference, in each width.
dspk.kernel @counts(%x: in i64[%N], %y: in i64[%N], %result: out i64[12, %N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %b = dspk.load %y[%i]
    %bits64 = arith.subi %a, %b : i64
    %bits8 = dspk.cast %bits64 to i8
    %ctpop8 = math.ctpop %bits8 : i8
    %row0 = dspk.cast %ctpop8 to i64
    dspk.store %row0, %result[0, %i]
    %ctlz8 = math.ctlz %bits8 : i8
    %row1 = dspk.cast %ctlz8 to i64
    dspk.store %row1, %result[1, %i]
    %cttz8 = math.cttz %bits8 : i8
    %row2 = dspk.cast %cttz8 to i64
    dspk.store %row2, %result[2, %i]
    %bits16 = dspk.cast %bits64 to i16
    %ctpop16 = math.ctpop %bits16 : i16
    %row3 = dspk.cast %ctpop16 to i64
    dspk.store %row3, %result[3, %i]
    %ctlz16 = math.ctlz %bits16 : i16
    %row4 = dspk.cast %ctlz16 to i64
    dspk.store %row4, %result[4, %i]
    %cttz16 = math.cttz %bits16 : i16
    %row5 = dspk.cast %cttz16 to i64
    dspk.store %row5, %result[5, %i]
    %bits32 = dspk.cast %bits64 to i32
    %ctpop32 = math.ctpop %bits32 : i32
    %row6 = dspk.cast %ctpop32 to i64
    dspk.store %row6, %result[6, %i]
    %ctlz32 = math.ctlz %bits32 : i32
    %row7 = dspk.cast %ctlz32 to i64
    dspk.store %row7, %result[7, %i]
    %cttz32 = math.cttz %bits32 : i32
    %row8 = dspk.cast %cttz32 to i64
    dspk.store %row8, %result[8, %i]
    %ctpop64 = math.ctpop %bits64 : i64
    dspk.store %ctpop64, %result[9, %i]
    %ctlz64 = math.ctlz %bits64 : i64
    dspk.store %ctlz64, %result[10, %i]
    %cttz64 = math.cttz %bits64 : i64
    dspk.store %cttz64, %result[11, %i]
  }
}

// Has more parameters than fit push constants, and some narrower than a word.
dspk.kernel @parameters(%x: in complex[%A, %B, %C, %D, %E],
                        %y: out complex[%A, %B, %C, %D, %E],
                        %gain: real, %wide: i16, %low: i8, %high: i8) {
  dspk.parallel (%a < %A, %b < %B, %c < %C, %d < %D, %e < %E) {
    %re, %im = dspk.load %x[%a, %b, %c, %d, %e]
    %scaled = arith.mulf %re, %gain : !dspk.real
    %difference = arith.subi %high, %low : i8
    %extended = arith.extsi %difference : i8 to i16
    %product = arith.muli %extended, %wide : i16
    %number = dspk.cast %product to real
    %shifted = arith.addf %im, %number : !dspk.real
    dspk.store %scaled, %shifted, %y[%a, %b, %c, %d, %e]
  }
}
