// All of dspk::signal: filters, spectra and peaks, over many channels.
//
// A signal is a vector, or a matrix with time along `axis` and channels along
// the other. It may have any strides, and is fastest when time or channels have
// stride 1 in both input and output. All arrays are on the stream's device.
//
// Each call has a form that fills the caller's output, and one that returns a
// new array, ordered in memory as the input is.

#ifndef DSPK_SIGNAL_H
#define DSPK_SIGNAL_H

#include "dspk/Convolve.h"
#include "dspk/Delay.h"
#include "dspk/FilterDesign.h"
#include "dspk/FindPeaks.h"
#include "dspk/Fir.h"
#include "dspk/FourierResample.h"
#include "dspk/Iir.h"
#include "dspk/Lfilter.h"
#include "dspk/Moving.h"
#include "dspk/Peaks.h"
#include "dspk/Resample.h"
#include "dspk/Smoothing.h"
#include "dspk/Spatial.h"
#include "dspk/Spectral.h"

#endif // DSPK_SIGNAL_H
