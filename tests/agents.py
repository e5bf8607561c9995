"""Agents that really run under a policy, against a provider with a prompt cache.

Nothing here is shared with the replay, so it can judge it: the agent keeps a list of messages, and
the provider matches prefixes of it.
"""

import random
from dataclasses import dataclass, field
from itertools import count, takewhile

from tests.logs import SONNET, assistant, usage

HAIKU = "claude-haiku-4-5"
# Input, 5-minute write, 1-hour write, read and output, in dollars per million tokens.
RATES = {SONNET: (3, 3.75, 6, 0.3, 15), HAIKU: (1, 1.25, 2, 0.1, 5)}


@dataclass
class Turn:
    seconds: float
    prompt: int
    steps: list[tuple[int, int]]  # the output that calls a tool, and the size of its result
    answer: int

    @property
    def is_idle(self):
        return not self.steps


def timer_script(seed, period, wakes=60, idle_share=0.7):
    rng = random.Random(seed)
    return [
        Turn(number * period, 60, [], rng.randint(8, 40))
        if number and rng.random() < idle_share
        else _work(rng, number * period, rng.randint(2, 4))
        for number in range(wakes)
    ]


def chat_script(seed, turns=18):
    rng, seconds, script = random.Random(seed), 0, []
    for _ in range(turns):
        script.append(_work(rng, seconds, rng.randint(1, 6)))
        seconds += 70 + rng.choice((20, 90, 150, 700, 2000, 5000))
    return script


def _work(rng, seconds, steps):
    sizes = [(rng.randint(150, 500), rng.randint(100, 2500)) for _ in range(steps)]
    return Turn(seconds, rng.randint(30, 200), sizes, rng.randint(250, 700))


@dataclass
class Agent:
    session: str = "s1"
    model: str = SONNET
    fixed: int = 20_000
    lifetime: int | None = 300  # None uses no cache
    cap: int | None = None
    note: int = 5000
    skips_idle: bool = False
    is_fresh: bool = False

    cost: float = 0
    restarts: int = 0
    lines: list[dict] = field(default_factory=list)

    def run(self, script):
        self._ids, self._cache, self._cached_at, self._sent = count(), [], 0, []
        self._unsent, self._task = [self._message(self.fixed)], script[0].prompt
        for turn in script:
            if self.skips_idle and turn.is_idle:
                continue
            if self.is_fresh and self._sent:
                self._hand_off()  # at the end of the turn before
            self._now = turn.seconds
            self._unsent.append(self._message(turn.prompt))
            for output, result in turn.steps:
                self._step(output, ("Read", {"path": next(self._ids)}))
                self._unsent.append(self._message(result))
            self._step(turn.answer)
        return self

    def _message(self, tokens):
        return next(self._ids), tokens

    def _step(self, output, tool=None):
        if self.cap and _size(self._sent + self._unsent) > self.cap:
            self._hand_off()
            self.restarts += 1
        self._sent, self._unsent = self._sent + self._unsent, [self._message(output)]
        self._request(output, tool)
        self._now += 10

    def _hand_off(self):
        self._request(self.note, None)
        opening = self._message(self.fixed + self._task + self.note)
        self._sent, self._unsent = [], [opening, *self._unsent]

    def _request(self, output, tool):
        is_warm = self.lifetime and self._now - self._cached_at <= self.lifetime
        pairs = zip(self._sent, self._cache if is_warm else [], strict=False)
        read = _size(mine for mine, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        rest = _size(self._sent) - read
        raw, short, long = (rest if self.lifetime == s else 0 for s in (None, 300, 3600))
        self._cache, self._cached_at = self._sent, self._now
        counts = (raw, short, long, read, output)
        self.cost += sum(n * rate for n, rate in zip(counts, RATES[self.model], strict=True)) / 1e6
        split = {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long}
        used = usage(raw, short + long, read, output, cache_creation=split)
        details = {"session": self.session, "seconds": self._now, "model": self.model}
        self.lines.append(assistant((self.session, len(self.lines)), used, tool=tool, **details))


def _size(messages):
    return sum(tokens for _, tokens in messages)


def steady_growth(calls=100, session="s1"):
    """Calls 30 s apart, from 20,000 tokens growing by 2,000, with 300 output tokens each."""
    return [
        assistant(
            (session, n),
            usage(0, 2000, 18_000 + 2000 * n, 300) if n else usage(0, 20_000, 0, 300),
            session=session,
            seconds=30 * n,
            tool=("Read", {"path": n}),
        )
        for n in range(calls)
    ]
