#include "capabilities/files/patch.h"

#include <zlib.h>

#include <algorithm>
#include <stdexcept>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "runsdk/files.h"

namespace runsdk::internal {
namespace {

// As git does, and with octal for all that could disguise a name.
std::string QuotedPath(const std::string& path) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(path, is_plain)) return path;
  std::string out = "\"";
  for (const char c : path) {
    const auto digit = [&](int shift) {
      return static_cast<char>('0' + ((static_cast<unsigned char>(c) >> shift) & 7));
    };
    is_plain(c) || c == ' ' ? out += c : out += {'\\', digit(6), digit(3), digit(0)};
  }
  return out + "\"";
}

std::string BlobId(const std::optional<std::string>& bytes) {
  return ToHex(bytes ? Sha1("blob " + std::to_string(bytes->size()) + '\0' + *bytes)
                     : std::string(20, '\0'));
}

std::string Deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), Z_BEST_SPEED) != Z_OK)
    throw std::runtime_error("zlib failed");
  packed.resize(size);
  return packed;
}

// Lines of up to 52 bytes in base 85, each after a letter for its length.
std::string BinaryLiteral(const std::string& bytes) {
  static constexpr std::string_view kDigits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  static constexpr size_t kLineBytes = 52;
  const std::string packed = Deflated(bytes);
  std::string out = "literal " + std::to_string(bytes.size()) + "\n";
  for (size_t at = 0; at < packed.size(); at += kLineBytes) {
    std::string line = packed.substr(at, kLineBytes);
    out += kDigits[line.size() + 9];
    line.resize((line.size() + 3) / 4 * 4);
    for (size_t word = 0; word < line.size(); word += 4) {
      uint32_t number = 0;
      for (const char byte : line.substr(word, 4))
        number = (number << 8) | static_cast<unsigned char>(byte);
      for (uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85)
        out += kDigits[number / unit % 85];
    }
    out += '\n';
  }
  return out + "\n";
}

}  // namespace

bool IsPlainText(std::string_view bytes) {
  return IsUtf8(bytes) && bytes.find('\0') == std::string::npos;
}

FilePatch PatchOf(const std::string& path, const std::optional<std::string>& before,
                  const std::optional<std::string>& after) {
  const std::string old_name = QuotedPath("a/" + path);
  const std::string new_name = QuotedPath("b/" + path);
  const std::string old_bytes = before.value_or("");
  const std::string new_bytes = after.value_or("");
  std::string head = "diff --git " + old_name + " " + new_name + "\n";
  if (!before || !after) head += before ? "deleted file mode 100644\n" : "new file mode 100644\n";
  if (!IsPlainText(old_bytes) || !IsPlainText(new_bytes)) {
    head += "index " + BlobId(before) + ".." + BlobId(after) + "\nGIT binary patch\n";
    return {.hunks = {.text = head + BinaryLiteral(new_bytes)}, .binary = true};
  }
  FilePatch patch{.hunks = DiffLines(old_bytes, new_bytes)};
  if (!patch.hunks.text.empty())
    head += "--- " + (before ? old_name : "/dev/null") + "\n+++ " +
            (after ? new_name : "/dev/null") + "\n";
  patch.hunks.text.insert(0, head);
  return patch;
}

std::optional<Hunks> TextOfBinaryPatch(const std::string& before, const std::string& after,
                                       Charset charset) {
  const auto charset_of = [&](const std::string& bytes) {
    return Charset::Marking(bytes).value_or(IsPlainText(bytes) ? Charset() : charset);
  };
  const Charset from = charset_of(before);
  const Charset to = charset_of(after);
  const std::optional<std::string> old_text = from.Decode(before);
  const std::optional<std::string> new_text = to.Decode(after);
  if (!old_text || !new_text) return std::nullopt;
  Hunks hunks = DiffLines(*old_text, *new_text);
  std::string text = "# As text in " + to.name();
  text += from == to || before.empty() ? ":\n" : ", which was " + from.name() + ":\n";
  for (const std::string_view line : Split(hunks.text, '\n')) {
    if (!line.empty()) text.append("#").append(line).append("\n");
  }
  hunks.text = std::move(text);
  return hunks;
}

}  // namespace runsdk::internal

std::string runsdk::Patch(const std::string& path, const std::optional<std::string>& before,
                          const std::optional<std::string>& after) {
  return before == after ? "" : internal::PatchOf(path, before, after).hunks.text;
}
