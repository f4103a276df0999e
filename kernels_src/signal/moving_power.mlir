// The sum of |z|^2 over every window, times `scale`.

dspk.import "moving.mlir"

dspk.kernel @moving_power_direct = @direct<sample = complex, term = norm, fold = add, finish = real>
dspk.kernel @moving_power_chunked =
    @chunked<sample = complex, term = norm, fold = add, finish = real>
dspk.kernel @moving_power_long = @long<sample = complex, term = norm, fold = add, finish = real>
dspk.kernel @moving_power_totals = @totals<sample = complex, term = norm, fold = add>
