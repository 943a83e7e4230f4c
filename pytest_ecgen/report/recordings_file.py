"""The CSV with a row per synthetic recording."""

import csv
import io

from pytest_ecgen.report.formatting import escape_spreadsheet_text
from pytest_ecgen.run.record import RunRecord

_FIRST_COLUMNS = ("generator", "row", "outlier_score", "findings", "nearest_source", "similarity")


def format_recordings(record: RunRecord) -> str:
    rows = [
        row | {"generator": escape_spreadsheet_text(name), "findings": "; ".join(row["findings"])}
        for name, compared in record.compared.items()
        for row in compared.recordings
    ]
    columns = dict.fromkeys([*_FIRST_COLUMNS, *sorted({name for row in rows for name in row})])
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
