// Running a recipe on arrays of any layout and type.

#ifndef DSPK_LIB_ARRAYS_MAPPING_H
#define DSPK_LIB_ARRAYS_MAPPING_H

#include "lib/arrays/Recipes.h"

namespace dspk::arrays::detail {

/// The inputs broadcast to `y`, which they may overlap in any way.
void run(Stream &stream, Recipe recipe, const View &y);

} // namespace dspk::arrays::detail

#endif // DSPK_LIB_ARRAYS_MAPPING_H
