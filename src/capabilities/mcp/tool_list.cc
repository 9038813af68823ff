#include "capabilities/mcp/tool_list.h"

#include <set>
#include <string>
#include <utility>

namespace runsdk::internal::mcp {

// An empty cursor is a cursor like any other, but some servers mean it as the end. Such a server
// then refuses the cursor, or answers with tools that it has listed already.
std::vector<Value> ListTools(Session& session, Clock::time_point deadline,
                             const std::stop_token& stop) {
  static constexpr size_t kMaxTools = 10'000;
  std::vector<Value> tools;
  std::set<std::string> names;
  std::set<std::string> used_cursors;
  size_t bytes = 0;
  Value cursor;
  for (size_t pages = 0;; ++pages) {
    const Value response =
        session.Begin({.method = "tools/list", .params = Value::Object({{"cursor", cursor}})})
            ->Response(deadline, stop);
    if (response["result"].is_undefined()) {
      const bool refuses_cursor =
          NumberIn(response["error"], "code") == kInvalidParams || HasHandshake(session.revision());
      if (!session.has_tools() || (cursor == "" && refuses_cursor)) return tools;
    }
    const Value page = ResultOf(response);
    const std::vector<Value> listed = ListIn(page, "tools");
    const size_t known = tools.size();
    for (const Value& tool : listed) {
      if (names.insert(TextIn(tool, "name")).second) tools.push_back(tool);
    }
    const bool has_news = tools.size() > known;
    if (cursor == "" && !has_news && !listed.empty()) return tools;
    bytes += page.text().size();
    if (pages > kMaxTools || tools.size() > kMaxTools ||
        std::cmp_greater(bytes, kDefaultLimits.value_bytes))
      throw Trouble(Trouble::Kind::kUnavailable,
                    "it lists more than 10,000 tools or pages, or 16 MiB");
    cursor = page["nextCursor"];
    if (cursor.kind() != Value::Kind::kString) return tools;
    const bool is_new_cursor = used_cursors.insert(cursor.As<std::string>()).second;
    if (!is_new_cursor && !has_news) return tools;
  }
}

}  // namespace runsdk::internal::mcp
