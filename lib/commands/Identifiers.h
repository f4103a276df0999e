// Telling a table's columns of ids from its measurements.

#ifndef DSPK_LIB_COMMANDS_IDENTIFIERS_H
#define DSPK_LIB_COMMANDS_IDENTIFIERS_H

#include <span>
#include <string_view>
#include <vector>

namespace dspk::cli {

/// Whether a column of whole numbers only counts or labels its rows, by its
/// name or by its values. NaN is passed over.
bool isIdentifier(std::string_view name, std::vector<double> values);

/// Whether whole numbers only rise or only fall, as ids with holes do, but also
/// a measurement by which the rows are sorted.
bool mayBeIdentifier(std::span<const double> values);

} // namespace dspk::cli

#endif // DSPK_LIB_COMMANDS_IDENTIFIERS_H
