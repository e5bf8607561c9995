"""The dashboard as an ASGI app."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.web.bootstrap import load_config_options

from tailspend.dashboard import frame
from tailspend.dashboard.backend import Backend


def create(backend: Backend) -> st.App:
    """Mount it at `/`, within its `lifespan()`. The host must check Host and Origin."""
    app = st.App(lambda: frame.draw(backend), on_script_error=frame.report_bug)
    options = tomllib.loads(Path(__file__).with_name("streamlit.toml").read_text(encoding="utf-8"))
    load_config_options(dict(_dotted(options)))
    return app


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
