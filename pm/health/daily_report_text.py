"""What the daily report says. It holds counts and causes, and no buyer's data."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from flask import render_template
from flask_babel import format_decimal, ngettext
from flask_babel import gettext as _
from sqlalchemy import select

from pm.extensions.database import connection
from pm.extensions.reason import Reason
from pm.health.checks import findings
from pm.health.figures import finished_as, stuck_count
from pm.health.finding import Level, Topic
from pm.outbox.models import Email, Status
from pm.rendering.emails import Rendered
from pm.rendering.plain_text import html_to_text
from pm.stores.lookup import base_url

# Test Mode, say, is the owner's own choice. It is mentioned only along with a problem.
_WORTH_A_REPORT = (Topic.SOURCE, Topic.MATCHING)


class Section(NamedTuple):
    heading: str
    lines: list[str]
    path: str


def report_on(since: datetime, until: datetime) -> Rendered | None:
    """None if nothing failed, nothing is stuck and no source is in trouble."""
    found = findings(errors_since=since)
    sections = [*_failed(since, until), *_stuck(until)]
    if not sections and not any(each.topic in _WORTH_A_REPORT and each.level != Level.NOTE for each in found):
        return None
    sections += [Section(finding.words, [finding.advice], "/") for finding in found]
    subject = _("Product Messaging needs your attention")
    html = render_template("mail/daily_report.html", subject=subject, sections=sections, base_url=base_url())
    return Rendered(subject, html, html_to_text(html))


def _failed(since: datetime, until: datetime) -> Iterator[Section]:
    errors = select(Email.error).where(finished_as(Status.FAILED, since, until))
    recent = connection().scalars(errors.execution_options(yield_per=1_000))
    causes = Counter(Reason(error or "").without_detail() for error in recent)
    if total := causes.total():
        heading = ngettext("%(count)s email failed.", "%(count)s emails failed.", total, count=format_decimal(total))
        lines = [f"{format_decimal(count)} × {cause.translated()}" for cause, count in causes.most_common()]
        yield Section(heading, lines, "/log?status=failed")


def _stuck(now: datetime) -> Iterator[Section]:
    if count := stuck_count(now):
        heading = ngettext(
            "%(count)s email has been due for over an hour.",
            "%(count)s emails have been due for over an hour.",
            count,
            count=format_decimal(count),
        )
        yield Section(heading, [], "/log?status=pending")
