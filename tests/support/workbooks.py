"""Minimal XLSX files with given XML, for forms that XlsxWriter does not produce."""

from tests.support.histories import build_zip


def build_row_xml(*texts):
    cells = "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts)
    return f"<row>{cells}</row>"


def build_raw_workbook(*sheet_rows_xml, shared_strings=()):
    """Return a workbook with a sheet for each string of `<row>` elements in `sheet_rows_xml`."""
    indexes = range(len(sheet_rows_xml))
    sheets = "".join(f'<sheet name="Sheet {index}" r:id="r{index}"/>' for index in indexes)
    links = "".join(f'<Relationship Id="r{index}" Target="{index}.xml"/>' for index in indexes)
    strings = "".join(f"<si><t>{text}</t></si>" for text in shared_strings)
    return build_zip(
        {
            "xl/workbook.xml": f'<workbook xmlns:r="r"><sheets>{sheets}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
            "xl/sharedStrings.xml": f"<sst>{strings}</sst>",
            **{
                f"xl/{index}.xml": f"<worksheet><sheetData>{rows_xml}</sheetData></worksheet>"
                for index, rows_xml in enumerate(sheet_rows_xml)
            },
        }
    )
