"""The Claude Code settings that install the hook."""

import os
import shlex
from typing import Any

from tailspend.home import Home
from tailspend.limits.catch_up import PROGRAM
from tailspend.limits.hook import COUNTING_EVENTS, STOPPING_EVENTS, SUBAGENT_TOOLS

TIMEOUT_SECONDS = 60


def hook_settings(home: Home) -> dict[str, Any]:
    """With whole paths, because cron and editors start the client with another PATH."""
    command = shlex.join([*PROGRAM, "gate"])
    if os.environ.get("TAILSPEND_HOME") or os.environ.get("XDG_DATA_HOME"):
        command = f"TAILSPEND_HOME={shlex.quote(str(home.path))} {command}"
    # Exit code 2 stops the run if tailspend cannot even start. At `Stop` it would prolong the run.
    hooks = {event: _entry(f"{command} || exit 2") for event in STOPPING_EVENTS}
    hooks |= {event: _entry(command) for event in COUNTING_EVENTS}
    hooks["PreToolUse"] = {"matcher": "|".join(SUBAGENT_TOOLS)} | hooks["PreToolUse"]
    return {"hooks": {event: [entry] for event, entry in hooks.items()}}


def _entry(command: str) -> dict[str, Any]:
    return {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
