"""The calls that are offered to dspk, and from which size it is faster.

Those that are built on these follow, such as decimate, resample_poly, periodogram and
KNeighborsClassifier. bench/accel_costs.py measures the numbers.
"""

import math
from typing import NamedTuple


class Route(NamedTuple):
    module: str
    function: str
    # The arguments that hold the data.
    arrays: tuple[str, ...]
    # The function of this package that makes the call with dspk. It is imported when
    # it is first needed. Without one, the call is only listed in a profile.
    adapter: str = ""
    # The elements of data from which one core is faster. Less loses on some shapes,
    # or loads dspk for a gain of microseconds.
    least: float = math.inf
    # One core's nanoseconds for each unit of the adapter's work, which is an element
    # unless it says otherwise. More sends calls to a GPU sooner.
    core_ns: float = 0
    why_left: str = ""
    # What users call, if the function is a private part of that.
    public: str = ""

    @property
    def name(self) -> str:
        package = ".".join(self.module.split(".")[:2])
        return f"{package}.{self.public or self.function}"


_FILTERS = "scipy.signal._signaltools"
_SPECTRA = "scipy.signal._spectral_py"
_NEIGHBORS = "sklearn.neighbors._base"
_X, _PAIR, _TABLE = ("x",), ("in1", "in2"), ("X",)

# fmt: off
ROUTES = (
    Route(_FILTERS, "sosfilt", _X, "_filters.sosfilt", 8192, 1),
    Route(_FILTERS, "sosfiltfilt", _X, "_filters.sosfiltfilt", 2048, 3),
    Route(_FILTERS, "lfilter", _X, "_filters.lfilter", 8192, 1),
    Route(_FILTERS, "filtfilt", _X, "_filters.filtfilt", 4096, 2),
    Route(_FILTERS, "detrend", ("data",), "_filters.detrend", 2048, 0.5),
    Route(_FILTERS, "medfilt", ("volume",), "_filters.medfilt", 4096, 0.1),
    Route(_FILTERS, "medfilt2d", ("input",), "_filters.medfilt2d", 2048, 0.5),
    Route("scipy.signal._upfirdn", "upfirdn", _X, "_filters.upfirdn", 16384, 1),
    Route("scipy.signal._savitzky_golay", "savgol_filter", _X,
          "_filters.savgol_filter", 2048, 1),
    Route(_FILTERS, "fftconvolve", _PAIR, "_convolutions.by_transforms", 2048, 3),
    Route(_FILTERS, "oaconvolve", _PAIR, "_convolutions.by_transforms", 2048, 3),
    Route(_FILTERS, "convolve", _PAIR, "_convolutions.convolve", 16384, 1),
    Route(_FILTERS, "correlate", _PAIR, "_convolutions.correlate", 16384, 1),
    Route(_FILTERS, "convolve2d", _PAIR, "_convolutions.convolve2d", 4096, 2),
    Route(_FILTERS, "correlate2d", _PAIR, "_convolutions.correlate2d", 4096, 2),
    Route(_FILTERS, "hilbert", _X, "_spectra.hilbert", 4096, 4),
    Route(_SPECTRA, "welch", _X, "_spectra.welch", 2048, 1.5),
    Route(_SPECTRA, "csd", ("x", "y"), "_spectra.csd", 2048, 3),
    Route(_SPECTRA, "spectrogram", _X, "_spectra.spectrogram", 2048, 1.5),
    Route(_SPECTRA, "stft", _X, "_spectra.stft", 2048, 5),
    Route(_SPECTRA, "istft", ("Zxx",), "_spectra.istft", 2048, 10),
    Route("scipy.signal._peak_finding", "find_peaks", _X,
          why_left="dspk is no faster"),

    Route(_NEIGHBORS, "KNeighborsMixin.kneighbors", _TABLE,
          "_neighbors.kneighbors", 4096, 0.04, public="kneighbors"),
    Route(_NEIGHBORS, "RadiusNeighborsMixin.radius_neighbors", _TABLE,
          why_left="dspk would give another order", public="radius_neighbors"),
    Route("sklearn.cluster._dbscan", "DBSCAN.fit", _TABLE,
          "_neighbors.dbscan", 4096, 0.08),
    Route("sklearn.cluster._hdbscan.hdbscan", "_hdbscan_prims", _TABLE,
          "_neighbors.hdbscan", 4096, 0.1, public="HDBSCAN.fit"),
    Route("sklearn.metrics.cluster._unsupervised", "silhouette_samples", _TABLE,
          "_estimators.silhouette_samples", 1024, 0.04),
    Route("sklearn.cluster._kmeans", "KMeans.fit", _TABLE,
          why_left="dspk would draw other random numbers"),
    Route("sklearn.mixture._base", "BaseMixture.fit_predict", _TABLE,
          "_estimators.mixture", 2048, 10, public="GaussianMixture.fit"),
    Route("sklearn.decomposition._pca", "PCA._fit_full", _TABLE,
          "_estimators.pca", 16384, 0.03, public="PCA.fit"),
    Route("sklearn.decomposition._pca", "PCA._fit_truncated", _TABLE,
          why_left="dspk would draw other random numbers", public="PCA.fit"),
)

# These go through scipy.fft's backend.
TRANSFORMS = tuple(
    Route("scipy.fft", name, _X, "_transforms.transform", least, 2)
    for names, least in (
        ("fft ifft fft2 ifft2 fftn ifftn irfft irfft2 irfftn", 8192),
        ("rfft rfft2 rfftn", 16384),
        ("dct idct dctn idctn dst idst dstn idstn", 32768),
    )
    for name in names.split()
)
# fmt: on
