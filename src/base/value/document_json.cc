#include <algorithm>

#include "base/value/document.h"
#include "base/value/json_lexer.h"

namespace runsdk::internal {
namespace {

size_t LineAt(std::string_view text, size_t offset) {
  return 1 + static_cast<size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

// Replaces comments and trailing commas with spaces, so that lines keep their numbers.
std::string WithoutComments(std::string text, const Document& document) {
  size_t comma = std::string::npos;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const size_t close = rest[1] == '/' ? rest.find('\n') : rest.find("*/", 2);
      if (close == std::string::npos && rest[1] == '*')
        RefuseLine(document, LineAt(text, at), "this comment is never closed");
      const size_t end = at + (rest[1] == '/' ? std::min(close, rest.size()) : close + 2);
      for (; at < end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
      --at;
    } else if (rest[0] != ' ' && rest[0] != '\t' && rest[0] != '\n') {
      if ((rest[0] == ']' || rest[0] == '}') && comma != std::string::npos) text[comma] = ' ';
      comma = rest[0] == ',' ? at : std::string::npos;
      if (rest[0] != '"') continue;
      for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at)
        at += text[at] == '\\' ? 1U : 0U;
    }
  }
  return text;
}

}  // namespace

Document ParseLooseJson(std::string_view bytes, const std::string& name, const char* code) {
  Document document{.name = name, .code = code};
  const std::string text = WithoutComments(TextOfDocument(bytes, document), document);
  JsonLexer lexer(text);
  try {
    document.data = ReadStrictJson(lexer);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    RefuseLine(document, LineAt(text, lexer.position()), message.substr(message.find(": ") + 2));
  }
  return document;
}

}  // namespace runsdk::internal
