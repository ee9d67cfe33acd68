import io

import openpyxl


def as_workbook(rows: list[list[str]]) -> bytes:
    book = openpyxl.Workbook(write_only=True)
    cells = book.create_sheet()
    for row in rows:
        cells.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()
