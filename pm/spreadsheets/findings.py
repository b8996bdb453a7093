"""What the check of a file has found. It is kept in English, and translated when it is shown."""

from pydantic import BaseModel

from pm.spreadsheets.problems import Problem, Unreadable
from pm.text import one_line, storable

MAX_PROBLEMS = 100


class Remark(BaseModel):
    """A warning about rows that do not keep the file from loading."""

    count: int = 0
    first_rows: list[int] = []


class FileFindings(BaseModel):
    columns: dict[str, str] = {}  # the file's heading by our name for the column
    unused_columns: list[str] = []
    unused_sheets: list[str] = []
    rows: int = 0
    remarks: dict[str, Remark] = {}
    problems: list[Problem] = []
    problem_count: int = 0

    def refuse(self, error: Unreadable, row: int | None = None, column: str = "", value: object = "") -> None:
        self.problem_count += 1
        if len(self.problems) < MAX_PROBLEMS:
            place = {"column": self.columns.get(column, ""), "value": one_line(storable(str(value)[:80]))}
            self.problems.append(error.problem.model_copy(update=place | {"row": row or error.problem.row}))
            self.problems.sort(key=lambda problem: problem.row or 0)

    def remark(self, message: str, row: int) -> None:
        remark = self.remarks.get(message) or self.remarks.setdefault(message, Remark())
        remark.count += 1
        if len(remark.first_rows) < 10:
            remark.first_rows.append(row)
