#include "runsdk/files.h"

#include <climits>
#include <filesystem>
#include <memory>
#include <optional>

#include "base/encoding.h"
#include "base/utf8.h"
#include "capabilities/files/linux_folder.h"
#include "runsdk/text.h"

namespace runsdk {
namespace {

using internal::Folder;

// A string or bytes.
struct Content {
  Value value;
};

// Spelt in one way, so that a policy and a person judge the very path that is used.
template <bool kOfFolder>
struct Path {
  std::string text;
};
using FilePath = Path<false>;
using FolderPath = Path<true>;

std::string ReadFile(const Folder& folder, const Call& call, const std::string& path) {
  return folder.Read(path, static_cast<size_t>(call.limits().value_bytes));
}

}  // namespace

template <bool kOfFolder>
struct Converter<Path<kOfFolder>> {
  static Path<kOfFolder> Read(const Value& value) {
    auto text = value.As<std::string>();
    // One that is longer is refused as it is.
    if (text.size() < PATH_MAX) text = std::filesystem::path(text).lexically_normal();
    if (kOfFolder && text.size() > 1 && text.ends_with('/')) text.pop_back();
    return {kOfFolder && text == "." ? "" : text};
  }
  static void Write(ValueWriter& out, const Path<kOfFolder>& path) { out.String(path.text); }
  static Value Schema() { return Converter<std::string>::Schema(); }
};

template <>
struct Converter<Content> {
  static Content Read(const Value& value) {
    if (value.kind() == Value::Kind::kBytes) return {value};
    if (value.kind() != Value::Kind::kString)
      throw ValueMismatch::Expected("a string or a Uint8Array", value);
    return {value.As<std::string>()};
  }
  static void Write(ValueWriter& out, const Content& content) { out.Append(content.value); }
  static Value Schema() {
    return Value::Object(
        {{"anyOf", Value::Array({Converter<std::string>::Schema(), Converter<Bytes>::Schema()})}});
  }
};

namespace {

void AddReading(FunctionSet& files, const std::shared_ptr<const Folder>& folder) {
  files.Add("files.list",
            {.description = "The names in a folder, sorted. Those of folders end in a slash.",
             .effect = Effect::kRead,
             .parameters = {"folder"}},
            [folder](const std::optional<FolderPath>& path) {
              return folder->List(path ? path->text : "");
            });
  files.Add("files.read",
            {.description = "The text of a file. Paths are relative to the folder.",
             .effect = Effect::kRead,
             .parameters = {"path"}},
            [folder](Call& call, const FilePath& path) {
              std::optional<std::string> text = DecodeText(ReadFile(*folder, call, path.text));
              if (text) return std::move(*text);
              throw ScriptError("NOT_TEXT",
                                "\"" + internal::Excerpt(path.text, 200) +
                                    "\" is not text in UTF-8 or UTF-16; use files.readBytes");
            });
  files.Add(
      "files.readBytes",
      {.description = "The bytes of a file.", .effect = Effect::kRead, .parameters = {"path"}},
      [folder](Call& call, const FilePath& path) {
        const std::string bytes = ReadFile(*folder, call, path.text);
        const auto view = std::as_bytes(std::span(bytes));
        return Bytes(view.begin(), view.end());
      });
}

void AddWriting(FunctionSet& files, const std::shared_ptr<const Folder>& folder,
                const Rule& approval) {
  files.Add("files.write",
            {.description = "Creates or replaces a file, and the folders on its way.",
             .approval = approval,
             .parameters = {"path", "data"}},
            [folder](const FilePath& path, const Content& content) {
              if (content.value.kind() == Value::Kind::kString) {
                folder->Write(path.text, content.value.As<std::string>());
              } else {
                folder->Write(path.text, internal::AsChars(content.value.As<Bytes>()));
              }
            });
  files.Add("files.remove",
            {.description = "Removes a file or an empty folder.",
             .effect = Effect::kDestructive,
             .approval = approval,
             .parameters = {"path"}},
            [folder](const FilePath& path) { folder->Remove(path.text); });
}

}  // namespace

FunctionSet Files(const FilesOptions& options) {
  if (options.read.empty() && options.write.empty()) {
    throw Error(code::kInvalidOption, "files need a folder to read or to write");
  }
  const auto open = [&](const std::string& root) {
    return std::make_shared<const Folder>(root, options.hidden);
  };
  FunctionSet files;
  AddReading(files, open(options.read.empty() ? options.write : options.read));
  if (!options.write.empty()) AddWriting(files, open(options.write), options.approval);
  return files;
}

}  // namespace runsdk
