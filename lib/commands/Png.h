// Drawings as PNG files. This lies with the commands, its only users, so that
// applications of the library need not link libpng and FreeType.

#ifndef DSPK_LIB_COMMANDS_PNG_H
#define DSPK_LIB_COMMANDS_PNG_H

#include "lib/drawing/Drawing.h"

namespace dspk::cli {

std::string toPng(const drawing::Drawing &drawing);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_PNG_H
