#include "cli/app_folder.h"

#include <fstream>

#include "server/auth/hashes.h"

namespace runsdk::cli {
namespace {

using server::AppFiles;

void SaveFile(const std::filesystem::path& file, const std::string& bytes) {
  std::filesystem::create_directories(file.parent_path());
  if (!(std::ofstream(file, std::ios::binary) << bytes << std::flush))
    throw Error(code::kInvalidOption, "cannot write " + file.string());
}

}  // namespace

AppFiles AppFolder::Read() const {
  static constexpr uintmax_t kMaxBytes = uintmax_t{4} << 20;
  AppFiles files;
  uintmax_t total = 0;
  std::error_code error;
  std::filesystem::recursive_directory_iterator walk(path_, error);
  if (error)
    throw Error(code::kInvalidOption,
                "cannot read the folder " + path_.string() + ": " + error.message());
  for (; walk != std::default_sentinel; ++walk) {
    const std::string name = walk->path().filename();
    if (name.starts_with('.') || name == "node_modules") {
      walk.disable_recursion_pending();
      continue;
    }
    const auto refuse = [&](const char* problem) {
      throw Error(code::kInvalidOption, walk->path().string() + problem);
    };
    if (walk->is_symlink() || (!walk->is_directory() && !walk->is_regular_file()))
      refuse(" is a link or a special file");
    if (walk->is_directory()) continue;
    total += walk->file_size();
    if (total > kMaxBytes || files.size() == 500) refuse(" takes the app past 2 MiB or 500 files");
    std::string bytes(walk->file_size(), '\0');
    if (!std::ifstream(walk->path(), std::ios::binary).read(bytes.data(), std::ssize(bytes)))
      refuse(" cannot be read");
    files[walk->path().lexically_relative(path_)] =
        ValueWriter().Binary(std::as_bytes(std::span(bytes))).Finish();
  }
  return files;
}

void AppFolder::Write(const AppFiles& files) const {
  for (const auto& [name, content] : std::filesystem::exists(path_) ? Read() : AppFiles()) {
    if (!files.contains(name)) std::filesystem::remove(path_ / name);
  }
  for (const auto& [name, content] : files) SaveFile(path_ / name, server::BytesOf(content));
}

bool AppFolder::Knows(const AppFiles& version) const {
  const std::string wanted = FingerprintOf(version);
  std::ifstream notes(notes_path());
  for (std::string one; notes >> one;) {
    if (one == wanted) return true;
  }
  return false;
}

std::optional<server::User> AppFolder::owner() const {
  std::ifstream notes(notes_path());
  for (std::string line; std::getline(notes, line);) {
    if (line.find('{') == std::string::npos) continue;
    try {
      return ParsePlainJson(line.substr(line.find('{'))).As<server::User>();
    } catch (const Error& error) {
      throw Error(code::kInvalidOption, notes_path().string() + " is damaged (" + error.what() +
                                            "); remove it, and give --principal and --scope");
    }
  }
  return std::nullopt;
}

void AppFolder::AlsoNote(const AppFiles& version) const {
  if (!Knows(version) &&
      !(std::ofstream(notes_path(), std::ios::app) << FingerprintOf(version) << '\n'
                                                   << std::flush))
    throw Error(code::kInvalidOption, "cannot write " + notes_path().string());
}

void AppFolder::Note(const server::User& owner, const std::vector<AppFiles>& versions) const {
  std::string notes = std::string(Value(owner).text()) + "\n";
  for (const AppFiles& version : versions) notes += FingerprintOf(version) + "\n";
  SaveFile(notes_path(), notes);
}

std::string FingerprintOf(AppFiles files) {
  for (auto& [name, content] : files) {
    const std::string bytes = server::BytesOf(content);
    content = server::HashOf(DecodeText(bytes).value_or(bytes));
  }
  return server::HashOf(Value(files).text());
}

}  // namespace runsdk::cli
