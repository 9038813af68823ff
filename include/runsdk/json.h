#pragma once

// Lets nlohmann::json be a host function's parameter or result, or a script's input. runsdk.h does
// not include this header, because it is slow to compile.

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "runsdk/convert.h"
#include "runsdk/value.h"

namespace runsdk {

// Converts JSON data, with bytes as a binary value. As in JSON.stringify, an undefined member is
// left out and an undefined element becomes null. Other kinds that JSON lacks, such as a Date or a
// Map, throw ValueMismatch.
template <>
struct Converter<nlohmann::json> {
  using Json = nlohmann::json;

  static Json Read(const Value& value) {
    switch (value.kind()) {
      case Value::Kind::kUndefined:
      case Value::Kind::kNull:
        return nullptr;
      case Value::Kind::kBoolean:
        return value.As<bool>();
      case Value::Kind::kNumber:
        return ReadNumber(value.As<double>());
      case Value::Kind::kBigInt:
        return value.text().find('-') == std::string_view::npos ? Json(value.As<uint64_t>())
                                                                : Json(value.As<int64_t>());
      case Value::Kind::kString:
        return value.As<std::string>();
      case Value::Kind::kBytes:
      case Value::Kind::kBlob:
        return ReadBytes(value.As<Bytes>());
      case Value::Kind::kArray:
        return value.As<Json::array_t>();
      case Value::Kind::kObject:
        return ReadObject(value);
      default:
        throw ValueMismatch::Expected("JSON data", value);
    }
  }

  static void Write(ValueWriter& out, const Json& json) {
    if (json.is_boolean()) {
      out.Boolean(json.get<bool>());
    } else if (json.is_number_unsigned()) {
      out.Unsigned(json.get<uint64_t>());
    } else if (json.is_number_integer()) {
      out.Integer(json.get<int64_t>());
    } else if (json.is_number()) {
      out.Number(json.get<double>());
    } else if (json.is_string()) {
      out.String(json.get_ref<const std::string&>());
    } else if (json.is_binary()) {
      out.Binary(std::as_bytes(std::span(json.get_binary())));
    } else if (json.is_array()) {
      out.Write(json.get_ref<const Json::array_t&>());
    } else if (json.is_object()) {
      out.Write(json.get_ref<const Json::object_t&>());
    } else {
      out.Null();
    }
  }

  static Value Schema() { return Value::Object(); }

 private:
  static Json ReadNumber(double number) {
    const bool whole = std::abs(number) < 0x1p53 && number == std::trunc(number);
    return whole ? Json(static_cast<int64_t>(number)) : Json(number);
  }

  static Json ReadBytes(const Bytes& bytes) {
    const auto* first = reinterpret_cast<const uint8_t*>(bytes.data());
    return Json::binary(std::vector<uint8_t>(first, first + bytes.size()));
  }

  static Json ReadObject(const Value& value) {
    Json::object_t object;
    value.ForEachMember([&](std::string_view key, const Value& member) {
      if (!member.is_undefined()) object.emplace(key, detail::ReadAt<Json>(member, key));
    });
    return object;
  }
};

}  // namespace runsdk
