#include "capabilities/files/text_files.h"

#include <algorithm>
#include <array>

#include "capabilities/files/patch.h"
#include "capabilities/files/refusals.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

// How a file holds its text. It is journaled as a note: see docs/formats.md.
struct TextForm {
  std::string encoding = "utf-8";
  bool bom = false;

  friend bool operator==(const TextForm&, const TextForm&) = default;
};
RUNSDK_STRUCT(TextForm, encoding, bom)

bool IsAsciiText(std::string_view text) {
  return std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; });
}

std::string FormKey(const std::string& path) { return "files encoding/" + path; }

void NoteForm(Call& call, const std::string& path, const TextForm& form) {
  const Value note = form == TextForm() ? Value() : Value(form);
  if (note != call.Noted(FormKey(path))) call.Note(FormKey(path), note);
}

// A character belongs to the range in which it starts, so ranges that touch give the whole text.
std::optional<std::string> ReadUtf8Range(const Tree& tree, Call& call, const std::string& path,
                                         const FileRange& range) {
  static constexpr size_t kMaxTail = 3;
  const std::string bytes = ReadFileBytes(tree, call, path, range, kMaxTail);
  const auto next_start = [&](size_t at) {
    for (const size_t last = std::min(at + kMaxTail, bytes.size());
         at < last && (bytes[at] & 0xC0) == 0x80;)
      ++at;
    return at;
  };
  const bool is_at_start = range.offset.value_or(0) == 0;
  const size_t begin = is_at_start ? (bytes.starts_with(kUtf8Mark) ? 3 : 0) : next_start(0);
  const size_t end =
      next_start(std::min(bytes.size(), static_cast<size_t>(range.length.value_or(INT64_MAX))));
  std::string text = bytes.substr(begin, std::max(begin, end) - begin);
  return IsPlainText(text) ? std::optional(std::move(text)) : std::nullopt;
}

FileError NotText(const std::string& path, Charset charset, bool is_whole) {
  std::string problem = "is not text in " + charset.name();
  if (charset == Charset())
    problem = is_whole ? "is not text in UTF-8, or in UTF-16 with a byte order mark"
                       : "is not text in UTF-8, and a file in UTF-16 can only be read whole";
  return {code::kNotText, path,
          problem +
              "; use files.readBytes for an image or other data, or name the file's encoding, "
              "as in files.read(path, { encoding: 'windows-1252' })"};
}

// ISO-2022-JP, and UTF-16 without a mark, can be valid UTF-8 too.
bool OnlyLooksLikeUtf8(std::string_view head) {
  const auto is_letter_at = [&](size_t at) { return head[at] >= '\t' && head[at ^ 1] == 0; };
  const auto has_letters_from = [&](size_t first) {
    return std::ranges::all_of(std::array<size_t, 3>{0, 2, 4},
                               [&](size_t at) { return is_letter_at(first + at); });
  };
  return head.find("\x1B$B") != std::string_view::npos ||
         (head.size() >= 6 && (has_letters_from(0) || has_letters_from(1)));
}

// The form of the file that `text` is about to replace. The script may have read that file in an
// earlier run, as in a session.
TextForm FormOfReplaced(const Tree& tree, Call& call, const std::string& path,
                        const std::string& text, bool names_encoding) {
  static constexpr int64_t kHeadBytes = 1 << 20;
  if (const Value noted = call.Noted(FormKey(path)); !noted.is_undefined())
    return noted.As<TextForm>();
  const bool needs_encoding = !IsAsciiText(text) && !names_encoding;
  const int64_t length = needs_encoding ? kHeadBytes : 4096;
  const std::string head = tree.HeadOfReplaced(call, path, length);
  if (const auto marked = Charset::Marking(head)) return {.encoding = marked->name(), .bom = true};
  // The head may end inside a character.
  const size_t whole = std::ssize(head) < length ? head.size() : head.size() - 3;
  if ((needs_encoding && FindInvalidUtf8(head) < whole && head.find('\0') == std::string::npos) ||
      (!names_encoding && OnlyLooksLikeUtf8(head))) {
    throw FileError(code::kNotText, path,
                    "is not in UTF-8, so it was not changed. Name the encoding to write, as in "
                    "files.write(path, text, { encoding: 'windows-1252' })");
  }
  return {};
}

FileError CannotHold(const std::string& path, Charset charset, const std::string& text) {
  const std::string misfit = VisibleText(charset.FirstMisfit(text));
  return {code::kNotText, path,
          "was not changed, since " + charset.name() + " cannot hold " +
              (misfit.empty() ? "this text" : "the character \"" + misfit + "\"") +
              ". Change the text, or convert the file with files.write(path, text, { encoding: "
              "'utf-8' })"};
}

}  // namespace

std::string ReadFileBytes(const Tree& tree, Call& call, const std::string& path,
                          const FileRange& range, int64_t extra) {
  const std::optional<FileInfo> info = tree.Stat(call, path);
  if (!info) throw Missing(path);
  if (info->type == FileInfo::Type::kFolder) throw IsFolder(path);
  if (info->type != FileInfo::Type::kFile) throw NotRegular(path);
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

std::string ReadFileText(const Tree& tree, Call& call, const std::string& path,
                         const FileRange& range, Charset charset) {
  const bool is_whole = !range.offset && !range.length;
  if (!is_whole && charset == Charset()) {
    std::optional<std::string> text = ReadUtf8Range(tree, call, path, range);
    if (!text) throw NotText(path, charset, false);
    return std::move(*text);
  }
  if (!is_whole && !charset.is_single_byte()) {
    throw FileError(code::kInvalidArguments, path,
                    "cannot be read in ranges as " + charset.name() +
                        "; read it whole, or use files.readBytes and a TextDecoder");
  }
  const std::string bytes = ReadFileBytes(tree, call, path, range);
  const std::optional<Charset> marked = is_whole ? Charset::Marking(bytes) : std::nullopt;
  charset = marked.value_or(charset);
  // Any bytes decode in such an encoding, but real text in it is never UTF-8 beyond ASCII.
  if (is_whole && charset.is_single_byte() && IsUtf8(bytes) && !IsAsciiText(bytes)) {
    throw FileError(code::kNotText, path,
                    "is in UTF-8, not in " + charset.name() + "; read it without an encoding");
  }
  std::optional<std::string> text =
      charset.Decode(std::string_view(bytes).substr(marked ? charset.mark().size() : 0));
  if (!text) throw NotText(path, charset, is_whole);
  NoteForm(call, path, {.encoding = charset.name(), .bom = marked.has_value()});
  return std::move(*text);
}

void WriteFileText(const Tree& tree, Call& call, const std::string& path, const std::string& text,
                   const std::optional<Charset>& charset, std::optional<bool> bom) {
  // What a person approved in a run of format 1 was to be written as UTF-8.
  const TextForm old = call.has_format_1()
                           ? TextForm()
                           : FormOfReplaced(tree, call, path, text, charset.has_value());
  const Charset before = Charset::Named(old.encoding);
  const Charset after = charset.value_or(before);
  // Few programs can read UTF-16 without its mark.
  const bool has_mark =
      bom.value_or(after == before ? old.bom : after != Charset() && !after.mark().empty());
  if (has_mark && after.mark().empty()) {
    throw FileError(code::kInvalidArguments, path,
                    "cannot have a byte order mark in " + after.name());
  }
  const bool brings_mark = has_mark && text.starts_with(kUtf8Mark);
  std::optional<std::string> bytes =
      after.Encode(std::string_view(text).substr(brings_mark ? kUtf8Mark.size() : 0));
  if (!bytes) throw CannotHold(path, after, text);
  if (has_mark) bytes->insert(0, after.mark());
  const Charset foreign = after == Charset() ? before : after;
  tree.Change(call, path, bytes, foreign == Charset() ? "" : foreign.name());
  NoteForm(call, path, {.encoding = after.name(), .bom = has_mark});
}

void WriteFileBytes(const Tree& tree, Call& call, const std::string& path,
                    const std::string& bytes) {
  tree.Change(call, path, bytes);
  NoteForm(call, path, {});
}

}  // namespace runsdk::internal
