"""The changes that would have saved the most, each with its evidence and its setting."""

from tailspend.analytics.savings import savings
from tailspend.dashboard import parts, phrases
from tailspend.dashboard.view import View, link

ROWS = 8
OVERLAP = "Each saving is that of one change alone. The total replays them together."
SECTIONS = {
    True: ("What to change", "The largest saving comes first."),
    False: ("Alternatives", "Each works alone, but adds little to the changes above."),
}
GLOSSARY = ("Replay", "Token", "Context", "Cache lifetime", "Idle wake-ups", "Subagents")


def draw(view: View) -> None:
    if "logged" not in view.choices.bases:
        return phrases.needs_logs(view, "calls to replay")
    report = view.reports.get(savings, view.scope, view.backend.rules)
    if not report.first_day:
        return phrases.nothing(view, report)
    parts.finding(phrases.context(report), report.headline, OVERLAP if report.count > 1 else "")
    parts.quiet(*report.notes)
    for is_in_total, (title, meaning) in SECTIONS.items():
        if remedies := [one for one in report.remedies if one.is_in_total == is_in_total]:
            with parts.toolbar(title, meaning):
                if is_in_total:
                    parts.download("savings", lambda: report.remedies)
            with parts.paged(f"{title} {view.scope}", ROWS) as page:
                parts.show("remedies", page.cut(remedies), report.remedies[0].saving_usd, link)
    return parts.glossary(*GLOSSARY)
