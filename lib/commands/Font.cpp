#include "lib/commands/Font.h"

#include "runtime/support/Diagnostics.h"

#include <ft2build.h>

#include FT_FREETYPE_H

#include <memory>

// The bytes of the font's file, which hold its licence too.
asm(".pushsection .rodata\n"
    ".globl dspkFontBegin, dspkFontEnd\n"
    ".hidden dspkFontBegin, dspkFontEnd\n"
    "dspkFontBegin: .incbin \"" DSPK_FONT "\"\n"
    "dspkFontEnd:\n"
    ".popsection");
extern "C" const FT_Byte dspkFontBegin[], dspkFontEnd[];

namespace dspk::cli {

static void check(FT_Error error) {
  if (error != FT_Err_Ok)
    detail::fail(error == FT_Err_Out_Of_Memory ? ErrorCode::OutOfMemory
                                               : ErrorCode::InvalidData,
                 "cannot draw the plot's text: FreeType's error {}", error);
}

Lettering letter(std::string_view text, int size) {
  FT_Library library = nullptr;
  check(FT_Init_FreeType(&library));
  // This frees the face too.
  std::unique_ptr<FT_LibraryRec_, decltype(&FT_Done_FreeType)> owner(
      library, FT_Done_FreeType);
  FT_Face face = nullptr;
  check(FT_New_Memory_Face(library, dspkFontBegin, dspkFontEnd - dspkFontBegin,
                           /*face_index=*/0, &face));
  check(FT_Set_Pixel_Sizes(face, 0, size));

  Lettering lettering;
  for (unsigned char character : text) {
    check(FT_Load_Char(face, character, FT_LOAD_RENDER));
    const FT_GlyphSlotRec &glyph = *face->glyph;
    const FT_Bitmap &bitmap = glyph.bitmap;
    for (int y = 0; y < static_cast<int>(bitmap.rows); ++y)
      for (int x = 0; x < static_cast<int>(bitmap.width); ++x)
        lettering.pixels.push_back(
            {lettering.width + glyph.bitmap_left + x, y - glyph.bitmap_top,
             bitmap.buffer[y * bitmap.pitch + x] / 255.0});
    // In 64ths of a pixel.
    lettering.width += static_cast<int>(glyph.advance.x / 64);
  }
  return lettering;
}

} // namespace dspk::cli
