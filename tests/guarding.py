"""Driving the hook as Claude Code does. Every call here costs $0.06 and has 12,000 tokens."""

from datetime import timedelta

from tailspend.limits.hook import answer
from tests.conftest import encoded
from tests.logs import START, assistant, usage

CALL = usage(input=10_000, output=2000)  # 10,000 × $3 + 2,000 × $15 a million
DAY = 86_400


def limit(app, *tables, first=""):
    """Each table is given as its lines, joined by semicolons."""
    app.configure(first + "".join(f"\n[[limits]]\n{one.replace(';', chr(10))}" for one in tables))


class Session:
    """A session's transcripts and hook events, on a clock of seconds from `START`."""

    def __init__(self, app, folder, name="s1", cwd="/srv/agent", seconds=0):
        self.app, self.name, self.cwd, self.seconds = app, name, cwd, seconds
        self.path = folder / f"{name}.jsonl"

    def write(self, *lines, agent=None):
        path = self.path.with_suffix("") / f"subagents/agent-{agent}.jsonl" if agent else self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(encoded(*lines))

    def line(self, agent=None, used=CALL, **more):
        self.seconds += 1
        more = {"tool": ("Bash", {"n": self.seconds}), "cwd": self.cwd} | more
        more |= {"agentId": agent} if agent else {}
        name = (self.name, self.seconds)
        return assistant(name, used, session=self.name, seconds=self.seconds, **more)

    def call(self, times=1, agent=None, **more):
        self.write(*(self.line(agent, **more) for _ in range(times)), agent=agent)

    def fail(self, times):
        for _ in range(times):
            self.write(self.line(type="system", subtype="api_error"))

    def event(self, name, **more):
        given = {"session_id": self.name, "transcript_path": str(self.path), "cwd": self.cwd}
        return encoded(given | {"hook_event_name": name} | more)

    def hook(self, name, **more):
        self.seconds += 1
        return answer(self.app.home, self.event(name, **more), self.now)

    @property
    def now(self):
        return START + timedelta(seconds=self.seconds)

    def prompt(self, text="SECRET PROMPT"):
        """Why the hook stops the run, or None."""
        return self.hook("UserPromptSubmit", prompt=text).get("stopReason")

    def batch(self, **more):
        return self.hook("PostToolBatch", **more).get("stopReason")

    def run(self, most=10, **more):
        """A prompt and then calls, until the hook stops them. Returns how many were made."""
        self.stop, calls = self.prompt(), 0
        while not self.stop and calls < most:
            self.call(**more)
            self.stop, calls = self.batch(), calls + 1
        return calls
