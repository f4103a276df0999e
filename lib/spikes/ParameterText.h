// The sorter's parameters as people read and type them.

#ifndef DSPK_LIB_SPIKES_PARAMETER_TEXT_H
#define DSPK_LIB_SPIKES_PARAMETER_TEXT_H

#include "dspk/Spikes.h"

namespace dspk::spikes::detail {

/// Such as "9", "true" or "0.5,0.5,0.5". Empty if the field is not set.
std::string formatField(const Parameters &parameters,
                        const ParameterField &field);

/// The reverse, which throws if `text` does not suit the field's type.
void parseField(Parameters &parameters, const ParameterField &field,
                std::string_view text);

/// What the field takes, such as "INT" or "FLOAT,...".
std::string typeName(const ParameterField &field);

} // namespace dspk::spikes::detail

#endif // DSPK_LIB_SPIKES_PARAMETER_TEXT_H
