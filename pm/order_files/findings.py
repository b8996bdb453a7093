"""What the check of a file of orders has found."""

from pm.spreadsheets.findings import FileFindings

SAMPLE_ORDERS = 5


class Findings(FileFindings):
    headings: list[str] = []
    orders: int = 0
    sample: list[dict[str, str]] = []  # the first orders' lines, as they were read
    asks_date_order: bool = False
