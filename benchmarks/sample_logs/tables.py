"""A gateway's usage table, and the provider's exports."""

from benchmarks.sample_logs.team import DAY, DAYS, HOUR, START, TOKEN_TYPES, Team, agent, iso
from benchmarks.simulate import HAIKU, OPUS, SONNET, USD_PER_MTOK

MODEL_NAMES = {OPUS: "Claude Opus 4.7", SONNET: "Claude Sonnet 4.6", HAIKU: "Claude Haiku 4.5"}


def chat_gateway(team: Team) -> None:
    """A plain usage file, as a team's own gateway might write."""
    rng = team.rng
    rows = [
        "timestamp,session_id,model,input_tokens,cache_write_tokens,cache_read_tokens,"
        "output_tokens,cache_write_1h_tokens,project,user"
    ]
    for day in range(0, DAYS, 2):
        chat = agent(team, "help-chat", HAIKU, day * DAY + rng.uniform(9, 17) * HOUR, "gateway")
        user = rng.choice(("sales", "support", "finance"))
        for _ in range(rng.randint(2, 6)):
            counts = list(chat.bill(rng.randint(150, 600)).values())[:4]
            cells = (iso(chat.now), chat.session, HAIKU, *counts, 0, "help-chat", user)
            rows.append(",".join(map(str, cells)))
            chat.now += rng.uniform(20, 120)
    session = team.uuid()  # a home-made agent that never asks for caching
    for step in range(40):
        at, counts = START + 19 * DAY + 10 * HOUR + 25 * step, (9000 + 1100 * step, 0, 0, 0, 240)
        team.bill(at, SONNET, "gateway", counts)
        cells = (iso(at), session, SONNET, counts[0], 0, 0, counts[4], 0, "contracts", "finance")
        rows.append(",".join(map(str, cells)))
    team.write("gateway/usage.csv", rows)


def console_exports(team: Team) -> None:
    """The provider's view of the same days. It also bills small calls that no log shows."""
    for day in range(DAYS):
        titles = (team.rng.randint(60_000, 190_000), 0, 0, 0, team.rng.randint(2000, 6000))
        team.bill(START + day * DAY, HAIKU, "developers", titles)
    usage = [
        "usage_date_utc,model_version,api_key,workspace,usage_type,context_window,"
        + ",".join(f"usage_input_tokens_{kind[6:]}" for kind in TOKEN_TYPES[:4])
        + ",usage_output_tokens,web_search_count,inference_geo,speed"
    ]
    cost = [
        "usage_date_utc,model,workspace,api_key,usage_type,context_window,token_type,cost_usd,"
        "cost_type,inference_geo,speed"
    ]
    for (day, model, key), tokens in sorted(team.billed.items()):
        counts = ",".join(str(tokens[kind]) for kind in TOKEN_TYPES)
        usage.append(f"{day},{model},{key},Default,standard,≤ 200k,{counts},0,not_available,")
        cost += [
            f"{day},{MODEL_NAMES[model]},Default,{key},message,≤ 200k,{kind},"
            f"{tokens[kind] * rate / 1e6:.2f},token,not_available,"
            for kind, rate in zip(TOKEN_TYPES, USD_PER_MTOK[model], strict=True)
            if tokens[kind]
        ]
    team.write("anthropic-console/claude_api_tokens_2026_12.csv", usage)
    team.write("anthropic-console/claude_api_cost_2026_12_01_to_2026_12_28.csv", cost)
