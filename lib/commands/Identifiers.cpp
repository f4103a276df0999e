// A measured integer repeats itself: among its sorted values, ties are at least
// half as common as steps of one. Ids are handed out in turn, so they have the
// steps without the ties, in whatever order the rows stand. Each threshold here
// trades ids that are missed against measurements that are lost by chance.

#include "lib/commands/Identifiers.h"

#include "lib/io/Support.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace dspk::cli {
namespace {

/// Measurements give so many steps of one without a tie once in thousands of
/// tables. Each tie, as from a repeated row, asks for kStepsPerTie more.
constexpr int64_t kLeastSteps = 20;
constexpr int64_t kStepsPerTie = 10;
/// Fewer values than that are ids if they go up by one without a hole, and are
/// as many as this.
constexpr size_t kLeastWithoutHoles = 8;

using Ids = std::span<const int64_t>;

/// "sampleID_2" gives sample, id and 2.
std::vector<std::string> wordsOf(std::string_view name) {
  std::string spaced;
  unsigned char last = 0;
  for (unsigned char letter : name) {
    if ((std::islower(last) && std::isupper(letter)) ||
        (std::isalpha(last) && std::isdigit(letter)))
      spaced += ' ';
    spaced += static_cast<char>(last = letter);
  }
  std::string lower = io::detail::toLower(spaced);
  std::vector words = io::detail::split(lower, " _-.:()[]");
  return {words.begin(), words.end()};
}

bool isAmong(std::string_view word,
             std::initializer_list<std::string_view> list) {
  return std::ranges::count(list, word) > 0;
}

/// Whether a whole number under this word says which one, and not how much.
bool isNumbered(std::string_view word) {
  return isAmong(word, {"account", "animal",  "case",    "customer",
                        "frame",   "item",    "mouse",   "participant",
                        "object",  "obs",     "patient", "observation",
                        "record",  "sample",  "session", "specimen",
                        "subj",    "subject", "trial",   "user"});
}

bool isNamedAsId(std::string_view name, bool isUnique) {
  std::vector<std::string> words = wordsOf(name);
  // A unit marks a measurement, such as the inner diameter "ID (mm)".
  if (words.empty() || name.ends_with("m)"))
    return false;
  if (std::ranges::any_of(words, [](std::string_view word) {
        return isAmong(word,
                       {"id", "ids", "uid", "uuid", "guid", "identifier"});
      }))
    return true;
  std::string_view first = words[0];
  // pandas gives these names to an index that it saves or resets.
  if (first == "unnamed" || name == "level_0")
    return true;
  auto isOrdinal = [&](std::string_view word) {
    return isNumbered(word) ||
           (isUnique &&
            isAmong(word, {"#", "key", "no", "nr", "row", "serial"}));
  };
  if (words.size() == 2)
    return isOrdinal(first) && isAmong(words[1], {"#", "no", "nr", "num",
                                                  "number", "index", "idx"});
  // "userid" is an id, but "lipid" is not.
  return words.size() == 1 &&
         (isAmong(first, {"index", "idx"}) || isOrdinal(first) ||
          (first.ends_with("id") &&
           isOrdinal(first.substr(0, first.size() - 2))));
}

/// As in the index of a few tables that were joined, which starts again from 0
/// or 1. A grid's coordinate starts again more often, or from elsewhere.
bool countsInLongRuns(Ids ids) {
  int64_t runs = 0;
  for (size_t i = 0; i < ids.size(); ++i)
    if (i == 0 || ids[i] != ids[i - 1] + 1) {
      if (ids[i] != 0 && ids[i] != 1)
        return false;
      ++runs;
    }
  return std::ssize(ids) >= kLeastSteps && 4 * runs * runs <= std::ssize(ids);
}

} // namespace

bool isIdentifier(std::string_view name, std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty())
    return false;
  // Of hashes, only the name tells.
  if (std::ranges::any_of(
          values, [](double value) { return std::abs(value) >= 0x1p62; }))
    return isNamedAsId(name, /*isUnique=*/true);
  std::vector<int64_t> ids(values.begin(), values.end());
  if (countsInLongRuns(ids))
    return true;

  std::ranges::sort(ids);
  std::vector<int64_t> steps(ids.size() - 1);
  std::transform(ids.begin() + 1, ids.end(), ids.begin(), steps.begin(),
                 std::minus());
  // Ids may go up in tens.
  int64_t unit = std::reduce(steps.begin(), steps.end(), int64_t{0},
                             std::gcd<int64_t, int64_t>);
  int64_t ties = std::ranges::count(steps, 0);
  int64_t least = unit == 0 ? 0 : std::ranges::count(steps, unit);
  return isNamedAsId(name, ties == 0) ||
         least >= kLeastSteps + kStepsPerTie * ties ||
         (unit == 1 && least == std::ssize(steps) &&
          ids.size() >= kLeastWithoutHoles);
}

bool mayBeIdentifier(std::span<const double> values) {
  return std::ssize(values) >= kLeastSteps &&
         (std::ranges::adjacent_find(values, std::greater_equal()) ==
              values.end() ||
          std::ranges::adjacent_find(values, std::less_equal()) ==
              values.end());
}

} // namespace dspk::cli
