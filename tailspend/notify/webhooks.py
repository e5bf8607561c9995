"""Sending a letter to Slack, Discord, a plain webhook or anything else that Apprise knows."""

import hashlib
import logging
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from apprise import Apprise, NotifyBase, NotifyFormat, OverflowMode

from tailspend.notify.channel import Failure
from tailspend.notify.options import WEBHOOKS
from tailspend.notify.outbox import Letter

# Where a chat would see a mention, a link or a heading, a zero-width space keeps it text.
_MARKUP = re.compile(r"(?<=[@<\]])(?=\S)|(?<=:)(?=//)")

# Their records can quote a URL, which is the secret.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).propagate = False


class Webhooks:
    def __init__(self, urls: Sequence[str]) -> None:
        self._urls = {hashlib.sha256(url.encode()).hexdigest()[:16]: url for url in urls}
        self.destinations = {key: f"webhook {at}" for at, key in enumerate(self._urls, 1)}

    def send(self, letter: Letter, keys: Sequence[str]) -> dict[str, Failure]:
        return {key: failure for key in keys if (failure := self._post(letter, key))}

    def _post(self, letter: Letter, key: str) -> Failure | None:
        name = f"{self.destinations[key].capitalize()} of {WEBHOOKS}"
        service = _service(self._urls[key])
        if not service:
            return Failure(f"{name} is neither an https:// address nor an Apprise URL.", True)
        service.redirects = False  # or a login page could pass for a delivery
        service.overflow_mode = OverflowMode.SPLIT
        title, body = (_as_text(text, service) for text in (letter.subject, letter.chat))
        if Apprise(service).notify(body, title, body_format=NotifyFormat.TEXT):
            return None
        return Failure(f"{name} could not be reached, or refused the message.")


def _service(url: str) -> NotifyBase | None:
    """An address that belongs to no known service takes the message as JSON."""
    try:
        if service := Apprise.instantiate(url):
            return service
        parts = urlsplit(url)
    except ValueError:
        return None
    if parts.scheme not in ("http", "https"):
        return None
    # Apprise passes on the parameters that start with a dash.
    query = "&".join(f"-{pair}" for pair in parts.query.split("&") if pair)
    scheme = parts.scheme.replace("http", "json")
    return Apprise.instantiate(parts._replace(scheme=scheme, query=query).geturl())


def _as_text(text: str, service: NotifyBase) -> str:
    if service.service_name == "Discord":  # it reads even plain text as Markdown
        text = re.sub(r"[\\*_~`|]", r"\\\g<0>", text)
    return text if service.service_name == "JSON" else _MARKUP.sub("\u200b", text)
