import http.server
import threading

import pytest
import runsdk


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.command, self.headers["authorization"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"hello {self.headers['authorization']}".encode())

        def do_DELETE(self):
            self.do_GET()

        def log_message(self, *args):
            pass

    seen = []
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{listening.server_port}", seen
        listening.shutdown()


def test_a_write_is_approved_and_goes_on_after_a_login(server, tmp_path):
    url, seen = server
    tokens = {}

    async def token(rejected):
        return tokens.get(runsdk.current_call().principal, {"login_url": "https://login.example/"})

    fetch = runsdk.Http(
        endpoints=[{"url": url, "writes": "ask", "credential": {"callback": token}}]
    )
    with runsdk.Runtime(store=tmp_path / "s.db", functions={"fetch": fetch}) as runtime:
        source = "return (await fetch(input, { method: 'DELETE' })).text()"
        asked = runtime.run_sync(source, input=url, principal="user:4")
        login = runtime.resume_sync(run_id=asked.run_id, decisions=asked.requests[0].approve())
        assert login.requests[0].details["url"] == "https://login.example/"
        tokens["user:4"] = "token-of-four"
        done = runtime.resume_sync(run_id=asked.run_id, decisions=login.requests[0].authenticated())
    assert (done.value, seen) == ("hello Bearer [secret]", [("DELETE", "Bearer token-of-four")])


class Bucket(dict):
    def stat(self, path):
        return {"size": len(self[path])} if path in self else None

    def list(self, folder):
        return [*self]

    async def read(self, path, offset, length):
        return self[path][offset : offset + length]

    def write(self, path, data):
        self[path] = data
        return object()

    def remove(self, path):
        del self[path]


def test_staged_files_span_a_folder_and_a_backend(runtime, tmp_path):
    bucket = Bucket(a=b"text\n")
    mounts = {"s3": {"backend": bucket, "staged": True}, ".": {"path": tmp_path, "staged": True}}
    functions = {"files": runsdk.Files(mounts=mounts)}
    source = """await files.write('b', await files.read('s3/a')); await files.remove('s3/a');
        await files.write('s3/c', new Uint8Array([255])); return files.glob('**')"""
    paused = runtime.run_sync(source, functions=functions)
    assert "+++ b/b\n@@ -0,0 +1,1 @@\n+text\n" in paused.requests[0].arguments["diff"]
    assert bucket == {"a": b"text\n"}
    done = runtime.resume_sync(
        continuation=paused.continuation,
        decisions=paused.requests[0].approve(),
        functions=functions,
    )
    assert (done.value, bucket) == (["b", "s3/c"], {"c": b"\xff"})
    assert (tmp_path / "b").read_text() == "text\n"


def test_each_principal_has_a_database_unless_it_is_shared(tmp_path):
    script = """
        await db.exec('CREATE TABLE IF NOT EXISTS visits (id INTEGER PRIMARY KEY)');
        return (await db.run('INSERT INTO visits DEFAULT VALUES')).lastInsertRowid;
    """
    for shared, expected in [(False, [1, 2, 1]), (True, [1, 2, 3])]:
        functions = {"db": runsdk.Database(shared=shared)}
        with runsdk.Runtime(store=tmp_path / "s.db", functions=functions) as runtime:
            outcomes = [runtime.run_sync(script, principal=who) for who in ("ann", "ann", "bob")]
            assert [outcome.value for outcome in outcomes] == expected


def test_labels_pass_through_kv(tmp_path):
    policy = {
        "default": "allow",
        "rule": [{"verdict": "ask", "function": "send", "label": "private"}],
    }
    with runsdk.Runtime(
        store=tmp_path / "s.db", functions={"kv": runsdk.Kv(), "send": print}, policy=policy
    ) as runtime:

        @runtime.function("salary", labels=["private"])
        def salary(call: runsdk.Call) -> list[str]:
            call.add_label("hr")
            return call.labels

        first = runtime.run_sync(
            "await kv.set('a', await salary()); return kv.get('a')", labels=["x"]
        )
        assert (first.value, first.labels) == (["x"], ["hr", "private", "x"])
        request = runtime.run_sync("await send(await kv.get('a'))").requests[0]
        assert (
            runsdk.LabelOrigin(label="private", call=0, function="kv.get", line=1) in request.labels
        )
        assert (
            runtime.explain_policy(runsdk.PolicyCall("send", {}, labels=["private"])).verdict
            == "ask"
        )


def test_a_runsdk_toml_gives_capabilities(server, tmp_path):
    config = tmp_path / "runsdk.toml"
    config.write_text(f"[[http.endpoints]]\nurl = '{server[0]}'\n")
    with runsdk.Runtime(config=config) as runtime:
        assert runtime.run_sync("return (await fetch(input)).ok", input=server[0]).value is True
    with pytest.raises(runsdk.RunsdkError, match="write"):
        runsdk.Runtime(
            functions={"fetch": runsdk.Http(endpoints=[{"url": server[0], "write": "ask"}])}
        )


def test_a_quick_run_is_tried_again_and_erased_by_its_label():
    source = """
        await kv.set('n', (await kv.get('n') ?? 0) + 1);
        if (input) throw new Error('half done');
        return kv.get('n');"""
    functions = {"kv": runsdk.Kv(detect_conflicts=True)}
    with runsdk.Runtime(store=":memory:", functions=functions) as runtime:
        script = runtime.compile_sync(source, quick=["kv.*"], principal="ann", labels=["counter"])
        failed = script.run_sync(True)
        assert script.run_sync(False, retry_of=failed.run_id).value == 1
        report = runtime.erase_sync(scope="", principal="ann", label="counter", by="dpo")
        assert (report.runs, report.items) == (2, 0)
