"""Real agent and retry libraries, against a model that is stuck."""

import json
from itertools import count

import pytest

from tests.support.pages import examples
from tests.support.scripted import completion, whole
from tests.support.whole_programs import observed

SEARCH = """
    def search(query: str) -> str:
        '''Searches the web.

        Args:
            query: What to look for.
        '''
        return "Nothing was found."
"""
AGENTS = {
    "smolagents": """
    from smolagents import OpenAIServerModel, ToolCallingAgent, tool
    ToolCallingAgent([tool(search)], OpenAIServerModel("m"), max_steps=8).run("Find it.")
    """,
    "smolagents' code": """
    from smolagents import CodeAgent, OpenAIServerModel, tool
    CodeAgent([tool(search)], OpenAIServerModel("m"), max_steps=8).run("Find it.")
    """,
    "LlamaIndex": """
    import asyncio, contextlib, os
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.llms.openai_like import OpenAILike
    url = os.environ["OPENAI_BASE_URL"]
    model = OpenAILike(model="m", api_base=url, is_chat_model=True, is_function_calling_model=True)
    async def main():
        with contextlib.suppress(Exception):
            await FunctionAgent(tools=[search], llm=model, streaming=False).run("Find it.", max_iterations=8)
    asyncio.run(main())
    """,
}
CODE = 'Thought: I will search the web for it.\n<code>\nprint(search(query="tide tables"))\n'


def always(name, arguments):
    ids = count()

    def answer(request):
        if b'"tools"' not in request.body:
            return whole(completion(CODE))
        reply, function = completion(None, "tool_calls"), {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{next(ids)}", "type": "function", "function": function}
        reply["choices"][0]["message"]["tool_calls"] = [call]
        return whole({**reply, "id": call["id"]})

    return answer


def assert_is_stuck(summary, report):
    stuck = report["problems"][0]
    assert (stuck["findings"], stuck["count"] >= 5) == (["repeated_tool_call"], True), summary
    assert f"{stuck['count'] * 9} input tokens thrown away" in summary


@pytest.mark.parametrize("framework", AGENTS)
def test_a_stuck_agent(tmp_path, server, framework):
    server.default = always("search", {"query": "tide tables"})
    assert_is_stuck(*observed(tmp_path, SEARCH + AGENTS[framework], OPENAI_BASE_URL=server.url))


def test_the_guides_langgraph_agent(tmp_path, server):
    server.default = always("search", {"query": "tide tables"})
    assert_is_stuck(*observed(tmp_path, examples("docs/agents.md")[0], OPENAI_BASE_URL=server.url))


def test_instructors_retries_are_chains(tmp_path, server):
    server.default = always("Person", {"age": "old"})
    program = """
    import contextlib, instructor, openai, pydantic
    class Person(pydantic.BaseModel):
        age: int
    client = instructor.from_openai(openai.OpenAI())
    for name in "abc":
        with contextlib.suppress(Exception):
            client.create(Person, [{"role": "user", "content": name}], model="m", max_retries=3)
    """
    summary, report = observed(tmp_path, program, OPENAI_BASE_URL=server.url)
    assert report["calls"] == 12
    assert (
        "3 requests took up to 4 attempts. The 9 extra calls cost 27 output and 81 input tokens." in summary
    )
