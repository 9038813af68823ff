#pragma once

// What a function must know of its operation, in a form that is the same for every dialect.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/reflect.h"

namespace runsdk::internal::openapi {

// How a list or an object is written in a URL, a header or a form.
struct Style {
  // kPlain is the style `simple` in a path or a header, and `form` elsewhere.
  enum class Kind : uint8_t { kPlain, kLabel, kMatrix, kDeepObject, kJson };

  Kind kind = Kind::kPlain;
  bool explode = true;
  // What parts the items if they are not exploded.
  std::string delimiter = ",";
};
RUNSDK_ENUM(Style::Kind, "plain", "label", "matrix", "deepObject", "json")
RUNSDK_STRUCT(Style, kind, explode, delimiter)

struct Parameter {
  enum class Place : uint8_t { kPath, kQuery, kHeader, kCookie };

  // Its name in the function's argument, and its name in the request.
  std::string key{};
  std::string name{};
  Place place = Place::kQuery;
  bool required = false;
  Style style{};
};
RUNSDK_ENUM(Parameter::Place, "path", "query", "header", "cookie")
RUNSDK_STRUCT(Parameter, key, name, place, required, style)

// What the description says of one field of a form.
struct Field {
  std::optional<Style> style{};
  std::string media_type{};
  bool is_file = false;
};
RUNSDK_STRUCT(Field, style, media_type, is_file)

struct Body {
  enum class Kind : uint8_t { kNone, kJson, kForm, kMultipart, kRaw };

  Kind kind = Kind::kNone;
  // The first is the default. Only a raw body has several, or patterns such as "image/*".
  std::vector<std::string> media_types{};
  std::map<std::string, Field> fields{};
};
RUNSDK_ENUM(Body::Kind, "none", "json", "form", "multipart", "raw")
RUNSDK_STRUCT(Body, kind, media_types, fields)

struct Operation {
  // What the description says that a success gives.
  enum class Gives : uint8_t { kUnknown, kJson, kText, kFile };

  std::string method{};
  // The URL that `path` is appended to, with no slash at its end.
  std::string server{};
  // With its parameters in braces.
  std::string path{};
  // A query that the description has in the path.
  std::string query{};
  std::vector<Parameter> parameters{};
  Body body{};
  std::map<std::string, std::string> headers{};
  // The names in the query that are not for a script to set, in lower case.
  std::set<std::string> reserved{};
  Gives gives = Gives::kUnknown;
  // The result is declared as a list or an object, which no plain text can stand for.
  bool gives_structure = false;
  // The statuses of the redirects that the description lists as answers.
  std::set<int> redirects{};
};
RUNSDK_ENUM(Operation::Gives, "unknown", "json", "text", "file")
// These fields decide what a call sends, and so are part of its function's version.
RUNSDK_STRUCT(Operation, method, server, path, query, parameters, body, headers)

// A media type in lower case, without its parameters.
std::string BareMediaType(std::string_view type);
bool IsJsonMediaType(std::string_view type);
bool IsTextMediaType(std::string_view type);

}  // namespace runsdk::internal::openapi
