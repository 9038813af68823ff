#include <csignal>

#include "support/harness.h"

namespace runsdk::test {
namespace {

class SqlDatabase : public testing::Test {
 protected:
  RuntimeOptions Options(const DatabaseOptions& options = {}) const {
    return {.functions = Database(options), .store = store, .keys = StoreKeys()};
  }
  Outcome Run(const std::string& source, const RunOptions& options = {}) {
    return runtime->Run(source, options).get();
  }
  Outcome Exec(const std::string& sql, const RunOptions& options = {}) {
    return Run("return (await db.exec(" + std::string(Value(sql).text()) + ")).rows", options);
  }
  static std::vector<pid_t> SqliteProcesses() {
    std::vector<pid_t> children = Zygotes();
    std::erase_if(children, [](pid_t pid) {
      return ReadFile("/proc/" + std::to_string(pid) + "/comm") != "runsdk-database\n";
    });
    return children;
  }
  // As in "WITH n(i) AS (...) ", for the numbers from 1 to `last`.
  static std::string Numbers(int64_t last) {
    return "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < " +
           std::to_string(last) + ") ";
  }

  Scratch scratch;
  std::string store = NewStore(scratch);
  std::optional<Runtime> runtime{Options()};
};

TEST_F(SqlDatabase, GivesRowsInEachShape) {
  EXPECT_TRUE(Completes(Run(R"(
    await db.exec(`PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; BEGIN;
      CREATE TABLE t (id INTEGER PRIMARY KEY, a UNIQUE); PRAGMA user_version = 2; COMMIT; -- done`);
    db.run('INSERT INTO t (a) VALUES (?)', 'x');
    return [
      await db.all('SELECT a FROM t'),
      await db.run('INSERT INTO t (a) VALUES (:a), (@b)', { a: 'y', '@b': 'z', unused: 1 }),
      await db.run(`INSERT OR IGNORE INTO t (a) VALUES ('x')`),
      await db.query('WITH one AS (SELECT 1) DELETE FROM t WHERE id IN one RETURNING a'),
      await db.get('UPDATE t SET a = a || ? RETURNING id', ['!']),
      await db.get('SELECT $2 AS two, $1 AS one', 1, 2),
      await db.get('SELECT 1 WHERE 0') === undefined,
      await db.get('PRAGMA user_version'),
      (await db.batch([
        ['INSERT INTO t VALUES (?, ?)', [7, 'w']],
        { sql: 'SELECT last_insert_rowid() AS id, changes() AS n' },
        'SELECT group_concat(a ORDER BY a) AS a FROM t',
      ])).map((one) => one.rows),
    ];)"),
                        R"([[{"a":"x"}],{"rows":[],"changes":2,"lastInsertRowid":3},)"
                        R"({"rows":[],"changes":0,"lastInsertRowid":null},[{"a":"x"}],{"id":2},)"
                        R"({"two":2,"one":1},true,{"user_version":2},)"
                        R"([[],[{"id":7,"n":1}],[{"a":"w,y!,z!"}]]])"));
}

TEST_F(SqlDatabase, KeepsEachKindOfValueOrRefusesIt) {
  EXPECT_TRUE(Completes(Run(R"(
    await db.exec('CREATE TABLE t (v)');
    const given = [null, true, 1.5, 2 ** 40, 2n ** 63n - 1n, 5n, '', 'é\0x', new Date(5),
                   new Uint8Array(), new Blob(['ab'])];
    await db.batch(given.map((v) => ['INSERT INTO t VALUES (?)', [v]]));
    return (await db.query('SELECT typeof(v) AS type, v FROM t')).map(
      ({ type, v }) => `${type} ${typeof v} ${v}`);)"),
                        R"(["null object null","integer number 1","real number 1.5",)"
                        R"("integer number 1099511627776","integer bigint 9223372036854775807",)"
                        R"("integer number 5","text string ","text string é\u0000x",)"
                        R"("text string 1970-01-01T00:00:00.005Z","blob object ",)"
                        R"("blob object 97,98"])"));
  for (const char* value : {"undefined", "NaN", "2n ** 63n", "{}", "[1]", "new Date(NaN)"}) {
    EXPECT_TRUE(Fails(Run(std::string("await db.query('SELECT ?', [") + value + "])"),
                      code::kInvalidArguments, "params[0]"));
  }
  for (const auto& [args, part] : std::vector<std::pair<std::string, std::string>>{
           {"'SELECT ?, ?', [1]", "takes 2 parameters, but the call gave 1"},
           {"'SELECT 1', [1]", "takes 0 parameters"},
           {"'SELECT :a', { b: 1 }", "no value for :a"},
           {"'SELECT :a', [1]", "as an object"},
           {"'SELECT ?; SELECT 2', [1]", "db.batch"}})
    EXPECT_TRUE(Fails(Run("await db.query(" + args + ")"), code::kSqlError, part));
}

TEST_F(SqlDatabase, RefusesWhatWouldOutliveACallOrBeSilentlyWrong) {
  ASSERT_TRUE(Exec("CREATE TABLE t (a); INSERT INTO t VALUES (1)").completed());
  for (const auto& [sql, part] : std::vector<std::pair<std::string, std::string>>{
           {"BEGIN", "db.batch"},
           {"COMMIT", "db.batch"},
           {"BEGIN; DELETE FROM t; ROLLBACK", "db.batch"},
           {"SAVEPOINT a", "savepoints"},
           {"ATTACH ':memory:' AS other", "ATTACH"},
           {"VACUUM INTO 'copy.db'", "VACUUM"},
           {"CREATE TEMP TABLE u (a)", "TEMP"},
           {"CREATE VIEW \"TEMP\".u AS SELECT 1", "TEMP"},
           {"CREATE TRIGGER temp.u AFTER INSERT ON t BEGIN SELECT 1; END", "TEMP"},
           {"PRAGMA foreign_keys = OFF", "only for its own call"},
           {"PRAGMA temp.user_version = 1234", "TEMP"},
           {"PRAGMA 'Temp'.application_id = 1", "TEMP"},
           {"ANALYZE temp", "TEMP"},
           {"PRAGMA writable_schema = ON", "PRAGMA"},
           {"PRAGMA hard_heap_limit = 1", "PRAGMA"},
           {"PRAGMA user_version(3)", "judged as a read"},
           {"UPDATE sqlite_schema SET sql = ''", "may not be modified"},
           {"SELECT load_extension('a')", "not available"},
           {"SELECT * FROM sqlite_stmt", "no such table"},
           {"SELECT last_insert_rowid()", "lastInsertRowid"},
           {"SELECT changes()", "db.run"},
           {"SELECT \"b\" FROM t", "no such column"},
           {"SELECT * FROM t, t AS u", "two columns named \"a\""},
           {"SELECT CAST(x'ff' AS TEXT)", "not UTF-8"},
           {"SELECT 1; SELECT 2", "two statements"}})
    EXPECT_TRUE(Fails(Exec(sql), code::kSqlError, part)) << sql;
  EXPECT_TRUE(Completes(Exec("SELECT a FROM t"), R"([{"a":1}])"));
}

TEST_F(SqlDatabase, HasSqlitesFeaturesInsideItsSandbox) {
  EXPECT_TRUE(Completes(Exec(R"sql(
    CREATE TABLE old (a); ALTER TABLE old RENAME TO t; ALTER TABLE t ADD b; ALTER TABLE t DROP b;
    CREATE VIRTUAL TABLE words USING fts5(text); CREATE VIRTUAL TABLE boxes USING rtree(id, x, y);
    CREATE TRIGGER copy AFTER INSERT ON t BEGIN INSERT INTO words VALUES (new.a); END;
    INSERT INTO t SELECT value FROM json_each('["red fox", "grey owl"]'); ANALYZE;
    SELECT text, datetime(0, 'unixepoch', 'localtime') AS start, date() > '2020' AS now,
           random() != random() AS random, sqrt(4) AS root,
           (SELECT name FROM pragma_table_info('t')) AS name FROM words('owl'))sql"),
                        R"([{"text":"grey owl","start":"1970-01-01 00:00:00","now":1,"random":1,)"
                        R"("root":2,"name":"a"}])"));
  ASSERT_TRUE(Exec("SELECT 1").completed());
  const std::vector<pid_t> processes = SqliteProcesses();
  ASSERT_EQ(processes.size(), 1);
  if (!IsUnderGvisor()) {
    EXPECT_EQ(ProcNumber(processes[0], "status", "Seccomp:"), 2);
    EXPECT_EQ(ProcNumber(processes[0], "limits", "Max open files"), 0);
  }
  Signal(processes[0], SIGKILL);
  WaitUntil([&] { return !IsAlive(processes[0]); });
  EXPECT_TRUE(Completes(Exec("PRAGMA integrity_check"), R"([{"integrity_check":"ok"}])"));
}

TEST_F(SqlDatabase, ACallThatFailsChangesNothing) {
  EXPECT_TRUE(Completes(Run(R"(
    await db.exec('CREATE TABLE p (id INTEGER PRIMARY KEY, pad); CREATE TABLE c (p REFERENCES p)');
    const error = await db.batch([
      'INSERT INTO p VALUES (1, randomblob(3000000))', 'INSERT INTO c VALUES (2)']).catch((e) => e);
    return [error.code, error.sqliteCode, error.message.includes('statements[1]'),
            await db.query('SELECT id FROM p')];)"),
                        R"(["SQL_ERROR","SQLITE_CONSTRAINT_FOREIGNKEY",true,[]])"));
  EXPECT_TRUE(Run("await db.exec('DROP TABLE c')", {.preview = true}).paused());
  EXPECT_TRUE(Completes(Exec("SELECT * FROM c"), "[]"));
}

TEST_F(SqlDatabase, RebuildsATableWithForeignKeysOffForOneCall) {
  ASSERT_TRUE(Exec("CREATE TABLE p (id INTEGER PRIMARY KEY); INSERT INTO p VALUES (1); "
                   "CREATE TABLE c (p REFERENCES p ON DELETE CASCADE); INSERT INTO c VALUES (1)")
                  .completed());
  EXPECT_TRUE(Completes(Exec(R"(
    PRAGMA foreign_keys = OFF; BEGIN; CREATE TABLE q (id INTEGER PRIMARY KEY, name);
    INSERT INTO q SELECT id, '' FROM p; DROP TABLE p; ALTER TABLE q RENAME TO p; COMMIT;
    SELECT p FROM c)"),
                        R"([{"p":1}])"));
  EXPECT_TRUE(Fails(Exec("PRAGMA foreign_keys = OFF; DELETE FROM p; PRAGMA foreign_keys = ON"),
                    code::kSqlError, "a row of c"));
  EXPECT_TRUE(Exec("PRAGMA foreign_keys = OFF; INSERT INTO c VALUES (1)").completed());
  EXPECT_TRUE(Completes(Exec("DELETE FROM p; SELECT p FROM c"), "[]"));
}

TEST_F(SqlDatabase, CallsThatAreNotAwaitedKeepTheirOrder) {
  EXPECT_TRUE(Completes(Run(R"(
    const seen = new Set();
    for (let i = 0; i < 10; i++) {
      db.exec(`CREATE TABLE t${i} (n)`);
      for (const n of [1, 2, 3]) db.run(`INSERT INTO t${i} VALUES (?)`, n);
      seen.add((await db.query(`SELECT n FROM t${i}`)).map((row) => row.n).join());
    }
    return [...seen];)"),
                        R"(["1,2,3"])"));
}

TEST_F(SqlDatabase, ARunThatCannotStartOverLosesNoUpdate) {
  runtime.emplace(Options({.detect_conflicts = true}));
  ASSERT_TRUE(
      Exec("CREATE TABLE log (a); CREATE TABLE c (n); INSERT INTO c VALUES (0)").completed());
  std::vector<std::future<Outcome>> runs(8);
  for (auto& run : runs) {
    run = runtime->Run(R"(
      await db.run('INSERT INTO log VALUES (1)');
      for (;;) {
        const { n } = await db.get('SELECT n FROM c');
        const result = await db.run('UPDATE c SET n = ?', n + 1).catch((error) => error);
        if (result.sqliteCode !== 'SQLITE_BUSY_SNAPSHOT') return result.changes;
      })");
  }
  for (auto& run : runs) EXPECT_TRUE(Completes(run.get(), "1"));
  EXPECT_TRUE(Completes(Exec("SELECT n FROM c"), R"([{"n":8}])"));
}

TEST_F(SqlDatabase, TheRunThatCreatesADatabaseMayChangeWhatItHasRead) {
  runtime.emplace(Options({.detect_conflicts = true}));
  EXPECT_TRUE(Completes(Run(R"js(
    await db.exec('CREATE TABLE c (n); INSERT INTO c VALUES (0)');
    const [{ n }] = await db.query('SELECT n FROM c');
    await db.exec('UPDATE c SET n = ?', [n + 1]);
    return db.query('SELECT n FROM c');)js"),
                        R"([{"n":1}])"));
}

TEST_F(SqlDatabase, AWriteFailsOnlyIfRowsThatTheRunReadHaveChanged) {
  Runtime other(Options());
  RuntimeOptions options = Options({.detect_conflicts = true});
  options.functions.Add("elsewhere", [&](const std::string& sql) {
    return other.Run("await db.exec(" + std::string(Value(sql).text()) + ")").get().completed();
  });
  runtime.emplace(options);
  EXPECT_TRUE(Completes(Run(R"js(
    await db.exec(`CREATE TABLE t (id INTEGER PRIMARY KEY, n); CREATE TABLE log (a);
                   CREATE VIEW v AS SELECT * FROM t`);
    const [one, two] = [1, 2].map((id) => `UPDATE t SET n = n + 1 WHERE id = ${id}`);
    const first = 'SELECT * FROM v WHERE id = 1';
    const attempt = async (read, ...steps) => {
      await db.exec('DELETE FROM t; INSERT INTO t VALUES (1, 0), (2, 0)');
      await db.query(read);
      try {
        for (const step of steps) await (step.other ? elsewhere(step.other) : db.exec(step));
        return 'ok';
      } catch (error) {
        await db.query(read);
        return error.sqliteCode === 'SQLITE_BUSY_SNAPSHOT' ? 'stale' : error.message;
      } finally {
        await db.exec('DELETE FROM t; INSERT INTO t VALUES (3, 0)');
      }
    };
    return [
      await attempt(first, { other: `${two}; INSERT INTO t VALUES (4, 0)` }, one),
      await attempt(first, { other: one }, 'DELETE FROM log', 'INSERT INTO t VALUES (4, 0)', first),
      await attempt('SELECT * FROM t', one, { other: 'INSERT INTO t VALUES (4, 0)' }, two),
      await attempt('SELECT random() FROM t', 'INSERT INTO log VALUES (1)', one),
      await attempt(first, { other: one }, 'UPDATE t SET n = 1 WHERE id = 1'),
      await attempt(first, { other: one }, 'INSERT INTO t VALUES (4, 0)', one),
      await attempt('SELECT * FROM t', one, { other: two }, two),
      await attempt('SELECT * FROM t WHERE id = 3', { other: 'INSERT INTO t VALUES (3, 1)' },
                    'INSERT OR REPLACE INTO t VALUES (3, 1)'),
    ].join();)js"),
                        R"("ok,ok,ok,ok,stale,stale,stale,stale")"));
}

TEST_F(SqlDatabase, APolicyTellsReadsFromWritesByTheirSql) {
  ASSERT_TRUE(Exec("CREATE TABLE t (a)").completed());
  RuntimeOptions options = Options();
  options.policy = Policy::Parse("default = 'deny'\n[[rule]]\nverdict = 'allow'\neffect = 'read'");
  runtime.emplace(options);
  EXPECT_TRUE(Completes(Exec("/* ; DELETE */ SELECT 'a; DROP' FROM t"), "[]"));
  for (const char* sql : {"DELETE FROM t RETURNING a", "SELECT 1; DROP TABLE t",
                          "WITH x AS (SELECT 1) REPLACE INTO t SELECT * FROM x"})
    EXPECT_TRUE(Fails(Run(std::string("await db.query('") + sql + "')"), code::kPolicyDenied));
}

// Each of these statements would end by itself, within a few hundred MB.
TEST_F(SqlDatabase, GreedySqlMeetsALimit) {
  runtime.emplace(Options({.max_bytes = 1 << 20, .memory_bytes = 8 << 20}));
  ASSERT_TRUE(Exec("CREATE TABLE t (a); INSERT INTO t VALUES (randomblob(700000))").completed());
  EXPECT_TRUE(Fails(Exec("INSERT INTO t SELECT a FROM t"), code::kQuotaExceeded, "1048576 bytes"));
  EXPECT_TRUE(Exec("DELETE FROM t").completed());
  EXPECT_LE(SqlNumber(store, "SELECT count(*) FROM items"), 5) << "free pages take no room";
  EXPECT_TRUE(Exec("INSERT INTO t VALUES (randomblob(700000))").completed());
  EXPECT_TRUE(Fails(Exec(Numbers(200) + "SELECT randomblob(500000) AS b FROM n ORDER BY b"),
                    code::kSqlLimit, "8388608 bytes of memory"));
  EXPECT_TRUE(Fails(Exec(Numbers(200) + "SELECT zeroblob(500000) FROM n"), code::kSqlLimit,
                    "result is larger"));
  EXPECT_TRUE(Fails(Exec(Numbers(20'000) + "SELECT i AS " + std::string(5000, 'a') + " FROM n"),
                    code::kSqlLimit, "result is larger"));
  runtime.emplace(Options({.memory_bytes = 4 << 20}));
  EXPECT_TRUE(Fails(Exec(Numbers(100) + "INSERT INTO t SELECT randomblob(100000) FROM n"),
                    code::kSqlLimit, "would write more than"));
  runtime.reset();
  runtime.emplace(Options({.timeout_ms = 100}));
  EXPECT_TRUE(
      Fails(Exec(Numbers(200'000'000) + "SELECT count(*) FROM n"), code::kSqlLimit, "100 ms"));
  EXPECT_TRUE(SqliteProcesses().empty());
  EXPECT_TRUE(Throws([] { Database({.memory_bytes = 1}); }, code::kInvalidOption, "memory_bytes"));
  EXPECT_TRUE(Fails(Runtime({.functions = Database()}).Run("await db.get('SELECT 1')").get(),
                    code::kNoStore));
}

TEST_F(SqlDatabase, ReadersSeeOneStateWhileWritersTakeTurns) {
  // The table is larger than the caches, so each sum must load pages from the store.
  ASSERT_TRUE(Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, n, pad); " + Numbers(600) +
                   "INSERT INTO t SELECT i, 0, randomblob(7000) FROM n")
                  .completed());
  const std::string writer = R"(
    const id = () => 1 + Math.floor(Math.random() * 600);
    for (let i = 0; i < 10; i++)
      await db.batch([['UPDATE t SET n = n + 1 WHERE id = ?', [id()]],
                      ['UPDATE t SET n = n - 1 WHERE id = ?', [id()]],
                      'UPDATE t SET pad = iif(typeof(pad) = \'blob\', 1, pad + 1) WHERE id = 1']);)";
  Runtime other(Options());
  std::vector<std::future<Outcome>> runs(8);
  for (size_t i = 0; i < runs.size(); ++i) runs[i] = (i % 2 == 0 ? *runtime : other).Run(writer);
  for (int i = 0; i < 3; ++i)
    EXPECT_TRUE(Completes(Exec("SELECT sum(n) AS sum FROM t"), R"([{"sum":0}])"));
  for (auto& run : runs) EXPECT_TRUE(run.get().completed());
  EXPECT_TRUE(Completes(Exec("SELECT pad FROM t WHERE id = 1"), R"([{"pad":80}])"));
  EXPECT_TRUE(runtime->VerifyAudit().get().ok());
}

TEST_F(SqlDatabase, PassesOnTheLabelsOfItsWriters) {
  runtime.emplace(Options({.labels = {"books"}}));
  ASSERT_TRUE(Exec("CREATE TABLE t (a)", {.labels = {"private"}}).completed());
  ASSERT_TRUE(Exec("CREATE TABLE u (a)").completed());
  const Outcome read = Run("await db.query('SELECT b FROM t').catch(() => {})");
  EXPECT_EQ(read.labels, (std::vector<std::string>{"books", "private"}));
}

TEST_F(SqlDatabase, BelongsToItsPrincipalOrItsScopeAndIsErasedWhole) {
  const std::string visit =
      "CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY); "
      "INSERT INTO t DEFAULT VALUES RETURNING id";
  Runtime shared(Options({.shared = true}));
  const auto visits = [&](const std::string& scope, const std::string& principal) {
    const RunOptions options{.principal = principal, .scope = scope};
    std::string ids;
    for (Runtime* one : {&*runtime, &shared})
      ids += one->Run("return (await db.get('" + visit + "')).id", options).get().value.text();
    return ids;
  };
  EXPECT_EQ(visits("acme", "bob"), "11");
  EXPECT_EQ(visits("acme", "ann"), "12");
  EXPECT_EQ(visits("acme", "ann"), "23");
  EXPECT_EQ(visits("other", "ann"), "11");
  const ErasureReport report =
      runtime->Erase({.scope = "acme", .principal = "ann", .by = "a"}).get();
  EXPECT_EQ(report.items, 4);
  EXPECT_EQ(report.shared_items, 0);
  EXPECT_EQ(visits("acme", "ann"), "14");
  EXPECT_EQ(visits("acme", "bob"), "25");
  for (const char* scope : {"acme", "other"}) runtime->Erase({.scope = scope, .by = "a"}).get();
  EXPECT_EQ(SqlNumber(store, "SELECT count(*) FROM items"), 0);
}

}  // namespace
}  // namespace runsdk::test
