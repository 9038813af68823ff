#include "capabilities/files/apply.h"

#include <algorithm>
#include <ranges>

#include "capabilities/files/overlay.h"
#include "capabilities/files/patch.h"
#include "capabilities/files/quota.h"
#include "capabilities/files/refusals.h"

namespace runsdk::internal {
namespace {

struct ShownChange {
  std::string path{};
  // "create", "change" or "remove".
  std::string action{};
  int64_t added = 0;
  int64_t removed = 0;
  bool binary = false;
};
RUNSDK_STRUCT(ShownChange, path, action, added, removed, binary)

// Makes the patch of text that is not UTF-8 readable, if the lines for that fit in `room`.
void AddText(FilePatch& patch, const StagedChange& change, int64_t& room) {
  if (!patch.binary || change.encoding.empty()) return;
  const std::optional<Hunks> text = TextOfBinaryPatch(
      change.before.value_or(""), change.after.value_or(""), Charset::Named(change.encoding));
  if (!text || std::ssize(text->text) > room) return;
  room -= std::ssize(text->text);
  patch.hunks = {
      .text = patch.hunks.text + text->text, .added = text->added, .removed = text->removed};
}

Value ArgumentsToShow(const CallInfo& call, const StagedChanges& changes) {
  int64_t room = call.limits().value_bytes / 8;
  std::vector<ShownChange> shown;
  std::string diff;
  for (const auto& [path, change] : changes) {
    FilePatch patch = change.folder ? FilePatch() : PatchOf(path, change.before, change.after);
    AddText(patch, change, room);
    diff += patch.hunks.text;
    const char* action = change.before ? "change" : "create";
    shown.push_back({.path = change.folder ? path + "/" : path,
                     .action = change.after ? action : "remove",
                     .added = patch.hunks.added,
                     .removed = patch.hunks.removed,
                     .binary = patch.binary});
  }
  return Value::Array({Value::Object({{"changes", shown}, {"diff", diff}})});
}

std::vector<ShownChange> ShownIn(const Value& args) {
  return args[0]["changes"].As<std::vector<ShownChange>>();
}

std::string SummaryOf(const std::vector<ShownChange>& changes) {
  static constexpr size_t kMaxNamed = 3;
  std::string text;
  for (const ShownChange& change : changes | std::views::take(kMaxNamed))
    text += (text.empty() ? "" : ", ") + change.action + " " +
            std::string(Value(Excerpt(change.path, 80)).text());
  return "Files: " + text +
         (changes.size() > kMaxNamed
              ? " and " + std::to_string(changes.size() - kMaxNamed) + " more"
              : "");
}

class Application {
 public:
  Application(const Tree& tree, Call& call) : tree_(tree), call_(call) {}

  // What an earlier try has done already is no conflict, and is not done again.
  void Plan(const StagedChanges& changes) {
    std::map<const Tree::Mounted*, Volume> growths;
    for (const auto& [path, change] : changes) {
      const Tree::Place place = tree_.ToWrite(call_, path);
      if (change.folder) {
        folders_.push_back(place);
        continue;
      }
      if (!IsDue(path, place, change, changes)) continue;
      (change.after ? writes_ : removals_)
          .push_back({.path = path, .place = place, .change = &change});
      Volume& growth = growths[&place.mount];
      growth.bytes +=
          std::ssize(change.after.value_or("")) - std::ssize(change.before.value_or(""));
      growth.files += (change.after ? 1 : 0) - (change.before ? 1 : 0);
    }
    for (const auto& [mount, growth] : growths) CheckQuota(call_, *mount, growth);
  }

  void CarryOut() {
    // A folder may take the place of a file.
    for (const std::vector<Step>* steps : {&removals_, &writes_}) {
      for (const Step& step : *steps) Take(step);
    }
    for (const Tree::Place& place : folders_ | std::views::reverse) RemoveIfEmpty(place);
  }

 private:
  struct Step {
    std::string path;
    Tree::Place place;
    const StagedChange* change;
  };

  bool IsDue(const std::string& path, const Tree::Place& place, const StagedChange& change,
             const StagedChanges& all) {
    FileBackend& target = *place.mount.target;
    bool is_in_place = true;
    std::string way;
    for (const std::string& step : SplitPath(place.inner)) {
      way = JoinPath(way, step);
      const bool is_staged = all.contains(JoinPath(place.mount.options.name, way));
      const std::optional<FileInfo> info = target.IsLink(call_, way)
                                               ? FileInfo{.type = FileInfo::Type::kOther}
                                               : target.Stat(call_, way);
      const bool may_be_folder = way != place.inner || !change.after;
      is_in_place &= !info || (info->type == FileInfo::Type::kFile
                                   ? is_staged
                                   : info->type == FileInfo::Type::kFolder && may_be_folder);
      if (!is_in_place) break;
      if (!info && way != place.inner)
        new_folders_.try_emplace(JoinPath(place.mount.options.name, way), place.mount, way);
    }
    const std::optional<std::string> now =
        is_in_place ? ContentOf(target, call_, place.inner) : std::nullopt;
    if (!is_in_place || (now != change.before && !(call_.retried() && now == change.after)))
      throw FileError(code::kFileChanged, path,
                      "has changed since the script staged its change, so none was applied");
    return now != change.after;
  }

  void Put(const Tree::Place& place, const std::optional<std::string>& content) {
    FileBackend& target = *place.mount.target;
    content ? target.Write(call_, place.inner, *content) : target.Remove(call_, place.inner);
  }

  void RemoveIfEmpty(const Tree::Place& place) {
    Result<bool>::Of([&] {
      if (place.mount.target->Stat(call_, place.inner).value().type == FileInfo::Type::kFolder)
        Put(place, std::nullopt);
      return true;
    });
  }

  void Take(const Step& step) {
    try {
      const std::optional<FileInfo> was = step.place.mount.target->Stat(call_, step.place.inner);
      Put(step.place, step.change->after);
      done_.emplace_back(&step, was.value_or(FileInfo()));
    } catch (const OutcomeUnknown&) {
      throw;
    } catch (const std::exception& error) {
      Undo();
      const auto* known = dynamic_cast<const ScriptError*>(&error);
      if (known == nullptr) throw;
      throw ScriptError(known->code(), "no change was applied, since that of " +
                                           Excerpt(step.path, 200) + " failed: " + known->what());
    }
  }

  void Undo() {
    try {
      for (const auto& [step, was] : done_ | std::views::reverse) {
        const auto& [mount, inner] = step->place;
        const std::optional<std::string>& before = step->change->before;
        before ? mount.target->Restore(call_, inner, *before, was)
               : mount.target->Remove(call_, inner);
      }
      for (const auto& [path, place] : new_folders_ | std::views::reverse) RemoveIfEmpty(place);
    } catch (const std::exception&) {
      throw OutcomeUnknown("some changes were applied, and could not be undone");
    }
  }

  const Tree& tree_;
  Call& call_;
  std::vector<Step> removals_;
  std::vector<Step> writes_;
  std::vector<Tree::Place> folders_;
  std::map<std::string, Tree::Place> new_folders_;
  std::vector<std::pair<const Step*, FileInfo>> done_;
};

}  // namespace

HostFunction ApplyFunction(const std::shared_ptr<const Tree>& tree, const Rule& approval) {
  const auto judge = [approval](const CallInfo& call, const Value& args,
                                const Callback<Verdict>& done) {
    approval.judge()(call, args, [args, done](Result<Verdict> verdict) {
      if (verdict.ok() && verdict.value().kind == Verdict::Kind::kAsk) {
        Verdict& asks = verdict.value();
        if (asks.summary.empty()) asks.summary = SummaryOf(ShownIn(args));
        if (asks.reason.empty()) asks.reason = "the script has staged changes to files";
      }
      done(std::move(verdict));
    });
  };
  return {
      .options = {.idempotent = true,
                  .repeatable = true,
                  .approval = approval.judge() ? Rule::Async(judge) : Rule(),
                  // So that of two runs that change one file, the second finds it changed.
                  .group = "files.apply"},
      .check = [](const CallInfo& call, const Value& args,
                  const Callback<Value>& done) { done(ArgumentsToShow(call, ChangesIn(args[0]))); },
      .run =
          [tree](Call& call, const Value& args, const Callback<Value>& done) {
            const StagedChanges changes = ChangesIn(call.Notes(kStagedNotes));
            if (ArgumentsToShow(call, changes) != args)
              throw ScriptError(code::kInvalidArguments, "staged changes cannot be edited");
            Application application(*tree, call);
            application.Plan(changes);
            application.CarryOut();
            done(Value());
          },
      .effect_of =
          [](const Value& args) {
            return std::ranges::count(ShownIn(args), "remove", &ShownChange::action) > 0
                       ? Effect::kDestructive
                       : Effect::kWrite;
          },
      .concludes = kStagedNotes};
}

}  // namespace runsdk::internal
