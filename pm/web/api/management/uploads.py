"""How the management API takes a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Annotated

from flask import abort, request
from pydantic import BaseModel, Field

from pm.errors import UserError
from pm.spreadsheets.findings import FileFindings
from pm.web.api.management.reading import Query
from pm.web.api.operations import Body
from pm.web.api.problems import problem


class Upload(BaseModel):
    file: Annotated[bytes, Field(json_schema_extra={"format": "binary"})]


class UploadQuery(Query):
    name: str = Field("", description="The file's name, if the file is the whole body.")


UPLOAD = Body("The file as the part `file`, or as the whole body.", Upload, "multipart/form-data")


@contextmanager
def uploaded(name: str) -> Iterator[tuple[str, IO[bytes]]]:
    """The file's name and content. Call it before anything reads the database."""
    if request.mimetype != "multipart/form-data":
        with TemporaryFile() as copy:
            copyfileobj(request.stream, copy)
            copy.seek(0)
            yield name, copy
    elif (part := request.files.get("file")) is not None:
        yield name or part.filename or "", part.stream
    else:
        raise UserError("Send the file as the part named file.", "file")


def require_loaded(findings: FileFindings) -> None:
    if findings.problems:
        errors = [
            {"field": "file", "row": str(each.row or ""), "column": each.column, "message": each.words}
            for each in findings.problems
        ]
        abort(problem(422, f"Nothing was stored. Problems in the file: {findings.problem_count}.", errors=errors))
