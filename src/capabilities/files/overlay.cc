#include "capabilities/files/overlay.h"

#include <climits>
#include <set>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "capabilities/files/patch.h"
#include "capabilities/files/patterns.h"
#include "capabilities/files/refusals.h"

namespace runsdk::internal {
namespace {

using Type = FileInfo::Type;

constexpr char kOld[] = "files/old/";
constexpr char kNew[] = "files/new/";
constexpr char kGone[] = "files/gone/";
constexpr char kEncoding[] = "files/encoding/";
constexpr char kSeen[] = "files seen/";
constexpr char kTotal[] = "files staged";

Value NoteOfContent(const std::optional<std::string_view>& bytes) {
  if (!bytes) return nullptr;
  return IsPlainText(*bytes) ? Value(std::string(*bytes))
                             : ValueWriter().Binary(std::as_bytes(std::span(*bytes))).Finish();
}

std::optional<std::string> ContentOfNote(const Value& note) {
  if (note.kind() <= Value::Kind::kNull) return std::nullopt;
  return note.kind() == Value::Kind::kBytes ? std::string(AsChars(note.As<Bytes>()))
                                            : note.As<std::string>();
}

Value MarkOf(const std::optional<std::string>& bytes) {
  return bytes ? ToHex(Sha256(*bytes).substr(0, 16)) : "";
}

}  // namespace

StagedChanges ChangesIn(const Value& notes) {
  StagedChanges changes;
  notes.ForEachMember([&](std::string_view key, const Value& note) {
    const auto change = [&](std::string_view kind) {
      return &changes[std::string(key.substr(kind.size()))];
    };
    if (key.starts_with(kOld)) {
      change(kOld)->before = ContentOfNote(note);
    } else if (key.starts_with(kNew)) {
      change(kNew)->after = ContentOfNote(note);
    } else if (key.starts_with(kGone)) {
      change(kGone)->folder = note == Type::kFolder;
    } else if (key.starts_with(kEncoding)) {
      change(kEncoding)->encoding = note.As<std::string>();
    } else {
      throw ValueMismatch("staged changes cannot be edited");
    }
  });
  return changes;
}

std::optional<std::string> ContentOf(FileBackend& backend, Call& call, const std::string& path) {
  const std::optional<FileInfo> info = backend.Stat(call, path);
  if (!info || info->type != Type::kFile) return std::nullopt;
  const int64_t most = call.limits().value_bytes / 2;
  std::string bytes = info->size > most ? "" : backend.Read(call, path, 0, most + 1);
  if (std::max(info->size, std::ssize(bytes)) > most)
    throw FileError(
        code::kSizeLimit, path,
        "is too large to show in a diff: the most is " + std::to_string(most) + " bytes");
  return bytes;
}

std::string Overlay::KeyOf(const char* kind, const std::string& path) const {
  return kind + JoinPath(mount_, path);
}

std::string Overlay::PrefixOf(const char* kind, const std::string& folder) const {
  const std::string key = KeyOf(kind, folder);
  return key.ends_with('/') ? key : key + "/";
}

std::optional<FileInfo> Overlay::StatOver(FileBackend& backend, Call& call,
                                          const std::string& path) const {
  if (const auto content = ContentOfNote(call.Noted(KeyOf(kNew, path))))
    return FileInfo{.size = std::ssize(*content)};
  if (!call.Notes(PrefixOf(kNew, path), 1).empty()) return FileInfo{.type = Type::kFolder};
  return call.Noted(KeyOf(kGone, path)).is_undefined() ? backend.Stat(call, path) : std::nullopt;
}

std::vector<std::string> Overlay::ListOver(FileBackend& backend, Call& call,
                                           const std::string& folder) const {
  std::set<std::string> names;
  const std::string added = PrefixOf(kNew, folder);
  for (const auto& [key, note] : call.Notes(added)) {
    const std::string rest = key.substr(added.size());
    names.insert(rest.substr(0, std::min(rest.find('/'), rest.size()) + 1));
  }
  const std::optional<FileInfo> info = backend.Stat(call, folder);
  const bool is_gone = !call.Noted(KeyOf(kGone, folder)).is_undefined();
  if (is_gone && names.empty()) throw Missing(folder);
  if (is_gone || (info && info->type != Type::kFolder && !names.empty()))
    return {names.begin(), names.end()};
  const std::string removed = PrefixOf(kGone, folder);
  const auto gone = call.Notes(removed);
  try {
    for (const std::string& name : backend.List(call, folder)) {
      if (!gone.contains(removed + name.substr(0, name.find('/')))) names.insert(name);
    }
  } catch (const ScriptError& error) {
    if (error.code() != code::kNotFound || names.empty()) throw;
  }
  return {names.begin(), names.end()};
}

std::optional<FileInfo> Overlay::Stat(Call& call, const std::string& path) {
  return StatOver(*below_, call, path);
}

std::vector<std::string> Overlay::List(Call& call, const std::string& folder) {
  return ListOver(*below_, call, folder);
}

std::string Overlay::Read(Call& call, const std::string& path, int64_t offset, int64_t length) {
  if (const auto content = ContentOfNote(call.Noted(KeyOf(kNew, path))))
    return content->substr(std::min(static_cast<size_t>(offset), content->size()),
                           static_cast<size_t>(length));
  std::string bytes = below_->Read(call, path, offset, length);
  if (below_ == target_ && offset == 0 && std::ssize(bytes) < length)
    call.Note(KeyOf(kSeen, path), MarkOf(bytes));
  return bytes;
}

// A diff must name the very file that changes.
void Overlay::CheckWay(Call& call, const std::string& path) const {
  std::string way;
  for (const std::string& step : SplitPath(path)) {
    way = JoinPath(way, step);
    if (step.size() > NAME_MAX)
      throw FileError(code::kFileError, path, "has a name that is too long");
    if (target_->IsLink(call, way))
      throw FileError(code::kPathDenied, path,
                      "is a link or is behind one; use the path that it leads to");
    const std::optional<FileInfo> info = way == path ? std::nullopt : StatOver(*target_, call, way);
    if (info && info->type != Type::kFolder)
      throw FileError(code::kFileError, path, "has a file on its way");
  }
}

void Overlay::Stage(Call& call, const std::string& path,
                    const std::optional<std::string_view>& after,
                    const std::string& encoding) const {
  Value old = call.Noted(KeyOf(kOld, path));
  const bool is_first = old.is_undefined();
  if (is_first) {
    const std::optional<std::string> before = ContentOf(*target_, call, path);
    if (const Value seen = call.Noted(KeyOf(kSeen, path));
        !seen.is_undefined() && seen != MarkOf(before))
      throw FileError(code::kFileChanged, path, "has changed since it was read; read it again");
    old = NoteOfContent(before);
  }
  const Value now = NoteOfContent(after);
  const bool changes = now != old;
  // All must fit in one request, and the script can do nothing about that once it has ended.
  const auto size = [](const Value& note) {
    return note.kind() <= Value::Kind::kNull ? 0 : std::ssize(note.text());
  };
  const int64_t total = call.Noted(kTotal).As<std::optional<int64_t>>().value_or(0) +
                        (changes ? size(old) + size(now) : 0) -
                        (is_first ? 0 : size(old) + size(call.Noted(KeyOf(kNew, path))));
  if (const int64_t most = call.limits().value_bytes / 4 * 3; total > most)
    throw FileError(code::kSizeLimit, path,
                    "would take the old and new content of the staged changes past " +
                        std::to_string(most) + " bytes");
  call.Note(kTotal, total);
  if (is_first == changes) call.Note(KeyOf(kOld, path), changes ? old : Value());
  call.Note(KeyOf(kNew, path), changes && after ? now : Value());
  call.Note(KeyOf(kGone, path), changes && !after ? Value(Type::kFile) : Value());
  // After a conversion to UTF-8, the note still says how to read the old content.
  const std::string key = KeyOf(kEncoding, path);
  if (changes && !encoding.empty()) call.Note(key, encoding);
  if (!changes && !call.Noted(key).is_undefined()) call.Note(key, Value());
}

void Overlay::Write(Call& call, const std::string& path, std::string_view bytes) {
  WriteEncoded(call, path, bytes, "");
}

void Overlay::WriteEncoded(Call& call, const std::string& path, std::string_view bytes,
                           const std::string& encoding) const {
  CheckWay(call, path);
  for (const auto& info : {StatOver(*target_, call, path), target_->Stat(call, path)}) {
    if (info && info->type != Type::kFile)
      throw info->type == Type::kFolder ? IsFolder(path) : NotRegular(path);
  }
  Stage(call, path, bytes, encoding);
}

void Overlay::Remove(Call& call, const std::string& path) {
  CheckWay(call, path);
  const std::optional<FileInfo> info = StatOver(*target_, call, path);
  if (!info) throw Missing(path);
  if (info->type == Type::kOther) throw NotRegular(path);
  if (info->type == Type::kFile) return Stage(call, path, std::nullopt);
  if (!ListOver(*target_, call, path).empty())
    throw FileError(code::kFileError, path, "is a folder that is not empty");
  call.Note(KeyOf(kGone, path), Type::kFolder);
}

}  // namespace runsdk::internal
