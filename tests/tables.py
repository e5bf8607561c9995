"""A small synthetic table in each format, and the means to save it as people do."""

import csv
import io
import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal

from tests.logs import PLAIN_HEADER, SONNET


def october(day, hour=0, minute=0):
    return datetime(2026, 10, day, hour, minute, tzinfo=UTC)


@dataclass(frozen=True)
class Sheet:
    """Times, counts and amounts are kept as values, so that they can be spelt in any way."""

    header: str
    layout: str  # in which the vendor writes times
    rows: list = ()

    @property
    def names(self):
        return self.header.strip().split(",")

    def of(self, *rows):
        return replace(self, rows=rows)

    def without(self, *names):
        kept = [at for at, name in enumerate(self.names) if name not in names]
        header, *rows = ([row[at] for at in kept] for row in [self.names, *self.rows])
        return replace(self, header=",".join(header), rows=rows)

    def text(self, *, time=None, count=str, money=str, name=str, **dialect):
        spell = {
            datetime: lambda moment: moment.strftime(time or self.layout),
            int: count,
            Decimal: money,
            dict: json.dumps,
        }
        out = io.StringIO()
        writer = csv.writer(out, **{"lineterminator": "\n"} | dialect)
        writer.writerow(map(name, self.names))
        writer.writerows([spell.get(type(cell), str)(cell) for cell in row] for row in self.rows)
        return out.getvalue()

    def objects(self):
        plain = {datetime: lambda moment: moment.strftime(self.layout), Decimal: float}
        return [
            {
                name: plain.get(type(cell), lambda same: same)(cell)
                for name, cell in zip(self.names, row, strict=True)
            }
            for row in self.rows
        ]


CONSOLE_USAGE = Sheet(
    "usage_date_utc,model_version,api_key,workspace,usage_type,context_window,"
    "usage_input_tokens_no_cache,usage_input_tokens_cache_write_5m,"
    "usage_input_tokens_cache_write_1h,usage_input_tokens_cache_read,usage_output_tokens,"
    "web_search_count,inference_geo,speed",
    "%Y-%m-%d %H:%M",
)
CONSOLE_COST = Sheet(
    "usage_date_utc,model,workspace,api_key,usage_type,context_window,token_type,cost_usd,"
    "cost_type,inference_geo,speed",
    "%Y-%m-%d",
)
OPENAI_USAGE = Sheet(
    "start_time,end_time,start_time_iso,end_time_iso,project_id,num_model_requests,user_id,"
    "api_key_id,model,batch,service_tier,input_tokens,output_tokens,input_cached_tokens,"
    "input_cache_write_tokens,input_uncached_tokens",
    "%Y-%m-%dT%H:%M:%S+00:00",
)
OPENAI_COST = Sheet(
    "start_time,end_time,start_time_iso,end_time_iso,amount_value,amount_currency,line_item,"
    "user_id,api_key_id,project_id,organization_id,project_name",
    "%Y-%m-%dT%H:%M:%S",
)
OPENROUTER = Sheet(
    "generation_id,created_at,cost_total,cost_cache,byok_usage_inference,tokens_prompt,"
    "tokens_completion,tokens_reasoning,tokens_cached,model_permaslug,user,api_key_name,app_name",
    "%Y-%m-%d %H:%M:%S.000",
)
CURSOR = Sheet(
    "Date,User,Kind,Model,Max Mode,Input (w/ Cache Write),Input (w/o Cache Write),Cache Read,"
    "Output Tokens,Total Tokens,Cost",
    "%Y-%m-%dT%H:%M:%S.%fZ",
)
LITELLM = Sheet(
    "request_id,call_type,api_key,spend,prompt_tokens,completion_tokens,startTime,model,model_id,"
    "custom_llm_provider,user,metadata,cache_hit,team_id,messages,session_id",
    "%Y-%m-%d %H:%M:%S",
)
PLAIN = Sheet(PLAIN_HEADER.strip() + ",cost_usd,user", "%Y-%m-%dT%H:%M:%SZ")


def console_usage(day, counts, key="agents", model=SONNET, hour=0, workspace="Default", **more):
    raw, writes, reads, output = counts
    told = {"kind": "standard", "window": "≤ 200k", "searches": 0, "long": 0} | more
    return [
        *(october(day, hour), model, key, workspace, told["kind"], told["window"]),
        *(raw, writes, told["long"], reads, output, told["searches"], "not_available", ""),
    ]


def console_cost(day, usd, kind="input_no_cache", key="agents", model="Claude Sonnet 4.6"):
    cost_type = "web_search" if kind == "--" else "token"
    where = [october(day), model, "Default", key]
    return [*where, "message", "≤ 200k", kind, Decimal(usd), cost_type, "not_available", ""]


def openai_times(day):
    start, end = october(day), october(day + 1)
    return [f"{start.timestamp():.0f}", f"{end.timestamp():.0f}", start, end]


def openai_usage(day, prompt, reads, output, writes=0, key="key_a", model="gpt-5", batch="False"):
    who = ["proj_a", 4, "user-a", key, model, batch, "default"]
    return [*openai_times(day), *who, prompt, output, reads, writes, prompt - reads - writes]


def openai_cost(day, usd, item="", currency="usd"):
    return [*openai_times(day), Decimal(usd), currency, item, "", "", "proj_a", "org-a", "Agents"]


def openrouter(day, name, usd, prompt=1000, reads=0, output=100, key="agents"):
    moment, model = october(day, 14, 30), "anthropic/claude-4.6-sonnet-20260217"
    money = [Decimal(usd), Decimal("-0.01"), 0]
    row = [f"gen-{moment.timestamp():.0f}-{name}", moment, *money, prompt, output, 40, reads]
    return [*row, model, "", key, "Agent"]


def cursor(moment, kind, cost, counts=(10, 0, 0, 5), user="a@example.com", model="auto"):
    raw, writes, reads, output = counts
    return [moment, user, kind, model, "No", writes, raw, reads, output, sum(counts), cost]


def litellm(day, request, usd, prompt, output, session="s1", hit="False", user="", **metadata):
    return [
        *(request, "acompletion", "ab12" * 16, Decimal(usd), prompt, output, october(day, 14, 30)),
        *(f"anthropic/{SONNET}", "9f2c", "anthropic", user, metadata, hit, "team-a"),
        *({"content": 'SECRET "PROMPT",\nwith a second line'}, session),
    ]


def samples(name="agents"):
    """Each format's table, with `name` as a key or user. A day past 12 settles the dates' order."""
    cached = {"additional_usage_values": {"cache_read_input_tokens": 1_200_000}}
    return {
        "plain": PLAIN.of(
            [october(3, 14, 30), "s1", SONNET, 1500, 20_000, 0, 900, Decimal("0.093"), name],
            [october(14, 9, 5), "s2", SONNET, 12, 0, 1_200_000, 2500, Decimal("1234.50"), name],
        ),
        "console_usage": CONSOLE_USAGE.of(
            console_usage(3, (1500, 20_000, 0, 900), name, hour=14, window="0-200k"),
            console_usage(14, (12, 0, 1_200_000, 2500), name, window="0-200k"),
        ),
        "console_cost": CONSOLE_COST.of(
            console_cost(3, "0.09", key=name), console_cost(14, "1234.50", "output", name)
        ).without("context_window"),
        "openai_usage": OPENAI_USAGE.of(
            openai_usage(3, 21_500, 0, 900, key=name),
            openai_usage(14, 1_200_012, 1_200_000, 2500, key=name),
        ),
        "openai_cost": OPENAI_COST.of(
            openai_cost(3, "0.093", "gpt-5, input"), openai_cost(14, "1234.50", "gpt-5, output")
        ),
        "openrouter": OPENROUTER.of(
            openrouter(3, "a", "0.093", 21_500, 0, 900, name),
            openrouter(14, "b", "1234.50", 1_200_012, 1_200_000, 2500, name),
        ),
        "cursor": CURSOR.of(
            cursor(october(3, 14, 30), "Included", Decimal("0.09"), (1500, 20_000, 0, 900), name),
            cursor(october(14, 9), "On-Demand", Decimal("1234.50"), (12, 0, 1_200_000, 2500), name),
        ),
        "litellm": LITELLM.of(
            litellm(3, "chatcmpl-0123456789a", "0.093", 21_500, 900, user=name),
            litellm(14, "chatcmpl-0123456789b", "1234.50", 1_200_012, 2500, user=name, **cached),
        ),
    }
