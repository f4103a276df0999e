#include "passes/schedule/Schedule.h"

#include "dialect/ir/Upstream.h"

namespace dspk::compiler {

/// The largest number on an axis. Products of a few must not overflow.
static constexpr int64_t kMaxFactor = 1 << 16;

static constexpr std::pair<StringLiteral, int64_t AxisSchedule::*> kNumbers[] =
    {{"lanes", &AxisSchedule::lanes},   {"tile", &AxisSchedule::tile},
     {"vector", &AxisSchedule::vector}, {"chunk", &AxisSchedule::chunk},
     {"limit", &AxisSchedule::limit},   {"phases", &AxisSchedule::phases},
     {"unroll", &AxisSchedule::unroll}};

static constexpr std::pair<StringLiteral, bool AxisSchedule::*> kFlags[] = {
    {"spread", &AxisSchedule::spread},
    {"roll", &AxisSchedule::roll},
    {"peel", &AxisSchedule::peel}};

static constexpr std::pair<StringLiteral, std::vector<std::string> Schedule::*>
    kLists[] = {{"stage", &Schedule::staged},
                {"align", &Schedule::aligned},
                {"ahead", &Schedule::ahead}};

static constexpr std::pair<StringLiteral, bool Schedule::*> kSwitches[] = {
    {"matrix", &Schedule::matrix},
    {"guarded", &Schedule::guarded},
    {"wide", &Schedule::wide},
    {"hold", &Schedule::hold},
    {"prefetch", &Schedule::prefetch}};
static constexpr std::pair<StringLiteral, int64_t Schedule::*> kSettings[] = {
    {"subgroup", &Schedule::subgroup}, {"resident", &Schedule::resident}};

/// The member that `table` has under `key`, or null.
template <typename Table>
static auto findMember(const Table &table, StringRef key) {
  const auto *entry =
      llvm::find_if(table, [&](const auto &e) { return e.first == key; });
  return entry == std::end(table) ? nullptr : entry->second;
}

int Schedule::find(StringRef name) const {
  for (auto [position, axis] : llvm::enumerate(axes))
    if (axis.name == name)
      return static_cast<int>(position);
  return -1;
}

AxisSchedule Schedule::get(StringRef name) const {
  int position = find(name);
  return position < 0 ? AxisSchedule{name.str()} : axes[position];
}

AxisSchedule &Schedule::edit(StringRef name) {
  int position = find(name);
  return position < 0 ? axes.emplace_back(AxisSchedule{name.str()})
                      : axes[position];
}

static llvm::Error reject(const Twine &message) {
  return llvm::createStringError("bad schedule: " + message);
}

/// The number of `KEY=NUMBER`.
static llvm::Error parseNumber(StringRef option, int64_t &number) {
  if (option.split('=').second.getAsInteger(10, number) || number < 1 ||
      number > kMaxFactor)
    return reject("'" + option + "' needs a number from 1 to " +
                  Twine(kMaxFactor));
  return llvm::Error::success();
}

static llvm::Error parseOption(StringRef option, AxisSchedule &axis) {
  if (auto flag = findMember(kFlags, option)) {
    axis.*flag = true;
    return llvm::Error::success();
  }
  auto number = findMember(kNumbers, option.split('=').first);
  if (!number)
    return reject("an axis has no option '" + option + "'");
  return parseNumber(option, axis.*number);
}

/// One `name(words)`.
static llvm::Error parseGroup(StringRef name, StringRef contents,
                              Schedule &schedule) {
  SmallVector<StringRef> words;
  llvm::SplitString(contents, words, " \t\r\n,");
  if (auto list = findMember(kLists, name)) {
    for (StringRef word : words)
      (schedule.*list).push_back(word.str());
  } else if (name == "set") {
    for (StringRef word : words)
      if (auto [key, digits] = word.split('=');
          digits.getAsInteger(10, schedule.values[key.str()]))
        return reject("'" + word + "' is not NAME=NUMBER");
  } else {
    // '%' lets an axis share its name with a keyword.
    if (name.ltrim('%').empty())
      return reject("'%' needs an axis's name");
    AxisSchedule &axis = schedule.edit(name.ltrim('%'));
    for (StringRef word : words)
      if (llvm::Error error = parseOption(word, axis))
        return error;
  }
  return llvm::Error::success();
}

llvm::Expected<Schedule> Schedule::parse(StringRef text) {
  Schedule schedule;
  for (text = text.trim(); !text.empty(); text = text.ltrim()) {
    StringRef start = text;
    StringRef name =
        text.take_until([](char c) { return llvm::isSpace(c) || c == '('; });
    text = text.drop_front(name.size()).ltrim();
    if (!name.empty() && text.consume_front("(")) {
      if (!text.contains(')'))
        return reject("no ')' closes '" + name + "('");
      auto [contents, rest] = text.split(')');
      if (llvm::Error error = parseGroup(name, contents, schedule))
        return error;
      text = rest;
    } else if (auto flag = findMember(kSwitches, name)) {
      schedule.*flag = true;
    } else if (auto setting = findMember(kSettings, name.split('=').first)) {
      if (llvm::Error error = parseNumber(name, schedule.*setting))
        return error;
    } else if (name != "none") {
      return reject("expected NAME(OPTIONS) at '" +
                    start.take_front(name.size() + 8) + "'");
    }
  }
  return schedule;
}

static std::string printAxis(const AxisSchedule &axis) {
  const AxisSchedule plain;
  SmallVector<std::string> options;
  for (auto [key, number] : kNumbers)
    if (axis.*number != plain.*number)
      options.push_back(llvm::formatv("{0}={1}", key, axis.*number));
  for (auto [key, flag] : kFlags)
    if (axis.*flag)
      options.push_back(key.str());
  bool keyword = findMember(kLists, axis.name) || axis.name == "set";
  return (keyword ? "%" : "") + axis.name + "(" + llvm::join(options, " ") +
         ")";
}

std::string Schedule::str() const {
  SmallVector<std::string> parts = llvm::map_to_vector(axes, printAxis);
  for (auto [key, list] : kLists)
    if (!(this->*list).empty())
      parts.push_back(key.str() + "(" + llvm::join(this->*list, " ") + ")");
  for (const auto &[name, value] : values)
    parts.push_back(llvm::formatv("set({0}={1})", name, value));
  for (auto [key, flag] : kSwitches)
    if (this->*flag)
      parts.push_back(key.str());
  for (auto [key, setting] : kSettings)
    if (this->*setting != 0)
      parts.push_back(llvm::formatv("{0}={1}", key, this->*setting));
  return parts.empty() ? "none" : llvm::join(parts, " ");
}

} // namespace dspk::compiler
