"""`tailspend.toml`: every setting is optional, and is checked when it is read."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from tailspend.analytics.rules import Rules, Thresholds
from tailspend.analytics.scope import zone_named
from tailspend.ingest.options import ReadOptions
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.rates import PriceOverride
from tailspend.limits.options import Limit
from tailspend.notify.options import AlertOptions, MailOptions, ReportOptions
from tailspend.service.options import ServiceOptions


class Settings(ReadOptions, frozen=True, kw_only=True, forbid_unknown_fields=True):
    folders: list[str] = []
    prices: dict[str, PriceOverride] = {}
    thresholds: Thresholds = Thresholds()
    limits: list[Limit] = []
    mail: MailOptions | None = None
    report: ReportOptions = ReportOptions()
    alerts: AlertOptions = AlertOptions()
    service: ServiceOptions = ServiceOptions()

    @property
    def read_options(self) -> ReadOptions:
        return msgspec.convert(self, ReadOptions, from_attributes=True)

    @property
    def rules(self) -> Rules:
        return Rules(self.prices, self.thresholds)

    @property
    def zone_name(self) -> str:
        """The zone in which reports cut their days: the configured one, else this machine's."""
        if self.timezone:
            return self.timezone
        from tzlocal import get_localzone_name

        try:
            return get_localzone_name() or "UTC"
        except LookupError as error:
            raise TailspendError(
                'This machine\'s time zone has no name. Set one, as timezone = "Asia/Tokyo".'
            ) from error


def read_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    try:
        settings = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Settings)
        if settings.timezone:
            settings = replace(settings, timezone=zone_named(settings.timezone).key)
    except (msgspec.DecodeError, UnicodeError, TailspendError) as error:
        from tailspend.setting_mistakes import reword

        raise TailspendError(f"{path}: {reword(error, Settings)}") from error
    return settings
