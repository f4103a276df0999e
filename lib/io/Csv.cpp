// Tables as people save them. The first lines give the delimiter, the columns
// that hold numbers, and where the title and header end. One pass over the rest
// checks every cell, settles the decimal mark, and notes where rows start, so
// that any range can then be read alone.

#include "lib/io/CsvText.h"
#include "lib/io/Formats.h"
#include "lib/io/Support.h"
#include "runtime/support/Text.h"

#include <cmath>
#include <map>
#include <utility>

namespace dspk::io::detail {
namespace {

using Cells = std::vector<std::string_view>;

/// The lines that show a table's form: more see past a longer preamble, and
/// cost time when lines are long.
constexpr size_t kSampleLines = 400;
/// They are held in memory, so fewer are taken once they fill this much.
constexpr size_t kSampleBytes = 128 << 20;
/// Rows between noted places: more take less memory, and make a seek slower.
constexpr int64_t kIndexStep = 256;
/// A time column gives the rate if no step is further than this from the mean.
constexpr double kTimeJitter = 0.05;

bool isNumber(std::string_view cell) {
  return parseCell(cell, '.') || parseCell(cell, ',');
}

bool isDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

struct Line {
  std::string text;
  int64_t number;
  LineReader::Place place;

  Cells cells(char delimiter) const {
    Cells list;
    splitCells(text, delimiter, list);
    return list;
  }
};

/// The seconds in a unit of a column called "time_ms" or "Time (s)"; NaN if it
/// names no unit; nothing if it is not a time.
std::optional<double> timeUnitOf(std::string_view name) {
  std::string lower = toLower(name);
  Cells words = split(lower, " _()[]/");
  if (words.empty() || words.size() > 2 ||
      (words[0] != "t" && words[0] != "time" && words[0] != "timestamp" &&
       words[0] != "seconds"))
    return std::nullopt;
  std::string_view unit = words.back();
  if (unit == "s" || unit == "sec" || unit == "seconds")
    return 1;
  return unit == "ms" ? 1e-3 : unit == "us" ? 1e-6 : NAN;
}

class Table {
public:
  Table(const std::filesystem::path &path, const OpenOptions &options)
      : file(path) {
    if (options.decimal && *options.decimal != '.' && *options.decimal != ',')
      reject("'decimal' must be '.' or ',', not '{}'", *options.decimal);
    LineReader reader(file);
    std::vector<Line> sample;
    size_t sampleBytes = 0;
    for (Line line; sample.size() < kSampleLines; sample.push_back(line)) {
      line.place = reader.place();
      if (sampleBytes > kSampleBytes || !reader.next(line.text))
        break;
      line.number = reader.lineNumber();
      sampleBytes += line.text.size();
    }
    if (sample.empty())
      invalid("it is empty");
    chooseDelimiter(sample, options);
    chooseColumns(sample);
    reader.seek(sample[findFirstRow(sample, options)].place);
    scan(reader, options);
    reportTextColumns(options);
  }

  RecordingInfo describe() const {
    RecordingInfo info{.format = "csv",
                       .samples = rows,
                       .channels = std::ssize(columns),
                       .type = ElementType::F64,
                       .files = {file.name()}};
    if (names.empty())
      return info;
    for (size_t column : columns)
      info.names.push_back(names[column]);
    // pandas leaves its index without a name.
    std::optional<double> unit = timeUnitOf(info.names[0]);
    if (info.channels > 1 && (unit || info.names[0].empty()))
      info.auxiliaryChannels = {0};
    if (unit && !std::isnan(*unit))
      info.rate = rateOfFirstColumn(*unit);
    return info;
  }

  void read(int64_t first, const View &block) const {
    auto *value = block.data<double>();
    forEachRow(first, block.shape()[0], [&](const Cells &cells) {
      for (size_t column : columns)
        *value++ = parseCell(cells[column], decimal).value_or(NAN);
    });
  }

private:
  [[noreturn]] void invalid(std::string_view problem) const {
    fail(ErrorCode::InvalidData, "cannot read '{}': {}", file.name(), problem);
  }

  /// The later half, which is likely to lie below any title and header.
  static std::span<const Line> bodyOf(std::span<const Line> sample) {
    return sample.subspan(sample.size() / 2);
  }

  void chooseDelimiter(std::span<const Line> sample,
                       const OpenOptions &options) {
    std::span<const Line> body = bodyOf(sample);
    auto splitsBody = [&](char candidate) {
      return 2 * std::ranges::count_if(body,
                                       [&](const Line &line) {
                                         Cells cells = line.cells(candidate);
                                         return cells.size() > 1 &&
                                                std::ranges::any_of(cells,
                                                                    isNumber);
                                       }) >=
             std::ssize(body);
    };
    std::string_view candidates = options.decimal == ',' ? "\t;| " : "\t;|, ";
    const auto *found = std::ranges::find_if(candidates, splitsBody);
    // A single column splits at none.
    delimiter =
        options.delimiter.value_or(found == candidates.end() ? '\n' : *found);
    if (options.delimiter || options.decimal || delimiter != ',')
      return;

    // "1,5" may be two integers or one fraction, and "1,5 2,5" two fractions.
    bool hasLeadingZero = false;
    for (const Line &line : body)
      for (std::string_view word : split(line.text, " ")) {
        word.remove_prefix(word.starts_with('-'));
        size_t comma = word.find(',');
        std::string_view last = word.substr(comma + 1);
        if (!isDigits(word.substr(0, comma)) || !isDigits(last))
          return;
        hasLeadingZero |=
            comma != word.npos && last.size() > 1 && last[0] == '0';
      }
    const Line &top = sample.front();
    bool hasSpaces = body.front().cells(' ').size() > 1;
    if (hasLeadingZero || hasSpaces) {
      delimiter = ' ';
    } else if (std::ranges::none_of(sample, [](const Line &line) {
                 Cells cells = line.cells(',');
                 return cells.size() == 2 && !isNumber(cells[1]);
               })) {
      std::string problem = fmt::format(
          "line {}, '{}', may be two integers or one number with a decimal "
          "comma; give ',' as its 'delimiter' or its 'decimal'",
          body.front().number, trim(body.front().text));
      if (!isNumber(top.text))
        invalid(problem);
      warn(options.warn, fmt::format("'{}' is read as two columns, but {}",
                                     file.name(), problem));
    }
  }

  void chooseColumns(std::span<const Line> sample) {
    std::map<size_t, int> widths;
    for (const Line &line : bodyOf(sample))
      if (Cells cells = line.cells(delimiter);
          std::ranges::any_of(cells, isNumber))
        ++widths[cells.size()];
    if (widths.empty())
      invalid(fmt::format("line {}, '{:.60}', holds no numbers",
                          sample.back().number, sample.back().text));
    int most = 0;
    for (auto [candidate, count] : widths)
      if (count >= most)
        std::tie(width, most) = std::pair(candidate, count);

    // One stray word among numbers is an error, not a column of text.
    std::vector<int> numbers(width), words(width);
    for (const Line &line : sample.subspan(sample.size() > 1))
      if (Cells cells = line.cells(delimiter);
          cells.size() == width && std::ranges::any_of(cells, isNumber))
        for (size_t column = 0; column < width; ++column)
          if (!isMissing(cells[column]))
            ++(isNumber(cells[column]) ? numbers : words)[column];
    for (size_t column = 0; column < width; ++column)
      if (words[column] > numbers[column])
        textColumns.push_back(column);
      else
        columns.push_back(column);
    if (columns.empty())
      invalid("none of its columns holds only numbers");
  }

  /// How many of the cells that should be numbers are, and how many are words.
  std::pair<size_t, size_t> tally(const Cells &cells) const {
    size_t numbers = 0, words = 0;
    for (size_t column : columns)
      if (column < cells.size() && !isMissing(cells[column]))
        ++(isNumber(cells[column]) ? numbers : words);
    return {numbers, words};
  }

  /// pandas calls columns 0, 1, 2... and its index nothing.
  static bool isCountingHeader(const Cells &cells, const Line &next) {
    size_t start = cells[0].empty();
    for (size_t column = start; column < cells.size(); ++column)
      if (cells[column] != std::to_string(column - start))
        return false;
    return start || (cells.size() > 1 && next.text.find('.') != next.text.npos);
  }

  size_t findFirstRow(std::span<const Line> sample,
                      const OpenOptions &options) {
    auto cellsOf = [&](size_t line) { return sample[line].cells(delimiter); };
    auto isData = [&](size_t line) {
      Cells cells = cellsOf(line);
      auto [numbers, words] = tally(cells);
      // Dashes alone are a row of units, but "NA" is a sample.
      return words == 0 &&
             (numbers > 0 || std::ranges::all_of(cells, [](auto cell) {
                return isMissing(cell) && cell != "-";
              }));
    };
    size_t first = 0;
    while (first < sample.size() &&
           !(cellsOf(first).size() >= width && isData(first)))
      ++first;
    if (first == sample.size())
      invalid(fmt::format("no line holds {} numbers", columns.size()));

    Cells above = first != 0 ? cellsOf(first - 1) : Cells();
    bool isBelowTitle = columns.size() > 2 &&
                        std::ssize(above) - std::ranges::count(above, "") == 1;
    bool counting = first + 1 < sample.size() &&
                    isCountingHeader(cellsOf(first), sample[first + 1]) &&
                    (above.size() < width || isBelowTitle);
    Cells fromZero = cellsOf(first);
    fromZero.insert(fromZero.begin(), "0");
    if (!options.header && first == 0 && width > 2 && sample.size() > 1 &&
        isCountingHeader(fromZero, sample[1]))
      warn(options.warn, fmt::format("'{}': line {} is read as data; if it "
                                     "numbers the channels, give 'header'",
                                     file.name(), sample[0].number));
    if (options.header.value_or(counting) &&
        (first == 0 || counting || isBelowTitle))
      if (++first == sample.size())
        invalid("it has a header and no rows");

    // The header is the fullest line above; units may lie between.
    size_t most = 0;
    for (size_t line = first; line-- > 0;) {
      Cells cells = cellsOf(line);
      auto [numbers, words] = tally(cells);
      bool isNearest = line + 1 == first;
      if (isNearest && numbers > 0 && !options.header &&
          (cells.size() == width ? !cells[0].empty() : words == 0))
        warn(options.warn,
             fmt::format("'{}', line {}: '{:.60}' is taken as a heading, not "
                         "as data",
                         file.name(), sample[line].number, sample[line].text));
      // R leaves out the cell above its row names, and many a last delimiter.
      if (cells.size() + 1 == width && width > 2)
        cells.insert(
            cellsOf(first).back().empty() ? cells.end() : cells.begin(), "");
      size_t filled = cells.size() - std::ranges::count(cells, "");
      if (cells.size() < width || 2 * filled < columns.size())
        break;
      // Below a header, a row of numbers and words is damaged data.
      if (numbers == 0 && words > 0 && tally(cellsOf(line + 1)).first > 0 &&
          line + 1 < first && filled >= most && !options.header)
        invalid(fmt::format("line {}, '{:.60}', is not a row of numbers",
                            sample[line + 1].number, sample[line + 1].text));
      if (options.header == false)
        invalid(fmt::format("line {}, '{:.60}', is not a row of numbers",
                            sample[line].number, sample[line].text));
      // Above a header, a gap or a comma in prose marks a title.
      if (!names.empty() &&
          (sample[line].number + 1 != sample[line + 1].number ||
           (sample[line].text.find(", ") != std::string::npos &&
            sample[line + 1].text.find(", ") == std::string::npos)))
        break;
      if (filled >= most && (isNearest || (numbers == 0 && width > 1))) {
        names.assign(cells.begin(), cells.begin() + width);
        most = filled;
      }
    }
    return first;
  }

  /// A spreadsheet's totals, or a line of words.
  bool isFooter(const Cells &cells) const {
    if (width == 1 ||
        (cells.size() >= width && columns[0] == 0 && parseCell(cells[0], '.')))
      return false;
    return toLower(cells[0]) == "total" ||
           (tally(cells).first == 0 && !std::ranges::all_of(cells, isMissing) &&
            (cells.size() < width || columns[0] == 0));
  }

  void scan(LineReader &reader, const OpenOptions &options) {
    // Where a cell first ruled out the other mark, or could have either.
    std::string pointAt, commaAt, eitherAt, footerAt;
    std::vector<int64_t> missing(width);
    std::string line;
    Cells cells;
    auto where = [&](std::string_view cell) {
      return fmt::format("line {} holds '{:.60}'", reader.lineNumber(), cell);
    };
    auto note = [&](std::string &place, std::string_view cell) {
      if (place.empty())
        place = where(cell);
    };
    for (auto place = reader.place(); reader.next(line);
         place = reader.place()) {
      splitCells(line, delimiter, cells);
      if (isFooter(cells)) {
        note(footerAt, line);
        continue;
      }
      if (!footerAt.empty())
        invalid(footerAt + ", amid the rows of numbers");
      if (cells.size() < width ||
          !std::all_of(cells.begin() + width, cells.end(), isMissing))
        invalid(fmt::format("line {} has {} cells, but the other rows have {}",
                            reader.lineNumber(), cells.size(), width));
      for (size_t column : columns) {
        std::string_view cell = cells[column];
        std::optional<double> point = parseCell(cell, '.');
        // Most cells are plain, and a second reading would double the cost.
        if (point && !pointAt.empty() && options.decimal != ',')
          continue;
        std::optional<double> comma = parseCell(cell, ',');
        if (options.decimal)
          (*options.decimal == '.' ? comma : point).reset();
        if (point && comma) {
          if (*point != *comma && !std::isnan(*point))
            note(eitherAt, cell);
        } else if (point || comma) {
          note(point ? pointAt : commaAt, cell);
        } else if (isMissing(cell)) {
          ++missing[column];
        } else {
          invalid(fmt::format("{} in column {}, which is not a number",
                              where(cell), column + 1));
        }
      }
      if (rows++ % kIndexStep == 0)
        index.push_back(place);
    }
    chooseDecimal(pointAt, commaAt, eitherAt);
    if (!footerAt.empty())
      warn(options.warn, fmt::format("'{}': {}, which is left out as a footer",
                                     file.name(), footerAt));
    dropEmptyColumns(missing, options);
  }

  void chooseDecimal(const std::string &pointAt, const std::string &commaAt,
                     const std::string &eitherAt) {
    if (!pointAt.empty() && !commaAt.empty())
      invalid(
          fmt::format("it mixes decimal marks: {}, but {}", pointAt, commaAt));
    decimal = commaAt.empty() ? '.' : ',';
    if (!pointAt.empty() || !commaAt.empty() || eitherAt.empty())
      return;
    // Semicolons go with decimal commas, and other delimiters with points.
    decimal = delimiter == ';' ? ',' : '.';
    if (eitherAt.find(decimal) == std::string::npos)
      invalid(eitherAt + ", whose mark may be decimal or group thousands; "
                         "give 'decimal' as '.' or ','");
  }

  /// Spreadsheets pad a table with columns that have no name and no values.
  void dropEmptyColumns(std::span<const int64_t> missing,
                        const OpenOptions &options) {
    std::erase_if(columns, [&](size_t column) {
      return missing[column] == rows &&
             (names.empty() || names[column].empty());
    });
    if (columns.empty())
      invalid("it holds no numbers");
    int64_t total = 0;
    for (size_t column : columns)
      total += missing[column];
    if (total > 0)
      warn(options.warn,
           fmt::format("'{}' has {} empty cells, which are read as NaN",
                       file.name(), total));
  }

  void reportTextColumns(const OpenOptions &options) const {
    auto label = [&](size_t column) {
      return names.empty() || names[column].empty() ? std::to_string(column + 1)
                                                    : "'" + names[column] + "'";
    };
    if (!textColumns.empty())
      warn(options.warn,
           fmt::format("'{}': columns of text are left out: {}", file.name(),
                       dspk::detail::join(textColumns, label)));
  }

  template <typename Visit>
  void forEachRow(int64_t first, int64_t count, Visit visit) const {
    LineReader reader(file);
    reader.seek(index[first / kIndexStep]);
    std::string line;
    Cells cells;
    for (int64_t row = -(first % kIndexStep); row < count; ++row) {
      bool found = reader.next(line);
      if (row < 0)
        continue;
      splitCells(line, delimiter, cells);
      if (!found || cells.size() < width)
        invalid("it changed after it was opened");
      visit(cells);
    }
  }

  std::optional<double> rateOfFirstColumn(double unit) const {
    double start = NAN, last = NAN, least = INFINITY, most = 0;
    int64_t row = 0;
    forEachRow(0, rows, [&](const Cells &cells) {
      double time = parseCell(cells[columns[0]], decimal).value_or(NAN);
      if (row++ == 0)
        start = last = time;
      else {
        least = std::min(least, time - last);
        most = std::max(most, time - std::exchange(last, time));
      }
    });
    double step = (last - start) / static_cast<double>(rows - 1);
    if (!(step > 0 && most - least <= 2 * kTimeJitter * step))
      return std::nullopt;
    // Times are rounded, so 999.9999999 Hz means 1000.
    return parseCell(fmt::format("{:.7g}", 1 / (step * unit)), '.');
  }

  InputFile file;
  char delimiter = ',';
  char decimal = '.';
  size_t width = 0;
  /// Those that hold numbers.
  std::vector<size_t> columns;
  std::vector<size_t> textColumns;
  /// One for each cell of a row, or none.
  std::vector<std::string> names;
  int64_t rows = 0;
  std::vector<LineReader::Place> index;
};

} // namespace

Opened openCsv(const std::filesystem::path &path, const OpenOptions &options) {
  auto table = std::make_shared<const Table>(path, options);
  return {table->describe(), [table](int64_t first, const View &block) {
            table->read(first, block);
          }};
}

} // namespace dspk::io::detail
