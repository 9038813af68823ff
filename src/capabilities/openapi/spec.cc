#include "capabilities/openapi/spec.h"

#include <fcntl.h>

#include "base/os/descriptor.h"
#include "base/text/utf8.h"
#include "base/value/document.h"
#include "base/value/parts.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::openapi {
namespace {

constexpr size_t kMaxSpecBytes = size_t{64} << 20;

Value ParseSpec(std::string_view bytes, const std::string& name) {
  using namespace std::string_view_literals;
  if (bytes.size() > kMaxSpecBytes) throw Error(code::kInvalidOption, name + " is over 64 MiB");
  // Past a byte order mark, and the zeros of UTF-16. JSON may start with a comment.
  const size_t first = bytes.find_first_not_of("\xEF\xBB\xBF\xFE\xFF\0 \t\r\n"sv);
  const bool is_json =
      first != std::string_view::npos && (bytes[first] == '{' || bytes[first] == '/');
  return (is_json ? ParseLooseJson : ParseYaml)(bytes, name, code::kInvalidOption).data;
}

Value ReadSpec(const std::string& spec) {
  if (IsSpecText(spec)) return ParseSpec(spec, "the spec");
  const std::string name = Excerpt(spec, 4096);
  if (spec.empty()) throw Error(code::kInvalidOption, "it needs a `spec`");
  if (spec.starts_with("http://") || spec.starts_with("https://"))
    throw Error(code::kInvalidOption, "`spec` is a URL; download " + name + " and give the file");
  const Descriptor file(open(spec.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  if (!file || !ReadAll(file.get(), kMaxSpecBytes, bytes))
    throw Error(code::kInvalidOption, "cannot read " + name + ": " + ErrnoText());
  return ParseSpec(bytes, name);
}

// In YAML, 2.0 without quotes is a number.
std::string VersionIn(const Value& version) {
  if (version.kind() == Value::Kind::kString) return version.As<std::string>();
  return version.kind() == Value::Kind::kNumber ? std::string(version.text()) : "";
}

}  // namespace

bool IsSpecText(std::string_view spec) {
  return spec.starts_with('{') || spec.find_first_of("\r\n") != std::string_view::npos;
}

Spec::Spec(const std::string& spec)
    : root_(ReadSpec(spec)), members_(MembersByKey(root_)), refs_(root_) {
  is_swagger_ = VersionIn((*this)["swagger"]).starts_with('2');
  if (!is_swagger_ && !VersionIn((*this)["openapi"]).starts_with('3'))
    throw Error(code::kInvalidOption,
                R"(the spec has neither `swagger: "2.0"` nor `openapi: "3.x"` at its top)");
}

Value Spec::operator[](std::string_view key) const {
  const auto found = members_.find(key);
  return found == members_.end() ? Value() : found->second;
}

Value Spec::Target(const std::string& reference) {
  if (const std::optional<Value> target = refs_.Resolve(reference)) return *target;
  throw Unsupported("its $ref " + Excerpt(reference, 200) +
                    (reference.starts_with('#') ? " leads nowhere" : " is outside the spec"));
}

Value Spec::Followed(Value part) {
  static constexpr int kMaxHops = 32;
  for (int hops = 0; hops < kMaxHops; ++hops) {
    const std::string reference = TextIn(part, "$ref");
    if (reference.empty()) return part;
    part = Target(reference);
  }
  throw Unsupported("one of its $refs leads back to itself");
}

}  // namespace runsdk::internal::openapi
