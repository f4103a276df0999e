// Exact order statistics of rows, by methods that suit one thread's vectors. select_functions.mlir
// explains the parameters.

dspk.import "network_functions.mlir"
dspk.import "select_functions.mlir"

// Each lane sorts a column of up to `room` = 2^levels elements in registers.
dspk.kernel @select_few<room, levels>(%x: in real[%N, %R], %centres: in real[2, %C],
    %ranks: in i64[3, %Q, %T], %y: out real[%P, %Q, %R], %absolute: index, %rank: index,
    %blend: index, %weight: real) {
  dspk.require (1 <= %N <= room)
  dspk.inputs (%P <= 2, %T == 0, %absolute <= 1, %rank < %N, %blend <= 5)
  dspk.parallel (%r < %R) {
    %held = dspk.scratch bits[room]
    %centre, %lost = @centre_of(%centres, %r)
    %top = lowest(bits)
    dspk.loop (%e < room) unrolled {
      %key = highest(bits)
      if (%e < %N) {
        %key = @flip(@key_of(%x[%e, %r], %centre, %lost, %absolute))
        %top = max(%top, %key)
      }
      %held[%e] = %key
    }
    @sort_held(%held, room, room, levels)
    dspk.loop (%q < %Q) {
      %wanted, %how, %share = @statistic_of(%ranks, %q, %r, %rank, %blend, %weight)
      %low, %high = %top, %top
      dspk.loop (%e < room - 1) unrolled {
        %low, %high = bits(%wanted) == bits(%e) ? (%held[%e], %held[%e + 1]) : (%low, %high)
      }
      %y[0, %q, %r] edge drop, %y[1, %q, %r] edge drop =
          @finish(@unflip(%low), @unflip(min(%high, %top)), @unflip(%top), %how, %share)
    }
  }
}
dspk.kernel @select_of_8 = @select_few<room = 8, levels = 3>
dspk.kernel @select_of_32 = @select_few<room = 32, levels = 5>

// How many keys lie under a threshold, the largest of those, and the least of the others.
dspk.func @split(%count0, %under0, %over0, %count1, %under1, %over1)
    identity (0, lowest(bits), highest(bits)) commutative =
    %count0 + %count1, max(%under0, %under1), min(%over0, %over1)

dspk.func @ends(%least0, %most0, %least1, %most1)
    identity (highest(bits), lowest(bits)) commutative = min(%least0, %least1), max(%most0, %most1)

// How far a count of N keys is from the wanted one, in log odds. For data with a bell's shape, that
// is almost linear in the threshold.
dspk.func @odds_past(%count, %wanted, %N) {
  %ratio = f32(%count - %wanted) * f32(%N + 1) / ((f32(%wanted) + 0.5) * (f32(%N - %count) + 0.5))
  dspk.yield log1p(max(%ratio, f32(-0.999999)))
}

// Finds a threshold under which exactly the wanted keys lie, by false position. Each trial moves an
// end of the range to the nearest key, so ties and outliers take few. From the twelfth on, every
// other one halves the range of the keys, which bounds their number for any data.
dspk.kernel @select_by_trials<sample: real | i16>(%x: in sample[%R, %N], %centres: in real[2, %C],
    %ranks: in i64[3, %Q, %T], %y: out real[%P, %Q, %R], %absolute: index, %rank: index,
    %blend: index, %weight: real) {
  dspk.require (1 <= %N)
  dspk.inputs (%P <= 2, %T == 0, %absolute <= 1, %rank < %N, %blend <= 5)
  dspk.parallel (%r < %R) {
    %keys = dspk.scratch bits[%N]
    %centre, %lost = @centre_of(%centres, %r)
    dspk.parallel %keys[%j] = @flip(@key_of(real(%x[%r, %j]), %centre, %lost, %absolute))
    %least, %top = reduce @ends (%i < %N) (%keys[%i], %keys[%i])
    %value = (%key) -> from_key(@unflip(%key), real)
    dspk.loop (%q < %Q) {
      %place, %how, %share = @statistic_of(%ranks, %q, %r, %rank, %blend, %weight)
      %wanted, %count = bits(%place) + 1, bits(%N)
      %low, %high, %side = %wanted == %count ? %top : %least, %top, 0
      %lowOdds = @odds_past(bits(0), %wanted, %count)
      %highOdds = @odds_past(%count, %wanted, %count)
      %open = %low < %high
      dspk.loop (%step < 144) while (%open) {
        %guess = %value(%low) + (%value(%high) - %value(%low)) * (%lowOdds / (%lowOdds - %highOdds))
        %halves = not isfinite(%guess) or %step >= 12 and %step & 1 == 0
        %middle = (%low >> 1) + (%high >> 1) + 1
        %trial = clamp(%halves ? %middle : @flip(key(%guess)), %low + 1, %high)
        %below, %under, %over = reduce @split (%i < %N) {
          %key = %keys[%i]
          dspk.yield %key < %trial ? (bits(1), %key, highest(bits)) : (bits(0), lowest(bits), %key)
        }
        // An end that stays twice running counts half as far, as in the Illinois method.
        %odds = @odds_past(%below, %wanted, %count)
        if (%below == %wanted) {
          %low, %high, %open = %under, %over, false
        } else if (%below < %wanted) {
          %low, %lowOdds, %highOdds, %side = %over, %odds, %highOdds * f32(%side < 0 ? 0.5 : 1), -1
          %open = %low < %high and (%below + 1 < %wanted or %how & 7 > 1)
        } else {
          %high, %highOdds, %lowOdds, %side = %under, %odds, %lowOdds * f32(%side > 0 ? 0.5 : 1), 1
          %open = %low < %high
        }
      }
      %y[0, %q, %r] edge drop, %y[1, %q, %r] edge drop =
          @finish(@unflip(%low), @unflip(%high), @unflip(%top), %how, %share)
    }
  }
}

dspk.kernel @take_distances(%x: in real[%R, %N], %centres: in real[2, %C], %y: out real[%R, %N]) {
  dspk.parallel %y[%r, %n] {
    %centre, %lost = @centre_of(%centres, %r)
    %y[%r, %n] = abs(@less_pair(%x[%r, %n], %centre, %lost))
  }
}

// For rows that are already sorted.
dspk.kernel @select_sorted<sample: real | i16>(%x: in sample[%R, %N], %ranks: in i64[3, %Q, %T],
    %y: out real[%P, %Q, %R], %rank: i64, %blend: index, %weight: real) plain {
  dspk.require (1 <= %N)
  dspk.inputs (%P <= 2, %T == 0, %blend <= 5) { dspk.draw %rank from 0 to %N - 1 }
  dspk.parallel (%r < %R, %q < %Q) {
    %wanted, %how, %share = @statistic_of(%ranks, %q, %r, %rank, %blend, %weight)
    %at = (%place) -> key(real(%x[%r, %place] edge clamp))
    %y[0, %q, %r] edge drop, %y[1, %q, %r] edge drop =
        @finish(%at(index(%wanted)), %at(index(%wanted) + 1), %at(%N - 1), %how, %share)
  }
}

// Elements of i16 are selected as f32, but what lies between two of them needs f64.
dspk.kernel @blend_neighbours(%pairs: in f32[2, %Q, %R], %ranks: in i64[3, %Q, %T],
    %y: out real[%Q, %R], %blend: index, %weight: real) {
  dspk.inputs (%T == 0, %blend <= 4)
  dspk.parallel %y[%q, %r] {
    %rank, %how, %share = @statistic_of(%ranks, %q, 0, 0, %blend, %weight)
    %low, %high = key(real(%pairs[0, %q, %r])), key(real(%pairs[1, %q, %r]))
    %result, %lost = @finish(%low, %high, %high, %how, %share)
    %y[%q, %r] = %result
  }
}

dspk.kernel @narrow_selected(%x: in f32[%R], %y: out i16[%R]) plain {
  dspk.parallel %y[%r] = i16(%x[%r])
}
