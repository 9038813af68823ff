#include "store/sql/postgres_link.h"

#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <ranges>
#include <utility>

#include "base/os/crypto.h"
#include "base/os/descriptor.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal::sql {
namespace {

// Longer than the server waits for a lock.
constexpr int kSilenceMs = 15'000;
constexpr int kSlowSilenceMs = 24 * 3600 * 1000;

// The server's numbers for a type, and for an array of that type.
struct Type {
  unsigned one;
  unsigned array;
};
constexpr Type kBytea{.one = 17, .array = 1001};
constexpr Type kBigint{.one = 20, .array = 1016};
constexpr Type kText{.one = 25, .array = 1009};

// Only numbers can be NULL.
Type TypeOf(const Parameter& parameter) {
  if (std::holds_alternative<Blob>(parameter)) return kBytea;
  return std::holds_alternative<std::string>(parameter) ? kText : kBigint;
}

std::string BigEndian(int64_t number, int bytes) {
  std::string out;
  for (int shift = 8 * (bytes - 1); shift >= 0; shift -= 8)
    out += static_cast<char>(number >> shift);
  return out;
}

void AppendValue(std::string& out, const Parameter& parameter) {
  if (const auto* number = std::get_if<int64_t>(&parameter)) {
    out += BigEndian(*number, 8);
  } else if (const auto* blob = std::get_if<Blob>(&parameter)) {
    out += blob->bytes;
  } else if (const auto* words = std::get_if<std::string>(&parameter)) {
    // The server rejects text with NUL or invalid UTF-8. No such text is ever stored, so any
    // stand-in that matches no row will do.
    const bool is_text = IsUtf8(*words) && words->find('\0') == std::string::npos;
    out += is_text ? *words : "\n" + ToHex(*words);
  }
}

// An array starts with its number of dimensions, flags that the server ignores, the type of its
// elements, its length and its first index. Each element starts with its length, or -1 for NULL.
template <class Elements>
std::string ArrayOf(Type type, const Elements& elements) {
  std::string out;
  for (const int64_t field : Numbers{1, 0, type.one, std::ranges::ssize(elements), 1})
    out += BigEndian(field, 4);
  for (const auto& element : elements) {
    const Parameter& parameter = element;
    out += BigEndian(-1, 4);
    if (std::holds_alternative<std::monostate>(parameter)) continue;
    const size_t start = out.size();
    AppendValue(out, parameter);
    out.replace(start - 4, 4, BigEndian(static_cast<int64_t>(out.size() - start), 4));
  }
  return out;
}

std::string OnOneLine(std::string_view message) {
  std::string line;
  for (const char c : message) {
    const bool is_space = c == '\n' || c == '\t' || c == ' ';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : c;
  }
  if (line.ends_with(' ')) line.pop_back();
  return Excerpt(line, 1000);
}

std::string InDialect(const std::string& sql) {
  const std::string expanded = Expand(
      sql, {{"{IN}", "= ANY(?)"},
            {"{FOR UPDATE}", "FOR UPDATE"},
            {"{SKIP LOCKED}", "FOR UPDATE SKIP LOCKED"},
            {"{REQUIRED}", "current_setting('runsdk.required', true) IS DISTINCT FROM 'false'"},
            {"{VERSION}", "(SELECT version FROM runsdk.store_version)"}});
  std::string numbered;
  int count = 0;
  for (const char c : expanded)
    numbered += c == '?' ? "$" + std::to_string(++count) : std::string(1, c);
  return numbered;
}

class PostgresRow final : public Row {
 public:
  PostgresRow(const PGresult* result, int number) : result_(result), number_(number) {}

  std::optional<int64_t> Integer(int column) const override {
    if (PQgetisnull(result_, number_, column) != 0) return std::nullopt;
    uint64_t bits = 0;
    for (const char byte : Bytes(column)) bits = (bits << 8) | static_cast<unsigned char>(byte);
    return static_cast<int64_t>(bits);
  }

  std::string Bytes(int column) const override {
    return {PQgetvalue(result_, number_, column),
            static_cast<size_t>(PQgetlength(result_, number_, column))};
  }

 private:
  const PGresult* result_;
  int number_;
};

}  // namespace

Statement::Statement(std::string text, const Parameters& parameters, RowReader reader)
    : sql(std::move(text)), read(std::move(reader)) {
  for (const Parameter& parameter : parameters) {
    std::optional<std::string>& value = values.emplace_back();
    if (const auto* texts = std::get_if<Texts>(&parameter)) {
      types.push_back(kText.array);
      value = ArrayOf(kText, *texts);
    } else if (const auto* numbers = std::get_if<Numbers>(&parameter)) {
      types.push_back(kBigint.array);
      value = ArrayOf(kBigint, *numbers);
    } else {
      types.push_back(TypeOf(parameter).one);
      if (!std::holds_alternative<std::monostate>(parameter))
        AppendValue(value.emplace(), parameter);
    }
  }
}

void Statement::AddColumn(std::span<const Parameters> rows, size_t column) {
  const Type type = TypeOf(rows.front()[column]);
  types.push_back(type.array);
  const auto cell = [column](const Parameters& row) -> const Parameter& { return row[column]; };
  values.emplace_back(ArrayOf(type, rows | std::views::transform(cell)));
}

void PostgresLink::Closer::operator()(pg_conn* connection) const { PQfinish(connection); }

void PostgresLink::Closer::operator()(pg_result* result) const { PQclear(result); }

PostgresLink::PostgresLink(const PostgresUrl& url) {
  // Initializes OpenSSL with our options first, so that libpq does not make it load a configuration
  // file.
  Sha256("");
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : url.settings) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  connection_.reset(PQconnectdbParams(keywords.data(), values.data(), 0));
  PGconn* connection = connection_.get();
  Require(PQstatus(connection) == CONNECTION_OK ? 1 : 0);
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  Require(PQsetnonblocking(connection, 1) + 1);
  Require(PQenterPipelineMode(connection));
  // Detects a pooler: it greets clients with a made-up process id, so that cancel requests go to
  // it.
  Exchange({{"SELECT CAST(pg_backend_pid() AS BIGINT)", {}, [&](const Row& row) {
               owns_session_ = row.Integer(0) == PQbackendPID(connection);
             }}});
}

void PostgresLink::Require(int succeeded) const {
  if (succeeded != 1) throw Disconnected(OnOneLine(PQerrorMessage(connection_.get())));
}

int PostgresLink::Send(const Statement& statement) {
  const auto count = static_cast<int>(statement.values.size());
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const auto& value : statement.values) {
    values.push_back(value ? value->data() : nullptr);
    lengths.push_back(value ? static_cast<int>(value->size()) : 0);
  }
  const std::vector<int> binary(values.size(), 1);
  if (!owns_session_) {
    Require(PQsendQueryParams(connection_.get(), InDialect(statement.sql).c_str(), count,
                              statement.types.data(), values.data(), lengths.data(), binary.data(),
                              1));
    return 1;
  }
  const auto [entry, is_new] = prepared_.try_emplace(statement.sql);
  if (is_new) {
    entry->second = "runsdk" + std::to_string(prepared_.size());
    Require(PQsendPrepare(connection_.get(), entry->second.c_str(),
                          InDialect(statement.sql).c_str(), count, statement.types.data()));
  }
  Require(PQsendQueryPrepared(connection_.get(), entry->second.c_str(), count, values.data(),
                              lengths.data(), binary.data(), 1));
  return is_new ? 2 : 1;
}

PostgresLink::Answer PostgresLink::Receive(int silence_ms) {
  PGconn* connection = connection_.get();
  while (PQisBusy(connection) != 0) {
    const int unsent = PQflush(connection);
    Require(unsent < 0 ? 0 : 1);
    // PQflush may have read input too.
    if (PQisBusy(connection) == 0) break;
    pollfd socket{.fd = PQsocket(connection),
                  .events = static_cast<int16_t>(unsent > 0 ? POLLIN | POLLOUT : POLLIN)};
    if (Uninterrupted([&] { return poll(&socket, 1, silence_ms); }) <= 0)
      throw Disconnected("the server did not answer in " + std::to_string(silence_ms) + " ms");
    Require(PQconsumeInput(connection));
  }
  Answer answer(PQgetResult(connection));
  if (!answer || PQresultStatus(answer.get()) != PGRES_FATAL_ERROR) return answer;
  const char* message = PQresultErrorField(answer.get(), PG_DIAG_MESSAGE_PRIMARY);
  const char* severity = PQresultErrorField(answer.get(), PG_DIAG_SEVERITY_NONLOCALIZED);
  // Anything worse than an error ends the session.
  if (message != nullptr && severity != nullptr && std::string_view(severity) == "ERROR")
    throw Failed(OnOneLine(message));
  throw Disconnected(OnOneLine(PQresultErrorMessage(answer.get())));
}

void PostgresLink::Exchange(const std::vector<Statement>& statements, bool slow) {
  const int silence_ms = slow ? kSlowSilenceMs : kSilenceMs;
  std::vector<int> owed;
  owed.reserve(statements.size());
  for (const Statement& statement : statements) owed.push_back(Send(statement));
  Require(PQpipelineSync(connection_.get()));
  // A null follows each answer, and the answer to the sync comes last.
  std::vector<Answer> answers(statements.size());
  for (size_t i = 0; i < statements.size(); ++i) {
    for (; owed[i] > 0; --owed[i]) {
      answers[i] = Receive(silence_ms);
      Require(answers[i] && !Receive(silence_ms) ? 1 : 0);
    }
  }
  Require(PQresultStatus(Receive(silence_ms).get()) == PGRES_PIPELINE_SYNC ? 1 : 0);
  for (size_t i = 0; i < statements.size(); ++i) {
    for (int row = 0; statements[i].read && row < PQntuples(answers[i].get()); ++row)
      statements[i].read(PostgresRow(answers[i].get(), row));
  }
}

bool PostgresLink::AwaitNotification(int stop) {
  for (;;) {
    bool notified = false;
    for (PGnotify* one = nullptr; (one = PQnotifies(connection_.get())) != nullptr; notified = true)
      PQfreemem(one);
    if (notified) return true;
    std::array<pollfd, 2> both{
        {{.fd = stop, .events = POLLIN}, {.fd = PQsocket(connection_.get()), .events = POLLIN}}};
    Uninterrupted([&] { return poll(both.data(), both.size(), -1); });
    if (both[0].revents != 0) return false;
    Require(PQconsumeInput(connection_.get()));
  }
}

}  // namespace runsdk::internal::sql
