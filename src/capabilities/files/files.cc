#include "runsdk/files.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "base/model/labels.h"
#include "base/text/encoding.h"
#include "capabilities/files/apply.h"
#include "capabilities/files/finder.h"
#include "capabilities/files/patch.h"
#include "capabilities/files/refusals.h"
#include "runsdk/text.h"

namespace runsdk {
namespace {

using internal::FileError;
using internal::Tree;

// A string or bytes.
struct Content {
  Value value;
};

struct FilePath {
  std::string text;
};

struct FileRange {
  // From the end, if it is negative.
  std::optional<int64_t> offset;
  std::optional<int64_t> length;
};
RUNSDK_STRUCT(FileRange, offset, length)

}  // namespace

template <>
struct Converter<FilePath> {
  static FilePath Read(const Value& value) { return {Tree::Normalize(value.As<std::string>())}; }
  static void Write(ValueWriter& out, const FilePath& path) { out.String(path.text); }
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

// With a range, it reads `extra` bytes more.
std::string ReadFile(const Tree& tree, Call& call, const std::string& path, const FileRange& range,
                     int64_t extra = 0) {
  const std::optional<FileInfo> info = tree.Stat(call, path);
  if (!info) throw internal::Missing(path);
  if (info->type == FileInfo::Type::kFolder) throw internal::IsFolder(path);
  if (info->type != FileInfo::Type::kFile) throw internal::NotRegular(path);
  if (range.length.value_or(0) < 0)
    throw ScriptError(code::kInvalidArguments, call.function() + ": the length is negative");
  const int64_t given = range.offset.value_or(0);
  const int64_t offset = given < 0 ? std::max<int64_t>(info->size + given, 0) : given;
  const int64_t most = call.limits().value_bytes;
  const int64_t length = std::min(range.length.value_or(most + 1), most + 1);
  const bool fits = std::min(length, info->size - offset) <= most;
  const bool is_past = length == 0 || (offset > 0 && offset >= info->size);
  std::string bytes = fits && !is_past ? tree.Read(call, path, offset, length + extra) : "";
  if (!fits || std::ssize(bytes) > most + extra) {
    throw FileError(code::kSizeLimit, path,
                    "is too large: the limit value_bytes is " + std::to_string(most) +
                        ". Read it in parts, with { offset, length }");
  }
  return bytes;
}

// A character belongs to the range in which it starts, so ranges that touch give the whole text.
std::optional<std::string> ReadTextRange(const Tree& tree, Call& call, const std::string& path,
                                         const FileRange& range) {
  static constexpr size_t kMaxTail = 3;
  const std::string bytes = ReadFile(tree, call, path, range, kMaxTail);
  const auto next_start = [&](size_t at) {
    for (const size_t last = std::min(at + kMaxTail, bytes.size());
         at < last && (bytes[at] & 0xC0) == 0x80;)
      ++at;
    return at;
  };
  const bool is_at_start = range.offset.value_or(0) == 0;
  const size_t begin = is_at_start ? (bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0) : next_start(0);
  const size_t end =
      next_start(std::min(bytes.size(), static_cast<size_t>(range.length.value_or(INT64_MAX))));
  std::string text = bytes.substr(begin, std::max(begin, end) - begin);
  return internal::IsPlainText(text) ? std::optional(std::move(text)) : std::nullopt;
}

std::string MountsText(const Tree& tree) {
  std::string text;
  for (const auto& [name, mount] : tree.mounts()) {
    if (!name.empty())
      text += (text.empty() ? " At the top are: " : ", ") + name +
              (mount.writer ? "/" : "/ (read-only)");
  }
  return text.empty() ? "" : text + ".";
}

void AddReading(FunctionSet& files, const std::shared_ptr<const Tree>& tree) {
  const auto reading = [](const std::string& description, std::vector<std::string> parameters) {
    return FunctionOptions{
        .description = description, .effect = Effect::kRead, .parameters = std::move(parameters)};
  };
  files.Add(
      "files.list",
      reading("The names in a folder, sorted. Those of folders end in a slash." + MountsText(*tree),
              {"folder"}),
      [tree](Call& call, const std::optional<FilePath>& path) {
        return tree->List(call, path ? path->text : "");
      });
  files.Add("files.glob",
            reading("The paths of the files that match a pattern such as src/**/*.{js,ts}, sorted.",
                    {"pattern"}),
            [tree](Call& call, const std::string& pattern) {
              return internal::FindFiles(*tree, call, pattern);
            });
  files.Add("files.stat", reading("What is at a path, if anything.", {"path"}),
            [tree](Call& call, const FilePath& path) { return tree->Stat(call, path.text); });
  files.Add("files.read",
            reading("The text of a file, or of a range of its bytes. Paths are relative.",
                    {"path", "range"}),
            [tree](Call& call, const FilePath& path, const std::optional<FileRange>& range) {
              const bool is_whole = !range || (!range->offset && !range->length);
              std::optional<std::string> text =
                  is_whole ? DecodeText(ReadFile(*tree, call, path.text, {}))
                           : ReadTextRange(*tree, call, path.text, *range);
              if (text) return std::move(*text);
              throw FileError(code::kNotText, path.text,
                              std::string("is not text in UTF-8") +
                                  (is_whole ? ", or in UTF-16 with a byte order mark" : "") +
                                  "; use files.readBytes");
            });
  files.Add(
      "files.readBytes",
      reading("The bytes of a file, or a range of them. A negative offset counts from the end.",
              {"path", "range"}),
      [tree](Call& call, const FilePath& path, const std::optional<FileRange>& range) {
        const std::string bytes = ReadFile(*tree, call, path.text, range.value_or(FileRange()));
        const auto view = std::as_bytes(std::span(bytes));
        return Bytes(view.begin(), view.end());
      });
}

// A change that cannot be made asks nobody. One that is staged changes nothing yet, and so is a
// read.
template <class Callable>
void AddChanging(FunctionSet& files, const std::string& name, FunctionOptions options,
                 const std::shared_ptr<const Tree>& tree, Callable callable) {
  const auto is_staged = [tree](const Value& args) {
    return tree->IsStaged(args[0].As<std::string>());
  };
  const auto is_direct = [](const auto& named) {
    return named.second.writer && !named.second.options.staged;
  };
  const Rule approval = std::exchange(options.approval, {});
  if (approval.judge() && std::ranges::any_of(tree->mounts(), is_direct)) {
    options.approval = Rule::Async([approval, is_staged](const CallInfo& call, const Value& args,
                                                         const Callback<Verdict>& done) {
      is_staged(args) ? done(Verdict::Allow()) : approval.judge()(call, args, done);
    });
  }
  options.group = "files";
  options.group_per_run = true;
  options.repeatable = true;
  HostFunction function = *FunctionSet().Add(name, options, std::move(callable)).all().at(name);
  function.check = [tree, check = function.check](const CallInfo& call, const Value& args,
                                                  const Callback<Value>& done) {
    check(call, args, [&](Result<Value> checked) {
      tree->ToWrite(call, checked.value()[0].As<std::string>());
      done(std::move(checked));
    });
  };
  function.effect_of = [is_staged, effect = options.effect](const Value& args) {
    return is_staged(args) ? Effect::kRead : effect;
  };
  files.Add(name, std::move(function));
}

void AddWriting(FunctionSet& files, const std::shared_ptr<const Tree>& tree, const Rule& approval,
                bool stages) {
  const std::string staging =
      stages
          ? " Staged changes can be read back, and are applied together once the script has ended."
          : "";
  AddChanging(files, "files.write",
              {.description = "Creates or replaces a file, and the folders on its way." + staging,
               .approval = approval,
               .parameters = {"path", "data"}},
              tree, [tree](Call& call, const FilePath& path, const Content& content) {
                const bool is_text = content.value.kind() == Value::Kind::kString;
                tree->Change(call, path.text,
                             is_text ? content.value.As<std::string>()
                                     : std::string(internal::AsChars(content.value.As<Bytes>())));
              });
  AddChanging(files, "files.remove",
              {.description = "Removes a file or an empty folder.",
               .effect = Effect::kDestructive,
               .approval = approval,
               .parameters = {"path"}},
              tree, [tree](Call& call, const FilePath& path) {
                tree->Change(call, path.text, std::nullopt);
              });
}

FunctionSet WithLabelsOf(const Tree& tree, const FunctionSet& files) {
  std::vector<std::string> labels;
  for (const auto& [name, mount] : tree.mounts())
    labels = internal::Union(std::move(labels), mount.options.labels);
  FunctionSet labelled;
  for (const auto& [name, plain] : files.all()) {
    HostFunction function = *plain;
    function.possible_labels = labels;
    labelled.Add(name, std::move(function));
  }
  return labelled;
}

}  // namespace

FunctionSet Files(const FilesOptions& options) {
  const auto tree = std::make_shared<const Tree>(options);
  const auto any = [&](bool Mount::* flag) {
    return std::ranges::any_of(tree->mounts(),
                               [&](const auto& named) { return named.second.options.*flag; });
  };
  FunctionSet files;
  AddReading(files, tree);
  if (any(&Mount::writable)) AddWriting(files, tree, options.approval, any(&Mount::staged));
  if (any(&Mount::staged))
    files.Add("files.apply", internal::ApplyFunction(tree, options.apply_approval));
  return WithLabelsOf(*tree, files);
}

}  // namespace runsdk
