import http.server
import json
import threading

import pytest
import runsdk

AMOUNT = {"type": "object", "properties": {"amount": {"type": "number"}}}
PAY = {"operationId": "pay", "requestBody": {"content": {"application/json": {"schema": AMOUNT}}}}
SPEC = {"openapi": "3.1.0", "paths": {"/pay": {"post": PAY, "trace": {}}}}


@pytest.fixture
def url():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(402 if body["amount"] > 100 else 200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps([body, self.headers["authorization"]]).encode())

        def log_message(self, *args):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{listening.server_port}"
        listening.shutdown()


def test_an_api_has_a_credential_and_a_policy_on_its_body(url, tmp_path, caplog):
    bank = runsdk.OpenApi(spec=SPEC, url=url, credential={"callback": lambda _: "token-of-ours"})
    rule = {"verdict": "ask", "function": "bank.pay", "args": {"body.amount": {"above": 100}}}
    policy = {"default": "allow", "rule": [rule]}
    with runsdk.Runtime(
        store=tmp_path / "s.db", functions={"bank": bank}, policy=policy
    ) as runtime:
        source = "return bank.pay({ body: { amount: input } }).catch((e) => [e.status, e.body[0]])"
        assert runtime.run_sync(source, input=5).value == [{"amount": 5}, "Bearer [secret]"]
        asked = runtime.run_sync(source, input=150)
        done = runtime.resume_sync(run_id=asked.run_id, decisions=asked.requests[0].approve())
    assert done.value == [402, {"amount": 150}]
    assert "(TRACE /pay) is left out" in caplog.text


def test_a_spec_is_a_file_and_cannot_choose_its_server(tmp_path):
    spec = tmp_path / "bank.json"
    spec.write_text(json.dumps(SPEC | {"servers": [{"url": "https://bank.example"}]}))
    with pytest.raises(runsdk.RunsdkError, match=r"set `url` to https://bank\.example"):
        runsdk.Runtime(functions={"bank": runsdk.OpenApi(spec=spec)})


def test_the_details_of_a_script_error_reach_the_script():
    def busy():
        raise runsdk.ScriptError("BUSY", "later", {"seconds": 3})

    with runsdk.Runtime(functions={"busy": busy}) as runtime:
        assert runtime.run_sync("return busy().catch((e) => e.seconds)").value == 3
