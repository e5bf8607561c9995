"""A stand-in for the Messages API that keeps an agent busy. It listens on loopback only.

The latest prompt steers it: "work N" asks for N shell commands, "repeat N" for the same one each
time, "fan N" or "background N" for N subagents that work without end, and "fail" for errors.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

USAGE = {"input_tokens": 10_000, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
OUTPUT_TOKENS = 2000  # so a call costs $0.06 on Sonnet 4.6: 10,000 × $3 + 2,000 × $15 a million
SECONDS_PER_CALL = 0.3
ORDER = re.compile(r"PLAN (work|repeat|fan|background|fail) ?(\d*)")


def answer(messages):
    """The blocks of the next response, or None for an error."""
    asked = [
        (at, orders[-1])
        for at, message in enumerate(messages)
        if message["role"] == "user" and (orders := ORDER.findall(json.dumps(message)))
    ]
    at, (plan, count) = asked[-1] if asked else (0, ("work", "0"))
    step = sum(message["role"] == "assistant" for message in messages[at:])
    if plan == "fail":
        return None
    if plan in ("fan", "background") and step == 0:
        task = {"description": "work", "prompt": "PLAN work 30", "subagent_type": "general-purpose"}
        return [("Agent", task | {"run_in_background": plan == "background"})] * int(count)
    if plan in ("work", "repeat") and step < int(count):
        return [("Bash", {"command": f"echo SECRET {step if plan == 'work' else ''}"})]
    return [(None, "SECRET ANSWER")]


def events(model, blocks):
    start = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    start |= {"content": [], "usage": USAGE | {"output_tokens": 1}}
    yield "message_start", {"message": start}
    for index, (tool, content) in enumerate(blocks):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": content}
        if tool:
            block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(content)}
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    stop = {"stop_reason": "tool_use" if blocks[0][0] else "end_turn"}
    yield "message_delta", {"delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield "message_stop", {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        with self.server.log.open("a") as log:
            log.write(f"{request['model']}\n")
        time.sleep(SECONDS_PER_CALL)
        if not (blocks := answer(request["messages"])):
            self.send_error(500)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("request-id", f"req_{uuid4().hex}")
        self.end_headers()
        for kind, data in events(request["model"], blocks):
            event = json.dumps(data | {"type": kind})
            self.wfile.write(f"event: {kind}\ndata: {event}\n\n".encode())

    def log_message(self, *_):
        pass


def main(log, *command):
    """Run a command against the stand-in, which notes each request in `log`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.log = Path(log)
    server.handle_error = lambda *_: None  # a client that is stopped hangs up
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    return subprocess.call(command, env=os.environ | {"ANTHROPIC_BASE_URL": url})


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
