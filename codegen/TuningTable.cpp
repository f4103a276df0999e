#include "codegen/TuningTable.h"

#include "dialect/syntax/Source.h"

#include "llvm/Support/JSON.h"

namespace dspk::compiler {

namespace json = llvm::json;

static constexpr int64_t kTableVersion = 1;
/// Hundreds of times the library's own tables. Parsed, they take more.
static constexpr size_t kMaxTableBytes = 16 << 20;

static llvm::Error parseTable(llvm::StringRef text,
                              std::vector<TunedSchedule> &entries) {
  if (text.size() > kMaxTableBytes)
    return llvm::createStringError("a tuning table may have at most " +
                                   llvm::Twine(kMaxTableBytes >> 20) + " MiB");
  if (nestsTooDeeply(text))
    return llvm::createStringError("its brackets nest too deeply");
  text.consume_front("\xEF\xBB\xBF"); // A byte order mark.
  llvm::Expected<json::Value> parsed = json::parse(text);
  if (!parsed)
    return parsed.takeError();
  const json::Object *table = parsed->getAsObject();
  if (!table || table->getString("format") != "dspk-tuning-table")
    return llvm::createStringError("not a tuning table");
  if (table->getInteger("version") != kTableVersion)
    return llvm::createStringError(
        "this dspk reads only tuning tables of version " +
        llvm::Twine(kTableVersion));
  std::optional<llvm::StringRef> target = table->getString("target");
  const json::Array *list = table->getArray("entries");
  if (!target || !list)
    return llvm::createStringError(
        "a tuning table needs a 'target' and 'entries'");

  for (const json::Value &value : *list) {
    json::Path::Root root("an entry");
    json::ObjectMapper fields(value, root);
    TunedSchedule entry{target->str()};
    std::string schedule;
    if (!fields || !fields.map("kernel", entry.kernel) ||
        !fields.map("types", entry.types) ||
        !fields.map("layout", entry.layout) ||
        !fields.map("schedule", schedule))
      return root.getError();
    if (llvm::Error error = Schedule::parse(schedule).moveInto(entry.schedule))
      return error;
    entries.push_back(std::move(entry));
  }
  return llvm::Error::success();
}

llvm::Error readTuningTable(llvm::StringRef path,
                            std::vector<TunedSchedule> &entries) {
  llvm::Expected<std::string> text = readAtMost(path, kMaxTableBytes);
  if (!text)
    return llvm::createFileError(path, text.takeError());
  if (llvm::Error error = parseTable(*text, entries))
    return llvm::createFileError(path, std::move(error));
  return llvm::Error::success();
}

} // namespace dspk::compiler
