import asyncio
import os
import re
import sys
from pathlib import Path

import mcp
import pytest
import runsdk
from mcp.types import ElicitResult

CLI = Path(runsdk.__file__).parent / "native/bin/runsdk"

SERVER = """
from typing import Annotated
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("notes")

class Name(BaseModel):
    name: str

@server.tool()
async def add(a: int, b: int, ctx: Context) -> int:
    await ctx.report_progress(1, 2, "half")
    return a + b

@server.tool()
def ids():
    return [{"id": 1}, {"id": 2}]

def who() -> Elicit[Name]:
    return Elicit("Who?", Name)

@server.tool()
def greet(person: Annotated[Name, Resolve(who)]) -> str:
    return f"Hello, {person.name}"

@server.tool()
async def insist(ctx: Context) -> int:
    return len((await ctx.elicit("Who?", Name)).data.name) + 2**60

server.run()
"""
SERVERS = {"notes": {"command": sys.executable, "args": ["-c", SERVER]}}


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_drives_runsdk_mcp_through_a_pause(tmp_path, mode):
    (tmp_path / "work").mkdir()
    store = ["--store", str(tmp_path / "runs.db")]
    server = mcp.StdioServerParameters(
        command=str(CLI), args=["mcp", "--write", str(tmp_path / "work"), *store]
    )

    async def agree(context, params):
        assert 'files.write(path: "a", data: "A")' in params.message
        return ElicitResult(action="accept", content={"approve": True})

    async def call(client, name, **arguments):
        return (await client.call_tool(name, arguments)).content[0].text

    async def main():
        async with mcp.Client(server, mode=mode, elicitation_callback=agree) as client:
            assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
            code = "await files.write('a', 'A'); return files.read('a')"
            assert await call(client, "execute", code=code) == 'Completed. Result: "A"'
        async with mcp.Client(server, mode=mode) as client:
            paused = await call(client, "execute", code="await files.remove('a'); return 1")
            approve = await asyncio.create_subprocess_exec(
                CLI, "approve", re.search(r"req_\w+", paused)[0], *store
            )
            assert await approve.wait() == 0
            run_id = re.search(r"run_\w+", paused)[0]
            assert await call(client, "resume", runId=run_id) == "Completed. Result: 1"

    asyncio.run(main())
    assert list((tmp_path / "work").iterdir()) == []


def test_a_server_of_the_official_sdk_streams_progress_and_asks_across_a_restart(tmp_path):
    options = {"store": tmp_path / "runs.db", "policy": {"default": "allow"}}

    async def main():
        async with runsdk.Runtime(**options) as runtime:
            status = await runtime.connect_mcp(SERVERS)
            assert status == [runsdk.McpStatus("notes", "ready", "2026-07-28", 4, [])]
            stream = runtime.stream("return [await notes.add({ a: 1, b: 2 }), await notes.greet()]")
            live = [event async for event in stream]
            paused = await stream.outcome
        assert [e.progress for e in live if e.progress] == [runsdk.Progress(1, "half", 2)]
        async with runsdk.Runtime(**options) as runtime:
            await runtime.connect_mcp(SERVERS)
            following = runtime.events(paused.run_id, after=1, follow=True)
            answer = paused.requests[0].answer("Ada")
            live += [e async for e in runtime.stream_resume(run_id=paused.run_id, decisions=answer)]
            assert [event async for event in following] == live[1:]
            assert [event.number for event in live] == list(range(1, len(live) + 1))
            return (await following.outcome).value

    assert asyncio.run(main()) == [{"result": 3}, {"result": "Hello, Ada"}]


def test_a_server_that_asks_the_old_way_can_be_given_the_handshake(runtime):
    runtime.set_policy({"default": "allow"})
    runtime.connect_mcp_sync({"notes": {**SERVERS["notes"], "handshake": True}})
    paused = runtime.run_sync("return notes.insist()")
    answer = paused.requests[0].answer("Ada")
    assert runtime.resume_sync(continuation=paused.continuation, decisions=answer).value == {
        "result": 2**60 + 3
    }


def test_the_servers_are_there_again_after_a_fork():
    with runsdk.Runtime(policy={"default": "allow"}) as runtime:
        runtime.connect_mcp_sync(SERVERS)
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
        assert runtime.run_sync("return notes.add({ a: 1, b: 1 })").value == {"result": 2}


def test_a_function_reports_progress_and_a_reader_may_leave(tmp_path):
    def work(call: runsdk.Call):
        call.progress(1, message="begun")

    async def main():
        async with runsdk.Runtime(store=tmp_path / "runs.db", functions={"work": work}) as runtime:
            heard = []
            stream = runtime.stream("await work(); await sleep(1e6)", on_event=heard.append)
            async for _ in stream:
                break
            run_id = (await stream.outcome).run_id
            assert heard[1].progress == runsdk.Progress(1, "begun")
            with pytest.raises(runsdk.RunsdkError, match="scope"):
                await anext(aiter(runtime.events(run_id, scope="other")))
            assert (await runtime.set_secret("a", [1]), await runtime.secret("a")) == (False, [1])
            assert (await runtime.set_secret("a", None), await runtime.secret("a")) == (True, None)

    asyncio.run(main())


def test_json_text_and_instructions_of_an_official_server():
    server = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("depot", instructions="Weights are in grams.")
server.tool("list")(lambda: {"parcels": [7]})
server.run()
"""
    depot = {"command": sys.executable, "args": ["-c", server]}

    async def main():
        async with runsdk.Runtime(policy={"default": "allow"}) as runtime:
            await runtime.connect_mcp({"depot": depot, "raw": {**depot, "raw_text": True}})
            assert 'depot: "Weights are in grams."' in runtime.instructions()
            return await runtime.run("[await depot.list(), typeof await raw.list()]")

    assert asyncio.run(main()).value == [{"parcels": [7]}, "string"]


def test_a_list_that_comes_as_one_block_for_each_item_is_an_array(runtime, value_of):
    runtime.connect_mcp_sync(SERVERS)
    runtime.set_policy({"default": "allow"})
    assert value_of("return (await notes.ids()).map(({ id }) => id)") == [1, 2]
