"""The concrete change behind each remedy, in the terms of the client that wrote the log.

The names are from code.claude.com/docs (env-vars, prompt-caching, cli-reference), Anthropic's
prompt caching guide, and Codex's configuration reference.
"""

from tailspend.analytics import words
from tailspend.analytics.findings import TargetKind

CHECK_FIRST = "Let a plain script check for work, and start the agent only when there is some."
KEEP_RECORD = "Keep a record of the items that are done, and give each run only the new ones."
WINDOW_TOKENS = 200_000
LATEST_COMPACTION = 0.8  # of the window; Claude Code ignores a percentage above its own


def restart(source: str, cap_tokens: int) -> str:
    if source == "codex":
        return f"Set model_auto_compact_token_limit = {cap_tokens} in Codex's config.toml."
    if source != "claude":
        return (
            f"Have the agent sum up and start again when its context nears {cap_tokens:,} tokens."
        )
    # The window cannot be set below 100,000 tokens, so a low cap is a percentage of it.
    setting = f"CLAUDE_CODE_AUTO_COMPACT_WINDOW={max(cap_tokens, WINDOW_TOKENS)}"
    if cap_tokens < WINDOW_TOKENS:
        share = min(cap_tokens / WINDOW_TOKENS, LATEST_COMPACTION)
        setting += f" and CLAUDE_AUTOCOMPACT_PCT_OVERRIDE={round(100 * share)}"
    return f"Run /compact near {words.tokens(cap_tokens)} tokens, or set {setting}."


def cache_lifetime(source: str, is_long: bool, of_subagents: bool, target: TargetKind) -> str:
    ttl = "1h" if is_long else "5m"
    if source != "claude":
        return f'Send "cache_control": {{"type": "ephemeral", "ttl": "{ttl}"}} with each request.'
    if target == "project":
        key = "subagentPromptCacheTtl" if of_subagents else "promptCacheTtl"
        return f'Set "{key}": "{ttl}" in the project\'s .claude/settings.json.'
    return f"Start it with CLAUDE_CODE_{'SUBAGENT_' * of_subagents}PROMPT_CACHE_TTL={ttl}."


def fresh_session(source: str) -> str:
    if source != "claude":
        return "Start each wake-up with an empty history, and keep its state in a short note."
    return (
        "Run each wake-up as its own `claude -p`, without --resume or --continue, "
        "and keep its state in a file."
    )


def smaller_fixed_context(source: str) -> str:
    if source != "claude":
        return "Shorten the system prompt, and offer only the tools that the task needs."
    return "Run /context to see what fills it. Trim CLAUDE.md, and turn off unused servers in /mcp."


def run_budget(limit_usd: float) -> str:
    return f"Pass --max-budget-usd {limit_usd:.2f} to `claude -p`."
