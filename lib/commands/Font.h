// Text as pixels, in a font that is built in, so that every machine draws it
// alike.

#ifndef DSPK_LIB_COMMANDS_FONT_H
#define DSPK_LIB_COMMANDS_FONT_H

#include <string_view>
#include <vector>

namespace dspk::cli {

struct Lettering {
  /// Rightward and downward from the start of the baseline.
  struct Pixel {
    int x;
    int y;
    /// The share of it that is inked.
    double cover;
  };

  std::vector<Pixel> pixels;
  int width = 0;
};

/// `text` is ASCII, and `size` the font's in pixels.
Lettering letter(std::string_view text, int size);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_FONT_H
