"""Tables of logged calls: anyone's plain usage file, and LiteLLM's spend logs."""

import json

import pytest

from tests.logs import PLAIN_HEADER, SONNET, assistant, at, long_id, plain_row, usage
from tests.tables import LITELLM, litellm

BUCKETS = ("input", "cache_write", "cache_read", "output")


def counts(app):
    totals = app.totals()
    return tuple(totals[f"{bucket}_tokens"] for bucket in BUCKETS)


def one_call(app, columns, cells):
    app.drop("a.csv", f"timestamp,session_id,model,{columns}\n{at()},s1,{SONNET},{cells}\n")


def test_identical_rows_of_one_file_all_count_and_overlapping_files_count_once(app):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0), plain_row(0), plain_row(1))
    resaved = plain_row(0).replace(at(), "2026-10-05 12:00").replace(",10,", ",10.0,")
    app.drop("b.csv", PLAIN_HEADER.upper(), resaved, plain_row(1), plain_row(2))
    assert app.totals()["calls"] == 4


def test_rows_with_one_request_id_are_one_call(app):
    def row(seconds, output, request):
        return plain_row(seconds, counts=(10, 0, 0, output, request))

    header = PLAIN_HEADER.strip() + ",request_id\n"
    request = long_id("req", 1)
    app.drop("a.csv", header, row(0, 5, request), row(1, 7, request), row(2, 1, ""), row(2, 1, ""))
    assert (app.totals()["calls"], app.totals()["output_tokens"]) == (3, 7 + 1 + 1)


def test_a_table_edited_in_place_replaces_its_rows_for_the_sessions_and_span_it_covers(app):
    app.drop("a.csv", PLAIN_HEADER, *map(plain_row, (0, 10, 20, 30)), plain_row(20, "other"))
    assert app.totals()["calls"] == 5
    app.drop("a.csv", PLAIN_HEADER, plain_row(10, counts=(99, 0, 0, 5)), plain_row(30))
    sessions = app.sessions()
    assert (sessions["s1"]["input_tokens"], sessions["other"]["calls"]) == (10 + 99 + 10, 1)


def test_a_table_that_grows_within_a_row_ends_as_if_read_once(app):
    text = PLAIN_HEADER + plain_row(0, "請求") + plain_row(1, "請求", (10, 0, 0, 12345))
    data = text.encode()
    for end in (data.rindex("求".encode()) + 1, len(data) - 3, len(data)):
        app.drop("a.csv", data[:end])
        sessions = app.sessions()
    assert {name: row["output_tokens"] for name, row in sessions.items()} == {"請求": 5 + 12345}
    assert app.json("files")["files"][0]["rejected"] == 0


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("Input Tokens,cacheReadTokens,Output-Tokens", (1000, 0, 600, 80)),
        ("input_tokens,cache_read_input_tokens,output_tokens", (1000, 0, 600, 80)),
        ("input_tokens,cache_creation_input_tokens,output_tokens", (1000, 600, 0, 80)),
        ("prompt_tokens,cached_tokens,completion_tokens", (400, 0, 600, 80)),
        ("input_tokens,cached_input_tokens,output_tokens", (400, 0, 600, 80)),
    ],
)
def test_a_prompt_count_includes_the_cache_only_under_openais_names(app, columns, expected):
    one_call(app, columns, "1000,600,80")
    assert counts(app) == expected


def test_more_cached_tokens_than_the_prompt_that_holds_them_is_rejected(app):
    one_call(app, "prompt_tokens,cached_tokens,completion_tokens", "10,600,80")
    assert "line 2: its cached tokens are more" in " ".join(app.run("files").stdout.split())


def test_json_lines_may_nest_their_usage(app):
    used = {"prompt_tokens": 1000, "completion_tokens": 80}
    row = {"timestamp": at(), "session_id": "s1", "model": "gpt-5", "usage": used}
    cached = row | {"usage": used | {"prompt_tokens_details": {"cached_tokens": 600}}}
    app.drop("a.jsonl", row, cached)
    assert counts(app) == (1400, 0, 600, 160)


def test_rows_that_show_a_tables_decimal_mark_correct_those_before_them(app):
    header = "timestamp;session_id;model;input_tokens;output_tokens;cost_usd\n"
    app.drop("a.csv", header, *(f"{at(n)};s1;{SONNET};10;5;1,250\n" for n in range(2)))
    assert app.totals()["cost_usd"] == 2.5
    table = app.drop("a.csv", f"{at(2)};s1;{SONNET};10;5;0.25\n", append=True)
    assert app.totals()["cost_usd"] == app.totals(table)["cost_usd"] == 2500.25


def test_an_editors_backup_does_not_count_beside_the_edited_table(app):
    for name, count in (("a.csv~", 100), ("#a.csv#", 90), ("a.csv", 70)):
        app.drop(name, PLAIN_HEADER, plain_row(0, counts=(count, 0, 0, 0)))
    assert app.totals()["input_tokens"] == 70


def test_a_column_that_we_do_not_know_is_asked_for_and_then_read(app):
    one_call(app, "input_tokens,warm_cache,output_tokens", "10,6000,80")
    assert 'cache_read_tokens = "warm_cache"' in app.run("files").stderr
    app.configure('[columns]\ncache_read_tokens = "Warm Cache"')
    assert counts(app) == (10, 0, 6000, 80)


@pytest.mark.parametrize(
    ("reads", "mapped", "raw"),
    [("cache_read_tokens", "prompt_tokens", 400), ("cached_tokens", "input_tokens", 1000)],
)
def test_the_settings_can_say_whether_the_input_includes_the_cache(app, reads, mapped, raw):
    app.configure(f'[columns]\n{mapped} = "input_tokens"')
    one_call(app, f"input_tokens,{reads},output_tokens", "1000,600,80")
    assert counts(app) == (raw, 0, 600, 80)


@pytest.mark.parametrize(("cell", "cost"), [("0.50", 0.5), ("0", 0), ("", 3 + 0.15 + 0.24)])
def test_a_stated_cost_stands_and_a_blank_one_is_not_zero(app, cell, cost):
    columns = "input_tokens,cache_write_tokens,cache_write_1h_tokens,output_tokens,cost_usd"
    one_call(app, columns, f"1000000,80000,40000,0,{cell}")
    assert app.totals()["cost_usd"] == pytest.approx(cost)


def test_a_time_without_an_offset_is_in_the_configured_zone(app):
    header = PLAIN_HEADER.replace("timestamp", "date,time")
    app.drop("a.csv", header, plain_row(0).replace(at(), "2026-10-05,03:00"))
    assert app.json("spend", "--tz", "UTC")["rows"][0]["key"] == "2026-10-05"
    app.configure('timezone = "Asia/Tokyo"')
    assert [row["key"] for row in app.json("spend", "--tz", "UTC")["rows"]] == ["2026-10-04"]


SPLIT = {"cache_read_input_tokens": 600, "cache_creation_input_tokens": 100}
SPEND_LOGS = LITELLM.of(
    litellm(1, "a" * 20, "0.50", 1000, 80, additional_usage_values=SPLIT, usage_object=SPLIT),
    litellm(
        1, "b" * 20, "0.25", 50, 8, usage_object={"prompt_tokens_details": {"cached_tokens": 20}}
    ),
    litellm(1, "a" * 20 + "_cache_hit1790", "0", 1000, 80, hit="True"),
    litellm(1, "c" * 20, "0", 0, 0),  # it failed
)


@pytest.mark.parametrize(
    "content",
    [
        [SPEND_LOGS.text()],
        [SPEND_LOGS.text().replace('""', "'")],
        SPEND_LOGS.objects(),
        [json.dumps(SPEND_LOGS.objects(), indent=2)],
        [{"data": SPEND_LOGS.objects(), "total": 4, "page": 1, "total_pages": 1}],
    ],
    ids=["CSV", "CSV from pandas", "lines", "array", "page"],
)
def test_litellm_prompts_include_the_cache_and_its_own_cache_hits_are_no_calls(app, content):
    app.drop("logs", *content)
    assert counts(app) == (300 + 30, 100, 600 + 20, 88)
    assert (app.totals()["calls"], app.totals()["cost_usd"]) == (2, 0.75)
    assert b"SECRET" not in app.home.ledger.read_bytes()


def test_a_litellm_page_that_is_not_the_last_says_so(app):
    app.drop("1.json", {"data": SPEND_LOGS.objects(), "page": 1, "total_pages": 2})
    assert "more pages" in " ".join(app.run("files").stdout.split())


def test_a_litellm_spend_of_zero_is_a_missing_price(app):
    app.drop("a.csv", LITELLM.of(litellm(1, "a" * 20, "0", 1_000_000, 0)).text())
    assert app.totals()["cost_usd"] == 3


def test_a_litellm_prompt_too_small_to_include_the_writes_does_not(app):
    app.drop("a.csv", LITELLM.of(litellm(1, "a", "1", 610, 80, usage_object=SPLIT)).text())
    assert counts(app) == (10, 100, 600, 80)


def test_a_litellm_key_goes_by_its_alias_or_hash_and_never_by_its_secret(app):
    rows = [litellm(1, n * 20, "1", 1, 1) for n in "ab"]
    rows[1][2] = "sk-SECRET-KEY-0123456789"
    rows.append(litellm(1, "c" * 20, "1", 1, 1, user_api_key_alias='é "nightly"'))
    app.drop("a.csv", LITELLM.of(*rows).text())
    keys = {row["key"] for row in app.json("spend", "--by", "key")["rows"]}
    assert keys == {"ab12ab12ab12", None, 'é "nightly"'}


def test_a_call_that_a_transcript_and_litellm_both_show_counts_once(app):
    app.drop("a.jsonl", assistant(1, usage(1000, output=80)))
    app.drop("a.csv", LITELLM.of(litellm(5, long_id("msg", 1), "1", 1000, 80, "trace")).text())
    assert {name: row["calls"] for name, row in app.sessions().items()} == {"s1": 1}


@pytest.mark.parametrize(
    ("columns", "cells", "user"),
    [
        ("user", "Ann Lee", "Ann Lee"),
        ("user,user_id", "Sum up this SECRET for me,ann", "ann"),
        ("user,assistant", "SECRET,Hello", None),
    ],
)
def test_what_a_user_wrote_is_not_taken_for_their_name(app, columns, cells, user):
    one_call(app, f"input_tokens,output_tokens,{columns}", f"10,5,{cells}")
    assert app.sessions()["s1"]["user"] == user


def test_the_text_of_a_conversation_groups_its_calls_and_is_not_kept(app):
    names = ["What is our SECRET?", "What is our SECRET?", "nightly", ""]
    rows = (plain_row(second, name) for second, name in enumerate(names))
    app.drop("a.csv", PLAIN_HEADER.replace("session_id", "conversation"), *rows)
    calls = {name[:5]: session["calls"] for name, session in app.sessions().items()}
    assert calls == {"chat-": 2, "night": 1, "(no s": 1}


def test_of_a_table_that_grows_only_the_last_rows_are_stored_again(app):
    def stored():
        with app.workspace().caught_up() as db:
            return db.value("select list(rowid order by position) from seen_calls")

    app.drop("a.csv", PLAIN_HEADER, *map(plain_row, range(5)))
    before = stored()
    app.drop("a.csv", plain_row(5), append=True)
    assert stored()[:4] == before[:4]
    assert app.totals()["calls"] == 6


def test_a_table_saved_in_place_with_whole_minutes_keeps_its_last_call_once(app):
    app.drop("a.csv", PLAIN_HEADER, plain_row(10), plain_row(100))
    assert app.totals()["calls"] == 2
    app.drop("a.csv", PLAIN_HEADER, plain_row(0), plain_row(60))
    assert app.totals()["calls"] == 2


def test_tables_joined_end_to_end_overlap_as_two_files_do(app):
    twins = [PLAIN_HEADER, plain_row(0), plain_row(0)]
    app.drop("a.csv", *twins, *twins, plain_row(0), plain_row(1))
    assert app.totals()["calls"] == 3 + 1


def test_a_cost_in_another_currency_is_never_taken_for_dollars(app):
    one_call(app, "input_tokens,output_tokens,Cost (€)", "1000000,0,450")
    assert app.totals()["cost_usd"] == 3
    one_call(app, "input_tokens,output_tokens,cost_usd", "1000000,0,13¢")
    assert '"cost_usd" is not an amount' in app.run("spend").stderr


def test_a_short_year_stands_first_if_it_cannot_stand_last(app):
    rows = (f"{day},s1,{SONNET},1,0,0,1\n" for day in ("26/10/14", "26/10/25"))
    app.drop("a.csv", PLAIN_HEADER, *rows)
    report = app.json("spend")
    assert (report["first_day"], report["last_day"]) == ("2026-10-14", "2026-10-25")


@pytest.mark.parametrize("column", ["user", "thread"])
@pytest.mark.parametrize("said", ["Draft my SECRET resignation", "SECRETの書き方を教えて"])
def test_a_short_prompt_in_place_of_a_name_is_not_stored(app, column, said):
    one_call(app, f"input_tokens,output_tokens,{column}", f"1,1,{said}")
    assert app.totals()["calls"] == 1
    assert b"SECRET" not in app.home.ledger.read_bytes()


@pytest.mark.parametrize("name", ["ci bot", "Ludwig van Beethoven", "山田 太郎"])
def test_a_name_of_several_words_is_a_user(app, name):
    one_call(app, "input_tokens,output_tokens,user", f"1,1,{name}")
    assert app.sessions()["s1"]["user"] == name
