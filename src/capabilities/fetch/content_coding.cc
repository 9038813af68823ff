#include "capabilities/fetch/content_coding.h"

#include <zlib.h>

#include <array>
#include <memory>
#include <optional>
#include <ranges>

#include "base/net/url.h"
#include "base/text/strings.h"

namespace runsdk::internal {
namespace {

// With this added to its window, zlib takes its own header or that of gzip.
constexpr int kEitherHeader = 32;

// Returns nothing if the data is damaged. It stops soon after `max_bytes`.
std::optional<std::string> Inflated(std::string& data, int window_bits, size_t max_bytes) {
  z_stream stream{};
  if (data.size() > UINT32_MAX || inflateInit2(&stream, window_bits) != Z_OK) return std::nullopt;
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(data.data());
  stream.avail_in = static_cast<uInt>(data.size());
  std::string out;
  std::array<char, 16384> piece{};
  while (out.size() <= max_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) return std::nullopt;
    out.append(piece.data(), piece.size() - stream.avail_out);
    if (status == Z_OK) continue;
    // A gzip file may have several members.
    if (!std::string_view(data).substr(data.size() - stream.avail_in).starts_with("\x1F\x8B"))
      break;
    inflateReset(&stream);
  }
  return out;
}

}  // namespace

bool DecodeContent(HttpResponse& response, size_t max_bytes) {
  static constexpr size_t kMaxCodings = 5;
  if (response.body.empty() || !response.error.empty()) return true;
  const std::string header = LowerCase(response.header("content-encoding"));
  std::vector<std::string_view> codings;
  for (const std::string_view spelt : Split(header, ',')) {
    const std::string_view coding = Trim(spelt);
    if (coding.empty() || coding == "identity" || coding == "none") continue;
    if (coding != "gzip" && coding != "x-gzip" && coding != "deflate") return false;
    codings.push_back(coding);
  }
  if (codings.size() > kMaxCodings) return false;
  for (const std::string_view coding : codings | std::views::reverse) {
    auto plain = Inflated(response.body, MAX_WBITS + kEitherHeader, max_bytes);
    // Some servers leave out the header that `deflate` should have.
    if (!plain && coding == "deflate") plain = Inflated(response.body, -MAX_WBITS, max_bytes);
    if (!plain || plain->size() > max_bytes) {
      response.error = plain ? "the response is too large" : "its compressed body is damaged";
      if (plain) response.fault = HttpResponse::Fault::kTooLarge;
      break;
    }
    response.body = std::move(*plain);
  }
  return true;
}

}  // namespace runsdk::internal
