#include "store/journals.h"

#include <map>
#include <utility>

namespace runsdk::internal {
namespace {

std::string PieceContext(const std::string& run_id, int64_t number) {
  return ContextOf(Sealed::kJournal, run_id + " " + std::to_string(number));
}

std::string OpenPiece(const Vault& vault, const std::string& run_id, int64_t number,
                      const std::string& sealed) {
  auto text = vault.keys().Open(PieceContext(run_id, number), sealed, "the run");
  if (!text) throw Damaged("journal of " + run_id);
  return std::move(*text);
}

}  // namespace

void AppendPiece(Vault& vault, Transaction& transaction, RunRow& run, const Packed& packed,
                 int64_t bytes) {
  HoldContents(transaction, packed, run.id, run.pieces);
  transaction.Add(
      PieceRow{.run_id = run.id,
               .number = run.pieces,
               .sealed = vault.keys().Seal(PieceContext(run.id, run.pieces), packed.text)});
  ++run.pieces;
  run.journal_bytes += bytes;
  run.tip = RandomStamp();
}

sql::Query RunIf(const std::string& run_id, const Access& access) {
  return sql::ById(run_id).AndEqual("scope", access.scope);
}

void JournalReader::Ask(sql::Database& database, const std::string& run_id, int64_t first_piece,
                        const sql::Query& run) {
  first_piece_ = first_piece;
  const auto from = [&](const char* condition) {
    return sql::Query{.text = condition, .parameters = {run_id, first_piece}}.Add(
        " AND EXISTS (SELECT 1 FROM runs " + run.text + ")", run.parameters);
  };
  sql::Ask(database, from("WHERE run_id = ? AND number >= ?").Add(" ORDER BY number"), pieces_);
  contents_.Ask(database, from("WHERE holder = ? AND piece >= ?"));
}

std::string JournalReader::Text(const Vault& vault, const RunRow& run) {
  const Unpacker contents = std::exchange(contents_, {});
  std::string text;
  int64_t number = first_piece_;
  for (const PieceRow& piece : std::exchange(pieces_, {}))
    contents.Unpack(vault, OpenPiece(vault, run.id, number++, piece.sealed), text);
  if (number != run.pieces) throw Damaged("journal of " + run.id);
  return text;
}

Journal JournalReader::Parse(const Vault& vault, const RunRow& run,
                             std::optional<int64_t> events_after) {
  std::string text = Text(vault, run);
  if (std::ssize(text) != run.journal_bytes) throw Damaged("journal of " + run.id);
  Journal journal = Journal::Parse(std::move(text), events_after);
  if (journal.ledger().header().scope != run.scope) throw Damaged("scope of " + run.id);
  return journal;
}

std::vector<Result<Header>> ReadHeaders(Vault& vault, const std::vector<RunRow>& runs) {
  sql::Texts ids;
  for (const RunRow& run : runs) ids.push_back(run.id);
  std::map<std::string, std::string> firsts;
  Unpacker contents;
  vault.store().Read([&](sql::Database& database) {
    sql::AskEach<PieceRow>(database,
                           {.text = "WHERE run_id {IN} AND number = 0", .parameters = {ids}},
                           [&](PieceRow piece) { firsts[piece.run_id] = std::move(piece.sealed); });
    contents.Ask(database, {.text = "WHERE holder {IN} AND piece = 0", .parameters = {ids}});
  });
  std::vector<Result<Header>> headers;
  headers.reserve(ids.size());
  for (const std::string& id : ids) {
    headers.push_back(Result<Header>::Of([&] {
      const std::string piece = OpenPiece(vault, id, 0, firsts[id]);
      std::string line;
      contents.Unpack(vault, std::string_view(piece).substr(0, piece.find('\n') + 1), line);
      Header header = Journal::Parse(std::move(line)).ledger().header();
      // A fork starts with the header of the run that it came from.
      header.run_id = id;
      return header;
    }));
  }
  return headers;
}

std::string StateOfJournal(const RunRow& run) {
  return run.id + " " + std::to_string(run.tip) + " " + std::to_string(run.journal_bytes);
}

}  // namespace runsdk::internal
