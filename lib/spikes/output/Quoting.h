// Any bytes, such as a file's name, as text within another language. The
// results are ASCII, so no reader's encoding matters.

#ifndef DSPK_LIB_SPIKES_OUTPUT_QUOTING_H
#define DSPK_LIB_SPIKES_OUTPUT_QUOTING_H

#include <string>
#include <string_view>

namespace dspk::spikes::detail {

/// What is not printable UTF-8 becomes the replacement character.
std::string toHtml(std::string_view bytes);

/// A literal, with its quotes, from which os.fsencode gives the same bytes. It
/// holds no '=', at which some readers split a line of Python.
std::string toPythonString(std::string_view bytes);

} // namespace dspk::spikes::detail

#endif // DSPK_LIB_SPIKES_OUTPUT_QUOTING_H
