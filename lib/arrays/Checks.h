// The shapes that operands broadcast to, and the checks of a call's arrays.

#ifndef DSPK_LIB_ARRAYS_CHECKS_H
#define DSPK_LIB_ARRAYS_CHECKS_H

#include "dspk/Elementwise.h"

namespace dspk::arrays::detail {

/// In the shape to which the operands broadcast, and laid out as the first that
/// has that shape.
Array allocateResult(Stream &stream, Operands operands, ElementType type);

/// The operands must lie on the stream's device.
void checkDevices(std::string_view call, const Stream &stream,
                  Operands operands);

/// So must `y`, which can be written, and to whose shape they broadcast.
void checkTarget(std::string_view call, const Stream &stream, Operands operands,
                 const Operand &y);

} // namespace dspk::arrays::detail

#endif // DSPK_LIB_ARRAYS_CHECKS_H
