#include "codegen/TuningTable.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

namespace dspk::compiler {

namespace json = llvm::json;

static constexpr int64_t kTableVersion = 1;

static llvm::Error parseTable(llvm::StringRef text,
                              std::vector<TunedSchedule> &entries) {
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
  auto text = llvm::MemoryBuffer::getFile(path);
  if (!text)
    return llvm::createFileError(path, text.getError());
  if (llvm::Error error = parseTable((*text)->getBuffer(), entries))
    return llvm::createFileError(path, std::move(error));
  return llvm::Error::success();
}

} // namespace dspk::compiler
