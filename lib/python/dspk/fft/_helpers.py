"""The frequencies and the order of bins."""

from numpy.fft import fftfreq, rfftfreq

__all__ = ["fftfreq", "rfftfreq"]
