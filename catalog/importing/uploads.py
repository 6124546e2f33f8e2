"""An upload and its unpacking. The content, not the name, gives its format."""

import io
import zipfile
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from catalog.importing import archives, limits
from catalog.importing.errors import BadInputError
from catalog.importing.limits import ReadBudget
from catalog.importing.text import clean_text
from catalog.models.imports import MAX_FILE_NAME_LENGTH

MAX_UPLOAD_BYTES = 50_000_000
WORKBOOK_PART = "xl/workbook.xml"
_ZIP_SIGNATURES = (b"PK\3\4", b"PK\5\6")  # the second starts an empty zip
_ZIP_ENTRY_SIGNATURE = b"PK\1\2"  # starts each entry of the central directory
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"  # also that of an encrypted XLSX
_UNSUPPORTED_WORKBOOK_PARTS = {"content.xml", "xl/workbook.bin"}  # of ODS and XLSB
_IMPORTABLE_SUFFIXES = {".csv", ".tsv", ".json"}
_SYSTEM_FILE_NAMES = {"thumbs.db", "desktop.ini"}  # Windows adds them to directories


class ImportFile(NamedTuple):
    name: str
    data: bytes

    @property
    def is_zip(self) -> bool:
        return self.data.startswith(_ZIP_SIGNATURES)


class UnpackedUpload(NamedTuple):
    files: list[ImportFile]
    other_file_names: list[str]  # of a zip's members that are neither tables nor JSON


def read_import_file(path: Path) -> ImportFile:
    if not path.is_file():
        raise BadInputError(f"There is no file at {path}.")
    check_upload_size(path.name, path.stat().st_size)
    return ImportFile(clean_file_name(path.name), path.read_bytes())


def check_upload_size(file_name: str, byte_count: int) -> None:
    archives.check_file_size(file_name, MAX_UPLOAD_BYTES, byte_count)
    if not byte_count:
        raise BadInputError(f"{file_name} is empty.")


def clean_file_name(file_name: str) -> str:
    """Return `file_name` in a form that can be stored. A long name keeps its end."""
    return clean_text(file_name)[-MAX_FILE_NAME_LENGTH:]


def unpack_upload(upload: ImportFile, budget: ReadBudget) -> UnpackedUpload:
    """Return the tables and JSON files of a zip, or else `upload` itself, decompressed.

    A workbook is a zip too, and is returned whole.
    """
    data = archives.read_with_size_check(
        budget.check_unpacked_size, upload.name, partial(io.BytesIO, upload.data)
    )
    file = ImportFile(upload.name, data)
    if data.startswith(_XLS_SIGNATURE):
        raise _build_workbook_format_error(file.name)
    if not file.is_zip:
        return UnpackedUpload([file], [])

    # Counted in the bytes, because opening a zip allocates an object for each entry.
    if data.count(_ZIP_ENTRY_SIGNATURE) > limits.MAX_ZIP_MEMBERS:
        raise budget.build_error(limits.MAX_ZIP_MEMBERS, "files")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except archives.CORRUPT_ARCHIVE_ERRORS as error:
        raise BadInputError(f"{file.name} is a damaged or incomplete zip.") from error
    members = archive.infolist()
    budget.check_unpacked_size(sum(member.file_size for member in members))
    if WORKBOOK_PART in archive.namelist():
        return UnpackedUpload([file], [])
    if _UNSUPPORTED_WORKBOOK_PARTS.intersection(archive.namelist()):
        raise _build_workbook_format_error(file.name)
    unpacked = UnpackedUpload([], [])
    for member in members:
        path = PurePosixPath(member.filename.replace("\\", "/"))  # some Windows tools write "\"
        name = clean_file_name(str(path))
        if _is_system_file(path):
            continue
        if path.suffix.lower() in _IMPORTABLE_SUFFIXES:
            unpacked.files.append(_read_zip_member(archive, member, name))
        elif member.file_size:
            unpacked.other_file_names.append(name)
    return unpacked


def _build_workbook_format_error(file_name: str) -> BadInputError:
    return BadInputError(
        f"{file_name} is an XLS, XLSB, ODS or encrypted document. "
        "Save it as CSV, or as XLSX without a password."
    )


def _is_system_file(path: PurePosixPath) -> bool:
    is_hidden = path.name.startswith(".")  # macOS adds a "._" file for each file
    return is_hidden or path.name.lower() in _SYSTEM_FILE_NAMES


def _read_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> ImportFile:
    # Enforce the declared size, because the zip's total was checked against it.
    check_size = partial(archives.check_file_size, name, member.file_size)
    data = archives.read_with_size_check(check_size, name, partial(archive.open, member))
    file = ImportFile(name, data)
    if file.is_zip:
        raise BadInputError(f"{name} is a zip inside a zip. Unpack it first.")
    return file
