"""What the sender needs from a way of sending."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from tailspend.notify.outbox import Letter


class Failure(NamedTuple):
    reason: str  # never holds a secret
    is_lasting: bool = False  # trying again at once would not help
    is_of_letter: bool = False  # another letter may still get through


class Channel(Protocol):
    @property
    def destinations(self) -> dict[str, str]:
        """What to call each, by a key that holds no secret and stays the same between runs."""

    def send(self, letter: Letter, keys: Sequence[str]) -> dict[str, Failure]:
        """Returns the destinations that did not accept it."""
