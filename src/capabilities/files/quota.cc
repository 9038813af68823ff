#include "capabilities/files/quota.h"

namespace runsdk::internal {
namespace {

Volume VolumeOfFile(FileBackend& backend, Call& call, const std::string& path) {
  const std::optional<FileInfo> info =
      backend.IsLink(call, path) ? std::nullopt : backend.Stat(call, path);
  return info && info->type == FileInfo::Type::kFile ? Volume{.bytes = info->size, .files = 1}
                                                     : Volume();
}

Volume Measure(Call& call, const Tree::Mounted& mount) {
  FileBackend& backend = *mount.target;
  Volume volume;
  for (std::vector<std::string> folders(1); !folders.empty() && !call.cancelled();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    for (const std::string& name : backend.List(call, folder)) {
      const std::string path = JoinPath(folder, name.substr(0, name.find('/')));
      if (path == folder || mount.patterns.Hide(path)) continue;
      if (name.ends_with('/') && !backend.IsLink(call, path)) folders.push_back(path);
      const Volume one = name.ends_with('/') ? Volume() : VolumeOfFile(backend, call, path);
      volume = {.bytes = volume.bytes + one.bytes, .files = volume.files + one.files};
    }
  }
  if (call.cancelled()) throw ScriptError(code::kCancelled, "the call was cancelled");
  return volume;
}

// One that is over its quota can still shrink.
Volume Grown(const Mount& mount, const Volume& before, const Volume& growth) {
  const auto check = [&](int64_t had, int64_t more, const std::optional<int64_t>& limit,
                         const char* unit) {
    if (limit && more > 0 && had + more > *limit) {
      throw ScriptError(code::kQuotaExceeded, "\"" + JoinPath(".", mount.name) + "\" may hold " +
                                                  std::to_string(*limit) + unit +
                                                  ", and would have " + std::to_string(had + more));
    }
    return had + more;
  };
  return {.bytes = check(before.bytes, growth.bytes, mount.max_bytes, " bytes"),
          .files = check(before.files, growth.files, mount.max_files, " files")};
}

}  // namespace

void ChargeQuota(Call& call, const Tree::Place& place, const std::optional<std::string>& content) {
  const Mount& mount = place.mount.options;
  if (!mount.max_bytes && !mount.max_files) return;
  const std::string key = "files used/" + mount.name;
  const Value counted = call.Noted(key);
  const Volume old = VolumeOfFile(*place.mount.writer, call, place.inner);
  const Volume growth{.bytes = (content ? std::ssize(*content) : 0) - old.bytes,
                      .files = (content ? 1 : 0) - old.files};
  call.Note(key,
            Grown(mount, counted.is_undefined() ? Measure(call, place.mount) : counted.As<Volume>(),
                  growth));
}

void CheckQuota(Call& call, const Tree::Mounted& mount, const Volume& growth) {
  if (mount.options.max_bytes || mount.options.max_files)
    Grown(mount.options, Measure(call, mount), growth);
}

}  // namespace runsdk::internal
