// Designing filters and windows, on the host and in float64, with the results
// of scipy.signal's functions of the same names.
//
// Frequencies are in the unit of `rate`. Its default of 2 makes them fractions
// of the Nyquist frequency.

#ifndef DSPK_FILTER_DESIGN_H
#define DSPK_FILTER_DESIGN_H

#include <array>
#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace dspk::signal {

/// (b[0] + b[1]/z + b[2]/z^2) / (a[0] + a[1]/z + a[2]/z^2): a row of SciPy's
/// `sos`.
struct Section {
  std::array<double, 3> b;
  std::array<double, 3> a;

  bool operator==(const Section &) const = default;
};

enum class BandType { LowPass, HighPass, BandPass, BandStop };

struct Band {
  BandType type = BandType::LowPass;
  /// One, or two rising ones for a band-pass or band-stop filter.
  std::vector<double> edges;
  double rate = 2;
  /// For a filter in s. Its edges are angular frequencies, and it has no rate.
  bool analog = false;
};

/// A Butterworth filter. A band-pass or band-stop one has twice `order` poles.
std::vector<Section> butter(int order, const Band &band);

/// A Chebyshev type I filter, with `ripple` decibels of it in the pass band.
std::vector<Section> cheby1(int order, double ripple, const Band &band);

/// What a Bessel filter's edge means.
enum class BesselNorm {
  /// Its asymptotes are those of the Butterworth filter.
  Phase,
  /// Its group delay in the pass band is 1 over the edge's angular frequency.
  Delay,
  /// Its gain there is -3 dB.
  Magnitude,
};

/// A Bessel filter, of an order up to 128.
std::vector<Section> bessel(int order, const Band &band,
                            BesselNorm norm = BesselNorm::Phase);

/// The same three filters in any form. Their order may also be 0.
class IirDesign {
public:
  using Roots = std::vector<std::complex<double>>;

  /// gain (z - zeros[0]) (z - zeros[1]) ... / (z - poles[0]) (z - poles[1]) ...
  struct Factors {
    Roots zeros;
    Roots poles;
    double gain = 1;
  };

  static IirDesign butter(int order, const Band &band);
  static IirDesign cheby1(int order, double ripple, const Band &band);
  static IirDesign bessel(int order, const Band &band,
                          BesselNorm norm = BesselNorm::Phase);

  const Factors &factors() const { return filter; }
  /// SciPy's `b` and `a`, from the highest power down.
  std::vector<double> numerator() const;
  std::vector<double> denominator() const;
  /// Those of an analog filter hold the factors of s^2, s and 1.
  std::vector<Section> sections() const;

private:
  IirDesign(const char *call, Factors lowPass, const Band &band);

  Factors filter;
  bool analog;
};

/// A notch whose -3 dB width is `frequency` / `quality`.
Section iirNotch(double frequency, double quality, double rate = 2);

enum class WindowType {
  Boxcar,
  Bartlett,
  Hann,
  Hamming,
  Blackman,
  BlackmanHarris,
  Nuttall,
  FlatTop,
  /// The parameter is beta.
  Kaiser,
  /// The parameter is the tapered fraction.
  Tukey,
  /// The parameter is the standard deviation, in samples. A further one, p,
  /// raises the distance from the centre to 2 p instead of 2.
  Gaussian,
  Triangle,
  Parzen,
  Bohman,
  BartlettHann,
  Cosine,
  Lanczos,
  /// The parameter and the further ones weigh the harmonics, from 0 up.
  GeneralCosine,
  /// The parameter is the time constant, in samples. A periodic window may have
  /// the index of its peak as a further one.
  Exponential,
  /// The parameter is the attenuation of the side lobes, in decibels.
  Chebyshev,
  /// The same. The further ones are the number of level side lobes (4), and
  /// whether to scale the centre to 1 (1).
  Taylor,
  /// The first Slepian sequence. The parameter is the half bandwidth, in bins.
  Dpss,
  /// The parameter is beta. It is symmetric, and of even length.
  KaiserBesselDerived,
};

struct Window {
  WindowType type = WindowType::Hamming;
  double parameter = 0;
  std::vector<double> further = {};
};

enum class Symmetry {
  /// For filters.
  Symmetric,
  /// For spectra: a symmetric window of one more sample, without its last.
  Periodic,
};

std::vector<double> getWindow(const Window &window, int64_t length,
                              Symmetry symmetry);

struct FirwinOptions {
  Window window;
  /// Whether the band below the first edge passes. The others alternate.
  bool passZero = true;
  /// Whether the first pass band's gain is made exactly 1: at zero or the
  /// Nyquist frequency if it holds one, else at its centre.
  bool scale = true;
  double rate = 2;
  /// Of each transition. It replaces `window` by the Kaiser window that has it.
  std::optional<double> width = {};
};

/// A linear-phase FIR filter by the window method, with rising `edges`.
std::vector<double> firwin(int64_t taps, std::span<const double> edges,
                           const FirwinOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_FILTER_DESIGN_H
