"""Blobs, and images on their way to the model of each framework."""

import base64

import pydantic
import pytest
import runsdk
from runsdk import Blob

GIF = base64.b64decode("R0lGODlhAQABAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==")
PDF = b"%PDF-1.7\n"
SCRIPTS = ["const kept = 7; return await files()", "return kept"]


def text(data):
    return base64.b64encode(data).decode()


@pytest.fixture
def desk():
    files = runsdk.HostFunction(lambda: [GIF, Blob(PDF, name="a.pdf")], effect="read")
    with runsdk.Runtime(store=":memory:", functions={"files": files}) as opened:
        yield opened


def test_a_blob_crosses_in_both_directions(runtime, value_of):
    class Mail(pydantic.BaseModel):
        attachment: Blob

    def send(mail: Mail, raw: Blob) -> Mail:
        assert raw == Blob(b"\1")
        return Mail(attachment=Blob(mail.attachment.data * 2, "a/b", mail.attachment.name))

    assert "raw: Blob): Promise<{ attachment: Blob }>" in runtime.types(functions={"send": send})
    source = """const given = new File([input], 'ü.txt');
    const { attachment } = await send({ attachment: given }, new Uint8Array([1]));
    return [attachment instanceof File, attachment]"""
    value = value_of(source, functions={"send": send}, input=Blob(b"hi"), check=True)
    assert value == [True, Blob(b"hihi", "a/b", "ü.txt")]


def test_an_outcome_gives_its_images_and_files_as_blocks(desk):
    outcome = desk.run_sync("files()")
    first, image, file = outcome.to_model_content()
    assert "[attachment 1: image/gif" in first.text
    assert image == runsdk.ContentBlock("image", data=text(GIF), media_type="image/gif")
    assert (file.type, file.name, file.data) == ("file", "a.pdf", text(PDF))
    assert len(outcome.to_model_content(max_files=1)) == 2
    assert runsdk.CodeTool(desk, max_files=0).call_sync({"code": "files()"}).attachments == []


def test_pydantic_ai_gets_binary_content(desk):
    import pydantic_ai as ai
    from pydantic_ai.models.function import FunctionModel
    from runsdk.pydantic_ai import CodeToolset

    left, results = list(SCRIPTS), []

    def model(messages, _):
        results.extend(part for part in messages[-1].parts if part.part_kind == "tool-return")
        part = ai.ToolCallPart("run_code", {"code": left.pop(0)}) if left else ai.TextPart("Done")
        return ai.ModelResponse([part])

    ai.Agent(FunctionModel(model), toolsets=[CodeToolset(desk)]).run_sync("Look")
    files = [(one.media_type, one.data) for one in results[0].files]
    assert files == [("image/gif", GIF), ("application/pdf", PDF)]
    assert "Result: 7" in results[1].content


def test_langgraph_gets_content_blocks(desk):
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode
    from runsdk.langgraph import code_tool

    graph = StateGraph(MessagesState).add_node("tools", ToolNode([code_tool(desk)]))
    graph, messages = graph.add_edge(START, "tools").compile(), []
    for number, code in enumerate(SCRIPTS):
        call = {"name": "run_code", "args": {"code": code}, "id": f"call{number}"}
        messages = graph.invoke({"messages": [*messages, AIMessage("", tool_calls=[call])]})
        messages = messages["messages"]
    blocks = [(one["type"], one.get("base64")) for one in messages[1].content_blocks]
    assert blocks == [("text", None), ("image", text(GIF)), ("file", text(PDF))]
    assert "Result: 7" in messages[3].content


def test_the_openai_agents_sdk_gets_input_items(desk):
    import agents
    from agents.testing import ScriptedModel, assistant_message, function_call
    from runsdk.openai_agents import code_tool

    agents.set_tracing_disabled(True)
    items = []
    for number, code in enumerate(SCRIPTS):
        call = function_call("run_code", {"code": code}, call_id=f"call{number}")
        model = ScriptedModel([[call], [assistant_message("Done")]])
        agent = agents.Agent("desk", model=model, tools=[code_tool(desk)])
        asked = [*items, {"role": "user", "content": "Look"}]
        items = agents.Runner.run_sync(agent, asked).to_input_list()
    first, second = [one["output"] for one in items if one.get("type") == "function_call_output"]
    assert [one["type"] for one in first] == ["input_text", "input_image", "input_file"]
    assert first[1]["image_url"] == f"data:image/gif;base64,{text(GIF)}"
    assert "Result: 7" in second
