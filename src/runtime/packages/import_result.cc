#include "runtime/packages/import_result.h"

#include <algorithm>
#include <set>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "isolate/protocol.h"

namespace runsdk::internal {

NeededFiles FilesNeededBy(const PackageTable& table, const std::string& entry) {
  NeededFiles needed;
  std::set<std::string_view> seen;
  const auto add = [&](const std::string& name) {
    if (!seen.insert(name).second) return;
    const PackageFile& file = table.files.at(name);
    const std::string digest = Digest({name, file.is_module ? "module" : "", file.text});
    needed.push_back({name, file, ToHex(digest).substr(0, kPackageFileKeyBytes)});
  };
  add(entry);
  for (size_t next = 0; next < needed.size();) {
    for (const auto& [specifier, name] : needed[next++].file.imports) add(name);
  }
  return needed;
}

Value ResultOfImport(const NeededFiles& needed, bool with_texts) {
  ValueWriter out;
  out.BeginArray();
  for (const auto& [name, file, key] : needed) {
    out.BeginObject().Member("name", name).Member("key", key);
    out.Member("is_module", file.is_module).Member("imports", file.imports);
    if (with_texts) out.Member("text", file.text);
    out.EndObject();
  }
  const Value files = out.EndArray().Finish();
  return Value::Object(
      {{"package", ToHex(Sha256(files.text()))}, {"entry", needed[0].name}, {"files", files}});
}

std::string FramesOf(const NeededFiles& needed, const std::vector<Bytes>& codes) {
  std::string frames;
  for (size_t i = 0; i < needed.size(); ++i) {
    const std::string& text = needed[i].file.text;
    const std::string_view code = i < codes.size() ? AsChars(codes[i]) : "";
    const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
    AppendFrame(frames,
                {.type = Frame::Type::kPackageFile,
                 .index = is_ascii ? 1U : 0U,
                 .number = std::ssize(code)},
                needed[i].key + std::string(code) + text);
  }
  return frames;
}

}  // namespace runsdk::internal
