"""Build workbooks and zip archives in memory."""

import io
import zipfile

import openpyxl
import xlwt


def build_xlsx(edit=None, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(workbook)
    workbook.save(output := io.BytesIO())
    return output.getvalue()


def build_xls(**sheets):
    workbook, date_style = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for name, rows in sheets.items():
        sheet = workbook.add_sheet(name)
        for row_index, row in enumerate(rows):
            for column_index, cell in enumerate(row):
                sheet.write(row_index, column_index, cell, *([date_style] if hasattr(cell, "year") else []))
    workbook.save(output := io.BytesIO())
    return output.getvalue()


def build_zip(files):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()
