import zipfile
from pathlib import Path

import openpyxl

from bench.corpora.manifests.table_io import read_sheet


def read_rows(path):
    return read_sheet(path, lambda name: name == "file").to_numpy().tolist()


def test_xlsx_merged_cells_are_filled_and_error_cells_are_text():
    workbook = openpyxl.Workbook()
    for row in (["Study 2"], ["file", "speaker", "emotion"], ["a", "s1", "sad"], ["b"], ["c", None, "#N/A"], ["d"]):
        workbook.active.append(row)
    for cell_range in ("A1:C1", "B3:B5", "C3:C4"):
        workbook.active.merge_cells(cell_range)
    workbook.save("a.xlsx")
    expected = [["a", "s1", "sad"], ["b", "s1", "sad"], ["c", "s1", "#N/A"], ["d", "", ""]]
    assert read_rows(Path("a.xlsx")) == expected


def test_ods_merged_cells_are_filled():
    def format_cell(text, attributes=""):
        return f'<table:table-cell office:value-type="string" {attributes}><text:p>{text}</text:p></table:table-cell>'

    rows = [
        format_cell("file") + format_cell("speaker"),
        format_cell("a") + format_cell("s1", 'table:number-rows-spanned="2"'),
        format_cell("b") + "<table:covered-table-cell/>",
    ]
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile("a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="clips">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read_rows(Path("a.ods")) == [["a", "s1"], ["b", "s1"]]
