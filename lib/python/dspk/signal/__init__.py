"""Filters and windows, as in scipy.signal."""

from ._convolve import fftconvolve, oaconvolve
from ._delay import fractional_delay
from ._design import bessel, butter, cheby1, firwin, get_window, iirnotch
from ._fir import fir, fir_bank, lfilter
from ._iir import IirFilter, settling_length, sosfilt, sosfilt_zi, sosfiltfilt
from ._moving import moving_max, moving_mean, moving_median, moving_min, moving_rms
from ._peaks import Peaks, cut_clips, detect_peaks, noise_level
from ._power import moving_power
from ._resample import Resampler, decimate, resample_poly, upfirdn
from ._spatial import common_reference, spatial_filter
from ._spectral import hilbert, stft, welch

__all__ = [
    "IirFilter",
    "Peaks",
    "Resampler",
    "bessel",
    "butter",
    "cheby1",
    "common_reference",
    "cut_clips",
    "decimate",
    "detect_peaks",
    "fftconvolve",
    "fir",
    "fir_bank",
    "firwin",
    "fractional_delay",
    "get_window",
    "hilbert",
    "iirnotch",
    "lfilter",
    "moving_max",
    "moving_mean",
    "moving_median",
    "moving_min",
    "moving_power",
    "moving_rms",
    "noise_level",
    "oaconvolve",
    "resample_poly",
    "settling_length",
    "sosfilt",
    "sosfilt_zi",
    "sosfiltfilt",
    "spatial_filter",
    "stft",
    "upfirdn",
    "welch",
]
