#include "runsdk/files.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "base/model/labels.h"
#include "base/text/encoding.h"
#include "capabilities/files/apply.h"
#include "capabilities/files/finder.h"
#include "capabilities/files/text_files.h"

namespace runsdk {
namespace {

using internal::Charset;
using internal::FileRange;
using internal::Tree;

// A string or bytes.
struct Content {
  Value value;
};

struct FilePath {
  std::string text;
};

struct TextReading {
  std::optional<int64_t> offset;
  std::optional<int64_t> length;
  std::optional<Charset> encoding;
};
RUNSDK_STRUCT(TextReading, offset, length, encoding)

struct TextWriting {
  std::optional<Charset> encoding;
  std::optional<bool> bom;
};
RUNSDK_STRUCT(TextWriting, encoding, bom)

// The options, or as in Node just the name of the encoding.
template <class Options>
struct OrEncoding {
  Options options;
};

}  // namespace

template <>
struct Converter<Charset> {
  static Charset Read(const Value& value) { return Charset::Named(value.As<std::string>()); }
  static void Write(ValueWriter& out, Charset charset) { out.String(charset.name()); }
  static Value Schema() { return Converter<std::string>::Schema(); }
};

template <class Options>
struct Converter<OrEncoding<Options>> {
  static OrEncoding<Options> Read(const Value& value) {
    const bool is_name = value.kind() == Value::Kind::kString;
    return {(is_name ? Value::Object({{"encoding", value}}) : value).As<Options>()};
  }
  static void Write(ValueWriter& out, const OrEncoding<Options>& given) {
    out.Write(given.options);
  }
  static Value Schema() {
    return Value::Object(
        {{"anyOf", Value::Array({Converter<Options>::Schema(), Converter<Charset>::Schema()})}});
  }
};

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
    if (value.kind() == Value::Kind::kBlob) return {value.As<Bytes>()};
    if (value.kind() != Value::Kind::kString)
      throw ValueMismatch::Expected("a string, a Uint8Array or a Blob", value);
    return {value.As<std::string>()};
  }
  static void Write(ValueWriter& out, const Content& content) { out.Append(content.value); }
  static Value Schema() {
    return Value::Object(
        {{"anyOf", Value::Array({Converter<std::string>::Schema(), Converter<Bytes>::Schema(),
                                 Converter<Blob>::Schema()})}});
  }
};

namespace {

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
  files.Add(
      "files.read",
      reading("The text of a file, or of a range of its bytes. Paths are relative. The default "
              "encoding is utf-8.",
              {"path", "range"}),
      [tree](Call& call, const FilePath& path,
             const std::optional<OrEncoding<TextReading>>& given) {
        const auto [offset, length, encoding] = given ? given->options : TextReading();
        return internal::ReadFileText(*tree, call, path.text, {offset, length},
                                      encoding.value_or(Charset()));
      });
  files.Add("files.readBytes",
            reading("The bytes of a file such as an image, or a range of them. A negative offset "
                    "counts from the end.",
                    {"path", "range"}),
            [tree](Call& call, const FilePath& path, const std::optional<FileRange>& range) {
              const std::string bytes =
                  internal::ReadFileBytes(*tree, call, path.text, range.value_or(FileRange()));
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
              {.description = "Creates or replaces a file, and the folders on its way. Text keeps "
                              "the file's encoding." +
                              staging,
               .approval = approval,
               .parameters = {"path", "data", "options"}},
              tree,
              [tree](Call& call, const FilePath& path, const Content& content,
                     const std::optional<OrEncoding<TextWriting>>& given) {
                const auto [encoding, bom] = given ? given->options : TextWriting();
                if (content.value.kind() == Value::Kind::kString) {
                  internal::WriteFileText(*tree, call, path.text, content.value.As<std::string>(),
                                          encoding, bom);
                } else {
                  internal::WriteFileBytes(
                      *tree, call, path.text,
                      std::string(internal::AsChars(content.value.As<Bytes>())));
                }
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
