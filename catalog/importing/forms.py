"""The upload form of history imports and catalogue imports."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from catalog.importing import limits, uploads, workflow
from catalog.importing.errors import BadInputError
from catalog.models import CatalogImport, HistoryImport


class UploadForm(forms.Form):
    file = forms.FileField(
        allow_empty_file=True,  # `check_upload_size` has a clearer message
        help_text=(
            f"Up to {uploads.MAX_UPLOAD_BYTES // 10**6} MB and {limits.MAX_ROWS:,} rows. "
            "Nothing changes until you have seen a preview."
        ),
    )

    def clean_file(self) -> uploads.ImportFile:
        file = self.cleaned_data["file"]
        try:
            uploads.check_upload_size(file.name, file.size)
        except BadInputError as error:
            raise ValidationError(str(error)) from error
        return uploads.ImportFile(file.name, file.read())

    def start_import[ImportT: (CatalogImport, HistoryImport)](
        self, model: type[ImportT], **owner_fields: Any
    ) -> ImportT | None:
        """Return a new `model` import of the file, or None if the form has errors to show."""
        if not self.is_valid():
            return None
        try:
            return workflow.start_import(model, self.cleaned_data["file"], **owner_fields)
        except BadInputError as error:
            self.add_error("file", str(error))
            return None
