#include "lib/io/CsvText.h"

#include "lib/io/Support.h"
#include "runtime/support/Environment.h"

#include <utility>

namespace dspk::io::detail {
namespace {

using dspk::detail::parseNumber;

/// Read at once: more makes fewer calls, and a short range slower.
constexpr int64_t kBufferBytes = 64 << 10;
/// Keeps a file without line ends from exhausting memory.
constexpr size_t kMaxLineBytes = 64 << 20;
/// Of a number with marks between its thousands. Those take time to remove that
/// grows with the square of its length.
constexpr size_t kMaxGroupedBytes = 1024;
constexpr int kEnd = -1;

void replaceAll(std::string &text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;
       at += to.size())
    text.replace(at, from.size(), to);
}

/// Removes `mark` from the integer part, if it stands before every third digit.
bool ungroup(std::string &text, char mark, char decimal) {
  size_t begin = text.starts_with('-');
  size_t end = std::min(text.find(decimal), text.size());
  if (text.find(mark) == std::string::npos)
    return true;
  if (text.rfind(mark) > end || text[begin] == '0' || text[begin] == mark)
    return false;
  for (size_t at = begin; at < end; ++at)
    if ((text[at] == mark) != ((end - at) % 4 == 0))
      return false;
  std::erase(text, mark);
  return true;
}

} // namespace

LineReader::LineReader(const InputFile &file) : file(file) {
  nextByte();
  cursor = buffer.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  if (buffer.starts_with("\xFF\xFE") || buffer.starts_with("\xFE\xFF")) {
    encoding = buffer[0] == '\xFF' ? Encoding::Utf16Little : Encoding::Utf16Big;
    cursor = 2;
  }
}

void LineReader::seek(Place place) {
  buffer.clear();
  bufferOffset = place.offset;
  cursor = 0;
  lines = place.line;
  afterReturn = false;
}

int LineReader::nextByte() {
  if (cursor == std::ssize(buffer)) {
    bufferOffset += std::exchange(cursor, 0);
    buffer.resize(std::min(kBufferBytes, file.size() - bufferOffset));
    if (buffer.empty())
      return kEnd;
    file.read(bufferOffset, buffer);
  }
  return static_cast<unsigned char>(buffer[cursor++]);
}

/// Of UTF-16, it keeps only what a number can hold.
int LineReader::nextCharacter() {
  int first = nextByte();
  if (encoding == Encoding::Bytes)
    return first;
  int second = nextByte();
  if (second == kEnd)
    return kEnd;
  int unit = encoding == Encoding::Utf16Little ? second << 8 | first
                                               : first << 8 | second;
  return unit < 0x80 ? unit : unit == u'−' ? '-' : '?';
}

bool LineReader::next(std::string &line) {
  for (int letter = 0; letter != kEnd;) {
    line.clear();
    current = lines + 1;
    bool quoted = false;
    while ((letter = nextCharacter()) != kEnd) {
      if (std::exchange(afterReturn, letter == '\r') && letter == '\n')
        continue;
      if (line.size() == kMaxLineBytes)
        fail(ErrorCode::InvalidData, "'{}', line {}: {} the limit of {} MiB",
             file.name(), current,
             quoted ? "a quote is not closed within" : "it is past",
             kMaxLineBytes >> 20);
      if (letter == 0)
        fail(ErrorCode::InvalidData,
             "'{}' is not a text table, or is UTF-16 without a byte order "
             "mark; save it as CSV in UTF-8",
             file.name());
      if (letter == '\r' || letter == '\n') {
        ++lines;
        if (!quoted)
          break;
      }
      // A quote within a cell, as in 5" disk, opens nothing.
      if (letter == '"' && !line.starts_with('#'))
        quoted = !quoted && (line.empty() || std::string_view(",;\t|\"").find(
                                                 line.back()) != line.npos);
      line += static_cast<char>(letter);
    }
    if (quoted)
      fail(ErrorCode::InvalidData, "'{}', line {}: a quote is never closed",
           file.name(), current);
    // DOS marked a file's end.
    if (line.ends_with('\x1A'))
      line.pop_back();
    if (line.find_first_not_of(" \t,;|\"") != std::string::npos &&
        (!line.starts_with('#') || line.starts_with("#N/A")))
      return true;
  }
  return false;
}

void splitCells(std::string_view line, char delimiter,
                std::vector<std::string_view> &cells) {
  cells.clear();
  if (delimiter == ' ')
    line = trim(line);
  auto isDelimiter = [&](char letter) {
    return letter == delimiter || (delimiter == ' ' && letter == '\t');
  };
  for (size_t begin = 0, end = 0; begin <= line.size(); begin = end + 1) {
    end = std::min(line.find_first_not_of(' ', begin), line.size());
    bool hasQuotes = end < line.size() && line[end] == '"';
    for (bool quoted = false;
         end < line.size() && (quoted || !isDelimiter(line[end])); ++end)
      quoted ^= hasQuotes && line[end] == '"';
    std::string_view cell = trim(line.substr(begin, end - begin));
    if (hasQuotes && cell.size() > 1 && cell.ends_with('"'))
      cells.push_back(trim(cell.substr(1, cell.size() - 2)));
    else if (delimiter != ' ' || !cell.empty())
      cells.push_back(cell);
  }
}

bool isMissing(std::string_view cell) {
  constexpr std::string_view kWords[] = {"",     "na",   "n/a", "#n/a",
                                         "null", "none", "-"};
  return cell.size() <= 4 && std::ranges::count(kWords, toLower(cell));
}

std::optional<double> parseCell(std::string_view cell, char decimal) {
  if (decimal == '.' || cell.find('.') == std::string_view::npos)
    if (std::optional<double> plain = parseNumber<double>(cell))
      return plain;
  if (cell.size() > kMaxGroupedBytes)
    return std::nullopt;
  std::string text(cell.substr(cell.starts_with('+')));
  replaceAll(text, "−", "-");
  for (std::string_view mark : {"\u00A0", "\u202F", "\xA0", "’", "'"})
    replaceAll(text, mark, " ");
  text = trim(text);
  if (!ungroup(text, ' ', decimal) ||
      !ungroup(text, decimal == '.' ? ',' : '.', decimal))
    return std::nullopt;
  std::ranges::replace(text, decimal, '.');
  return parseNumber<double>(text);
}

} // namespace dspk::io::detail
