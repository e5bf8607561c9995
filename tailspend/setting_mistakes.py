"""Putting msgspec's account of a wrong setting into the words of someone who writes TOML."""

import re
from difflib import get_close_matches
from typing import Any

from msgspec import inspect

KINDS = {
    "array": "a list in [brackets]",
    "object": "a table",
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "decimal": "a number",
    "bool": "true or false",
}


def reword(error: Exception, settings: type) -> str:
    what, _, at = str(error).partition(" - at ")
    where = at.rpartition("`$")[2].strip("`.")
    wanted = _type_at(inspect.type_info(settings), where, is_key=at.startswith("`key`"))
    place = re.sub(r"\[(\d+)\]", lambda found: f" #{int(found[1]) + 1}", where)
    place = place.replace("[...]", "").replace(".", ", ")
    return f"{place}: {_plainly(what, wanted, where)}" if place else _plainly(what, wanted, where)


def _plainly(what: str, wanted: Any, where: str) -> str:
    if found := re.fullmatch(r"Object contains unknown field `(.*)`", what, re.DOTALL):
        return f"There is no setting `{found[1]}`. {_advice(found[1], wanted, where)}"
    if found := re.fullmatch(r"Object missing required field `(.*)`", what):
        return f"`{found[1]}` is missing."
    if what.startswith("Invalid enum value ") and isinstance(wanted, inspect.LiteralType):
        choices = ", ".join(f'"{one}"' for one in wanted.values)
        return f"{what.removeprefix('Invalid enum value ')} is not one of {choices}."
    if what == "Invalid decimal string":
        return "Give a plain number, such as 20."
    if what == "Expected `array`, got `object`" and where == "limits":
        return "Write [[limits]], with two brackets."
    if found := re.fullmatch(r"Expected `([\w |]+)`(?:, got `.*`|( [<>]=? \S+))", what):
        kinds = [KINDS.get(kind, kind) for kind in found[1].split(" | ") if kind != "null"]
        return f"Give {' or '.join(kinds)}{found[2] or ''}."
    if what.startswith("Invalid value (at "):
        return f"{what}. Text needs quotes, and a number takes no unit."
    return what


def _advice(name: str, wanted: Any, where: str) -> str:
    known = [field.encode_name for field in getattr(wanted, "fields", ())]
    if guess := get_close_matches(name, known, 1, 0.75):
        return f"Did you mean `{guess[0]}`?"
    if where == "mail" and "pass" in name:
        return "It goes in the environment, as TAILSPEND_SMTP_PASSWORD."
    if where.startswith("prices") and name[:1].isdigit():
        return 'Quote a model\'s name that has a dot: [prices."gpt-5.4"].'
    above = " Settings of the whole file go above the first [table]." if where else ""
    return f"Those here are {', '.join(known)}.{above}"


def _type_at(kind: Any, where: str, is_key: bool) -> Any:
    """The type that a path such as `limits[0].scope` leads to, or that of its keys."""
    for step in re.findall(r"\[[^]]*\]|\w+", where):
        if isinstance(kind, inspect.StructType):
            kind = next((field.type for field in kind.fields if field.encode_name == step), None)
        else:
            kind = getattr(kind, "item_type", None) or getattr(kind, "value_type", None)
        if isinstance(kind, inspect.UnionType):
            kind = next(one for one in kind.types if not isinstance(one, inspect.NoneType))
    return getattr(kind, "key_type", None) if is_key else kind
