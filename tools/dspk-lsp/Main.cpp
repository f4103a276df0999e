// dspk-lsp: a language server for kernel files. It reads a file as the compiler
// does, whenever it changes.

#include "dialect/syntax/Source.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/LSP/Transport.h"
#include "llvm/Support/Path.h"

using namespace dspk::compiler;
namespace lsp = llvm::lsp;
namespace json = llvm::json;

namespace {
/// A name in a document.
struct Mention {
  lsp::Range range;
  lsp::Location definition;
  std::string description;
};

class Server {
public:
  explicit Server(lsp::MessageHandler &handler);

private:
  void initialize(const lsp::InitializeParams &,
                  lsp::Callback<json::Value> reply);
  void initialized(const lsp::InitializedParams &) {}
  void shutDown(const lsp::NoParams &, lsp::Callback<std::nullptr_t> reply) {
    reply(nullptr);
  }
  void open(const lsp::DidOpenTextDocumentParams &params) {
    read(params.textDocument.uri, params.textDocument.version,
         params.textDocument.text);
  }
  void change(const lsp::DidChangeTextDocumentParams &params) {
    if (!params.contentChanges.empty())
      read(params.textDocument.uri, params.textDocument.version,
           params.contentChanges.back().text);
  }
  void close(const lsp::DidCloseTextDocumentParams &params) {
    documents.erase(params.textDocument.uri);
    publish({params.textDocument.uri, 0});
  }
  void findDefinition(const lsp::TextDocumentPositionParams &params,
                      lsp::Callback<std::vector<lsp::Location>> reply);
  void findReferences(const lsp::ReferenceParams &params,
                      lsp::Callback<std::vector<lsp::Location>> reply);
  void hover(const lsp::TextDocumentPositionParams &params,
             lsp::Callback<std::optional<lsp::Hover>> reply);

  void read(const lsp::URIForFile &uri, int64_t version, StringRef text);
  const Mention *findMention(const lsp::TextDocumentPositionParams &params);

  lsp::OutgoingNotification<lsp::PublishDiagnosticsParams> publish;
  std::map<lsp::URIForFile, std::vector<Mention>> documents;
};
} // namespace

Server::Server(lsp::MessageHandler &handler)
    : publish(handler.outgoingNotification<lsp::PublishDiagnosticsParams>(
          "textDocument/publishDiagnostics")) {
  handler.method("initialize", this, &Server::initialize);
  handler.notification("initialized", this, &Server::initialized);
  handler.method("shutdown", this, &Server::shutDown);
  handler.notification("textDocument/didOpen", this, &Server::open);
  handler.notification("textDocument/didChange", this, &Server::change);
  handler.notification("textDocument/didClose", this, &Server::close);
  handler.method("textDocument/definition", this, &Server::findDefinition);
  handler.method("textDocument/references", this, &Server::findReferences);
  handler.method("textDocument/hover", this, &Server::hover);
}

void Server::initialize(const lsp::InitializeParams &,
                        lsp::Callback<json::Value> reply) {
  reply(json::Object{
      {"serverInfo",
       json::Object{{"name", "dspk-lsp"}, {"version", DSPK_VERSION}}},
      {"capabilities",
       json::Object{{"textDocumentSync",
                     static_cast<int>(lsp::TextDocumentSyncKind::Full)},
                    {"definitionProvider", true},
                    {"referencesProvider", true},
                    {"hoverProvider", true}}}});
}

static lsp::Range getRange(FileLineColLoc place, size_t length) {
  int line = static_cast<int>(place.getLine()) - 1,
      column = static_cast<int>(place.getColumn()) - 1;
  return {{line, column}, {line, column + static_cast<int>(length)}};
}

/// An error in another file stands at the call that led there, or else at the
/// top, and names its own place.
static lsp::Diagnostic convert(Diagnostic &error, StringRef path) {
  lsp::Diagnostic converted{.severity = lsp::DiagnosticSeverity::Error,
                            .source = "dspk",
                            .message = error.str()};
  error.getLocation()->walk([&](Location part) {
    auto place = dyn_cast<FileLineColLoc>(part);
    if (!place || place.getFilename() != path)
      return WalkResult::advance();
    converted.range = getRange(place, 1);
    return WalkResult::interrupt();
  });
  if (auto first = error.getLocation()->findInstanceOf<FileLineColLoc>();
      first && first.getFilename() != path)
    converted.message =
        llvm::formatv("{0}:{1}:{2}: {3}", first.getFilename().strref(),
                      first.getLine(), first.getColumn(), error.str());
  return converted;
}

void Server::read(const lsp::URIForFile &uri, int64_t version, StringRef text) {
  // A context never frees its attributes, so each reading has its own.
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  lsp::PublishDiagnosticsParams report(uri, version);
  ScopedDiagnosticHandler collect(&context, [&](Diagnostic &error) {
    report.diagnostics.push_back(convert(error, uri.file()));
  });
  std::vector<Reference> references;
  readSource(uri.file(), context, {.text = text, .references = &references});

  std::vector<Mention> &mentions = documents[uri] = {};
  for (const Reference &reference : references) {
    if (reference.place.getFilename() != uri.file())
      continue;
    SmallString<128> path = reference.definition.getFilename().strref();
    llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
    lsp::URIForFile home =
        llvm::expectedToOptional(lsp::URIForFile::fromFile(path, uri.scheme()))
            .value_or(uri);
    mentions.push_back(
        {getRange(reference.place, reference.length),
         {home, getRange(reference.definition, reference.length)},
         reference.description});
  }
  publish(report);
}

const Mention *
Server::findMention(const lsp::TextDocumentPositionParams &params) {
  for (const Mention &mention : documents[params.textDocument.uri])
    if (mention.range.contains(params.position))
      return &mention;
  return nullptr;
}

void Server::findDefinition(const lsp::TextDocumentPositionParams &params,
                            lsp::Callback<std::vector<lsp::Location>> reply) {
  const Mention *mention = findMention(params);
  reply(mention ? std::vector{mention->definition}
                : std::vector<lsp::Location>());
}

void Server::findReferences(const lsp::ReferenceParams &params,
                            lsp::Callback<std::vector<lsp::Location>> reply) {
  std::vector<lsp::Location> found;
  if (const Mention *mention = findMention(params))
    for (const Mention &other : documents[params.textDocument.uri])
      if (other.definition == mention->definition)
        found.emplace_back(params.textDocument.uri, other.range);
  reply(found);
}

void Server::hover(const lsp::TextDocumentPositionParams &params,
                   lsp::Callback<std::optional<lsp::Hover>> reply) {
  std::optional<lsp::Hover> hover;
  if (const Mention *mention = findMention(params))
    hover.emplace(mention->range).contents = {lsp::MarkupKind::PlainText,
                                              mention->description};
  reply(hover);
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::cl::opt<bool> isTest(
      "lit-test",
      llvm::cl::desc(
          "Take messages between lines of // -----, and indent the replies"));
  llvm::cl::ParseCommandLineOptions(argc, argv,
                                    "A language server for dspk kernels.\n");
  lsp::JSONTransport transport(stdin, llvm::outs(),
                               isTest ? lsp::JSONStreamStyle::Delimited
                                      : lsp::JSONStreamStyle::Standard,
                               isTest);
  lsp::MessageHandler handler(transport);
  Server server(handler);
  if (llvm::Error error = transport.run(handler)) {
    llvm::errs() << "dspk-lsp: error: " << toString(std::move(error)) << "\n";
    return 1;
  }
}
