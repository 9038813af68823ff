#include <sys/stat.h>

#include <filesystem>

#include "base/os/files.h"
#include "support/harness.h"
#include "support/without.h"

namespace runsdk::test {
namespace {

// Names the file that was opened, or the error.
std::string WhatWasOpened(const internal::Descriptor& file) {
  if (!file) return internal::ErrnoText();
  return internal::PathOf(file).value_or("?") + " with flags " +
         std::to_string(fcntl(file.get(), F_GETFL) & O_PATH);
}

internal::Descriptor OpenByKernel(const internal::Descriptor& root, const std::string& path,
                                  int flags) {
  static constexpr uint64_t kBeneathWithoutMagicLinks = 0x0A;
  const std::array<uint64_t, 3> how = {static_cast<uint64_t>(flags), 0, kBeneathWithoutMagicLinks};
  internal::Descriptor file;
  // EAGAIN: something on this machine was renamed meanwhile.
  WaitUntil([&] {
    file =
        internal::Descriptor(syscall(kOpenat2, root.get(), path.c_str(), how.data(), sizeof how));
    return file || errno != EAGAIN;
  });
  return file;
}

TEST(OpenBeneath, AgreesWithTheKernelOnEveryShortPath) {
  const Scratch scratch;
  scratch.Write("secret", "");
  scratch.Write("root/file", "");
  scratch.Write("root/dir/file", "");
  scratch.Write("root/dir/dir/file", "");
  const std::map<std::string, std::string> links = {
      {"up", ".."},         {"deep", "dir/dir"},      {"loop", "loop"},
      {"slash", "file/"},   {"back", "../root/file"}, {"absolute", scratch / "root/file"},
      {"dangling", "none"}, {"chain", "deep/../file"}};
  std::vector<std::string> names = {".", "..", "", "file", "dir", "none", "secret"};
  for (const auto& [name, target] : links) {
    names.push_back(name);
    for (const std::string folder : {"root/", "root/dir/"})
      std::filesystem::create_symlink(target, scratch / (folder + name));
  }
  const internal::Descriptor root(open((scratch / "root").c_str(), O_PATH | O_CLOEXEC));
  if (!OpenByKernel(root, ".", O_PATH)) GTEST_SKIP() << "this kernel has no openat2";

  std::vector<std::string> paths = {std::string(300, 'x'), std::string(5000, '.')};
  for (const std::string& first : names) {
    if (!first.empty()) paths.push_back(first);
    for (const std::string& second : names) {
      paths.push_back(first + "/" + second);
      for (const std::string& third : names) paths.push_back(first + "/" + second + "/" + third);
    }
  }
  for (const std::string& path : paths) {
    for (const int flags :
         {O_PATH, O_PATH | O_NOFOLLOW, O_PATH | O_DIRECTORY, O_RDONLY | O_DIRECTORY}) {
      const std::string expected = WhatWasOpened(OpenByKernel(root, path, flags));
      ASSERT_EQ(WhatWasOpened(internal::OpenBeneath(root, path, flags)), expected)
          << path << " " << flags;
    }
  }
}

}  // namespace
}  // namespace runsdk::test
