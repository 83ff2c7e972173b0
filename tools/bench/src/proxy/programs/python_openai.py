"""A turn on Python's openai, whole and then streamed. It finds the server in OPENAI_BASE_URL."""

import json
import sys
from pathlib import Path
from typing import Any

from openai import OpenAI
from openai.lib.streaming.chat import ChatCompletionStreamState

completions = OpenAI().chat.completions
tools = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
called: list[str] = []


def turn(stream: bool) -> str:
    messages: list[Any] = [{"role": "user", "content": sys.argv[2]}]
    for _ in range(3):
        reply: Any = completions.create(model="hermes", messages=messages, tools=tools, stream=stream)
        if stream:
            state = ChatCompletionStreamState()
            for chunk in reply:
                state.handle_chunk(chunk)
            reply = state.get_final_completion()
        message = reply.choices[0].message
        if not message.tool_calls:
            return str(message.content)
        messages.append(message)
        for call in message.tool_calls:
            called.append(call.function.name)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": "ok"})
    raise RuntimeError("The turn did not end.")


print(json.dumps({"answers": [turn(False), turn(True)], "called": called}))
