#include "base/model/attachments.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "base/text/encoding.h"
#include "base/text/identifier.h"
#include "base/text/utf8.h"
#include "base/value/json_text.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

// A model's API refuses the whole conversation for one image that is past either of these.
constexpr size_t kMaxImageBytes = 3'750'000;
constexpr size_t kMaxImageSide = 8000;
// A shorter string is left as it is, even if it is an image in base64.
constexpr size_t kLeastImageText = 256;

struct FoundFile {
  std::string bytes{};
  std::string type{};
  std::string name{};
};

std::string_view TypeBySignature(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n\x1A\n")) return "image/png";
  if (bytes.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) return "image/gif";
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP")
    return "image/webp";
  return bytes.starts_with("%PDF-") ? "application/pdf" : "";
}

bool StartsAsImage(std::string_view base64) {
  return IsImageType(
      TypeBySignature(FromBase64(base64.substr(0, 16), Base64::kPadded).value_or("")));
}

// The larger of a PNG's or a JPEG's width and height, or 0 if it does not say.
size_t LongestSide(std::string_view bytes) {
  const auto number = [&](size_t at, size_t size) {
    size_t result = 0;
    for (const char byte : bytes.substr(std::min(at, bytes.size()), size))
      result = (result << 8) | static_cast<unsigned char>(byte);
    return result;
  };
  if (bytes.size() > 24 && bytes.substr(12, 4) == "IHDR")
    return std::max(number(16, 4), number(20, 4));
  for (size_t at = 2; bytes.starts_with("\xFF\xD8") && number(at, 1) == 0xFF;
       at += 2 + number(at + 2, 2)) {
    const size_t marker = number(at + 1, 1);
    if (marker >= 0xC0 && marker <= 0xC2) return std::max(number(at + 5, 2), number(at + 7, 2));
  }
  return 0;
}

// The bytes decide, since an API refuses an image or a PDF that is not what its type says.
std::string MediaTypeOf(const FoundFile& file) {
  if (const std::string_view known = TypeBySignature(file.bytes); !known.empty())
    return std::string(known);
  std::string said = file.type.substr(0, file.type.find_first_of("; "));
  for (char& c : said) c = IsUpper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  const bool is_well_formed =
      said.size() <= 127 && std::ranges::count(said, '/') == 1 &&
      said.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789/+-._") == std::string::npos;
  if (said.empty() && IsUtf8(file.bytes) && file.bytes.find('\0') == std::string::npos)
    return "text/plain";
  const bool is_false = IsImageType(said) || said == "application/pdf";
  return is_well_formed && !is_false ? said : "application/octet-stream";
}

// Servers also wrap their base64 in lines, or leave out its padding.
std::optional<std::string> BytesOfBase64(std::string text) {
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r'; });
  text.append((4 - (text.size() % 4)) % 4, '=');
  return FromBase64(text, Base64::kPadded);
}

std::optional<FoundFile> ImageInString(std::string_view quoted) {
  static constexpr std::string_view kEndOfUrlHead = ";base64,";
  if (quoted.size() < kLeastImageText) return std::nullopt;
  const size_t head = quoted.starts_with("\"data:") ? quoted.substr(0, 100).find(kEndOfUrlHead)
                                                    : std::string_view::npos;
  const size_t start = head == std::string_view::npos ? 0 : head + kEndOfUrlHead.size() - 1;
  if (!StartsAsImage(quoted.substr(start + 1))) return std::nullopt;
  std::optional<std::string> bytes = BytesOfBase64(Unquote(quoted).substr(start));
  return bytes ? std::optional(FoundFile{.bytes = std::move(*bytes)}) : std::nullopt;
}

class Detacher {
 public:
  Detacher(const Value& value, const ContentLimits& limits, const TakesType& takes)
      : value_(value), rest_(value.text()), limits_(limits), takes_(takes) {}

  Detached Run() && {
    Visit(value_.text());
    if (text_.empty()) return {.value = value_};
    return {.value = ValueAccess::Own(std::move(text_.append(rest_))),
            .attachments = std::move(attachments_)};
  }

 private:
  Value At(std::string_view text) const { return ValueAccess::Part(value_, text); }

  // It follows the text and not the references, so a shared part is found once.
  void Visit(std::string_view text) {
    const auto [tag, payload] = SplitTag(text);
    if (tag == "blob") {
      const auto blob = At(text).As<Blob>();
      return Replace(text, {std::string(AsChars(blob.bytes)), blob.type, blob.name.value_or("")});
    }
    if (tag == "Uint8Array" || tag == "ArrayBuffer") {
      if (StartsAsImage(payload.substr(1)))
        Replace(text, {.bytes = std::string(AsChars(At(text).As<Bytes>()))});
    } else if (!tag.empty()) {
      if (tag != "string" && (payload.starts_with('[') || payload.starts_with('{'))) Visit(payload);
    } else if (text[0] == '"') {
      if (const auto image = ImageInString(text)) Replace(text, *image);
    } else if (text[0] == '[') {
      for (Items items(text, ValueAccess::Whole(value_)); !items.done();) Visit(items.Next());
    } else if (text[0] == '{') {
      VisitObject(text);
    }
  }

  // MCP's blocks have their base64 in `data`, and its resources in `blob`.
  void VisitObject(std::string_view text) {
    for (Items items(text, ValueAccess::Whole(value_)); !items.done();) {
      const std::string_view key = items.Next();
      const std::string_view member = items.Next();
      const bool may_be_file = key == R"("data")" || key == R"("blob")";
      const auto file =
          may_be_file ? FileOfBlock(At(text), key == R"("blob")", At(member)) : std::nullopt;
      if (file) {
        Replace(member, *file);
      } else {
        Visit(member);
      }
    }
  }

  static std::optional<FoundFile> FileOfBlock(const Value& block, bool is_resource,
                                              const Value& data) {
    const Value kind = block["type"];
    const bool is_block = is_resource ? block["uri"].kind() == Value::Kind::kString
                                      : kind == "image" || kind == "audio" || kind == "file";
    if (!is_block) return std::nullopt;
    auto file = Result<FoundFile>::Of([&] {
      const std::string uri = TextIn(block, "uri");
      FoundFile found{.type = TextIn(block, "mimeType") + TextIn(block, "mediaType"),
                      .name = uri.substr(uri.rfind('/') + 1)};
      found.bytes = data.kind() == Value::Kind::kString
                        ? BytesOfBase64(data.As<std::string>()).value()
                        : std::string(AsChars(data.As<Bytes>()));
      return found;
    });
    if (!file.ok() || (!is_resource && file.value().type.empty())) return std::nullopt;
    // A word or a hash can pass for base64.
    if (data.kind() == Value::Kind::kString && data.text().size() < kLeastImageText &&
        TypeBySignature(file.value().bytes).empty())
      return std::nullopt;
    return std::move(file.value());
  }

  void Replace(std::string_view part, const FoundFile& file) {
    const auto before = static_cast<size_t>(part.data() - rest_.data());
    text_.append(rest_.substr(0, before)).append(NoteOn(file).text());
    rest_.remove_prefix(before + part.size());
  }

  // Empty if the file may be attached.
  std::string ObstacleTo(const FoundFile& file, const std::string& type) const {
    if (!takes_(type)) return "files of this type cannot be shown";
    if (std::ssize(attachments_) >= limits_.max_files)
      return "the limit is " + std::to_string(limits_.max_files) + " images and files";
    if (IsImageType(type) && file.bytes.size() > kMaxImageBytes)
      return "an image may have at most " + std::to_string(kMaxImageBytes) + " bytes";
    if (IsImageType(type) && LongestSide(file.bytes) > kMaxImageSide)
      return "an image may be at most " + std::to_string(kMaxImageSide) + " pixels wide and high";
    if (bytes_ + std::ssize(file.bytes) > limits_.max_bytes)
      return "the limit is " + std::to_string(limits_.max_bytes) + " bytes in all";
    return "";
  }

  Value NoteOn(const FoundFile& file) {
    const std::string type = MediaTypeOf(file);
    const std::string name = Excerpt(file.name, 200);
    std::string facts = (name.empty() ? "" : name + ", ") + type + ", " +
                        std::to_string(file.bytes.size()) + " bytes";
    const std::string obstacle = takes_ ? ObstacleTo(file, type) : "";
    if (takes_ && obstacle.empty()) {
      bytes_ += std::ssize(file.bytes);
      attachments_.push_back(
          {.type = IsImageType(type) ? ContentBlock::Type::kImage : ContentBlock::Type::kFile,
           .data = ToBase64(file.bytes, Base64::kPadded),
           .media_type = type,
           .name = name});
      return "[attachment " + std::to_string(attachments_.size()) + ": " + facts + "]";
    }
    if (IsTextType(type) && IsUtf8(file.bytes))
      return Value::Object({{"file", facts}, {"text", file.bytes}});
    return obstacle.empty() ? "[" + facts + "]"
                            : "[not shown, since " + obstacle + ": " + facts + "]";
  }

  const Value& value_;
  // The new text so far, and the old text after it.
  std::string text_;
  std::string_view rest_;
  const ContentLimits& limits_;
  const TakesType& takes_;
  std::vector<ContentBlock> attachments_;
  int64_t bytes_ = 0;
};

}  // namespace

bool IsTextType(std::string_view type) {
  return type.starts_with("text/") ||
         std::ranges::any_of(std::array{"json", "/xml", "+xml", "yaml", "/javascript", "/sql"},
                             [&](const char* ending) { return type.ends_with(ending); });
}

bool IsImageType(std::string_view type) {
  return type == "image/png" || type == "image/jpeg" || type == "image/gif" || type == "image/webp";
}

Detached Detach(const Value& value, const ContentLimits& limits, const TakesType& takes) {
  if (limits.max_files < 0 || limits.max_bytes < 0)
    throw Error(code::kInvalidOption, "max_files and max_bytes must not be negative");
  return Detacher(value, limits, takes).Run();
}

}  // namespace runsdk::internal
