#pragma once

#include <string>
#include <utility>

#include "base/text/utf8.h"
#include "runsdk/errors.h"

namespace runsdk::internal {

// It keeps its parts, since a backend knows only the end of the path that the script wrote.
class FileError : public ScriptError {
 public:
  FileError(const std::string& code, const std::string& path, std::string problem)
      : ScriptError(code, "\"" + Excerpt(path, 200) + "\" " + problem),
        problem_(std::move(problem)) {}

  FileError At(const std::string& path) const { return {code(), path, problem_}; }

 private:
  std::string problem_;
};

inline FileError Missing(const std::string& path) {
  return {code::kNotFound, path, "does not exist; files.list() shows what does"};
}

inline FileError Outside(const std::string& path) {
  return {code::kPathDenied, path, "is outside the folder; use a path relative to it"};
}

inline FileError Hidden(const std::string& path) {
  return {code::kPathDenied, path, "is private to the application"};
}

inline FileError IsFolder(const std::string& path) {
  return {code::kFileError, path, "is a folder; files.list(path) shows what is in it"};
}

inline FileError NotRegular(const std::string& path) {
  return {code::kFileError, path, "is not a regular file"};
}

}  // namespace runsdk::internal
