#pragma once

#include <string>
#include <string_view>

namespace runsdk::test {

// A new folder that is removed with all that is in it.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

  // Makes the folders on the way. Gives the file's path.
  std::string Write(std::string_view name, std::string_view bytes) const;

 private:
  std::string path_;
};

// Empty if it cannot be read.
std::string ReadFile(const std::string& path);

}  // namespace runsdk::test
