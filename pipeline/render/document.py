"""What `check --json` prints."""

from typing import Any

import msgspec

from pipeline.render.wording import headline
from pipeline.report import Report


def report_document(report: Report) -> dict[str, Any]:
    return {"schema_version": 1, "verdict": report.verdict, "headline": headline(report), **msgspec.to_builtins(report)}
