"""A model form and formsets that merge a submission with the changes made since its baseline."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from accounts import audit_log
from accounts.editing.baselines import (
    Baseline,
    FormValues,
    build_row_key,
    load_baseline,
    normalize_value,
)

DELETE_FIELD = forms.formsets.DELETION_FIELD_NAME


class ConflictCheckedForm(forms.ModelForm):
    """Takes the stored value of each unedited field, and rejects an edit of an outdated value.

    `baseline` defaults to the one in the submitted data. If it lacks the stored instance, an edit
    cannot be told from an outdated value, so every field that differs is a conflict.
    """

    def __init__(self, *args: Any, baseline: Baseline | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.row_key = build_row_key(type(self.instance), self.instance.pk)
        self.stored_values: FormValues = {
            name: normalize_value(field.prepare_value(self.get_initial_for_field(field, name)))
            for name, field in self.fields.items()
            if not field.disabled  # such as the password hash, which must not reach the page
        }
        self._conflicting_fields: list[str] = []
        if baseline is None:
            baseline = load_baseline(self.data)
        self._has_baseline = self.row_key in baseline
        if self.is_bound and self.instance.pk and not self._has_baseline:
            self._conflicting_fields = list(filter(self._differs_from_stored, self.stored_values))
        for name, baseline_value in baseline.get(self.row_key, {}).items():
            if self.stored_values.get(name, baseline_value) != baseline_value:
                self._merge_outdated_field(name, baseline_value)

    def full_clean(self) -> None:
        super().full_clean()
        for name in self._conflicting_fields:
            stored_text = audit_log.format_value(audit_log.get_stored_value(self[name]))
            message = f"While you were editing, this was changed to {stored_text}."
            if not self._has_baseline:
                message = f"This page was out of date. The saved value is {stored_text}."
            self.add_error(name, f"{message} Save again to replace that with your value.")

    def _differs_from_stored(self, name: str) -> bool:
        field = self.fields[name].get_bound_field(self, name)
        if isinstance(field.field, forms.FileField):
            return field.data is not None
        return normalize_value(field.data) != self.stored_values[name]

    def _merge_outdated_field(self, name: str, baseline_value: list[str]) -> None:
        # `self[name]` would cache a field that a formset may still replace.
        field = self.fields[name].get_bound_field(self, name)
        stored_value = self.stored_values[name]
        submitted_value = normalize_value(field.data)
        if isinstance(field.field, forms.FileField):
            if field.data is not None:  # an upload, or False to clear the file
                self._conflicting_fields.append(name)
        elif isinstance(field.field, forms.ModelMultipleChoiceField):
            added_ids = set(submitted_value) - set(baseline_value)
            removed_ids = set(baseline_value) - set(submitted_value)
            self._replace_data(name, sorted((set(stored_value) | added_ids) - removed_ids))
        elif submitted_value == baseline_value:
            self._replace_data(name, stored_value)
        elif submitted_value != stored_value:
            self._conflicting_fields.append(name)

    def _replace_data(self, name: str, value: list[str]) -> None:
        assert isinstance(self.data, QueryDict)
        self.data = self.data.copy()
        self.data.setlist(self.add_prefix(name), value)


class ConflictCheckedFormSet(forms.BaseModelFormSet):
    """Aligns the submitted rows with the stored ones, which may have been added or deleted since.

    The admin pairs forms with stored rows by index when it renders them again.
    """

    restores_deleted_rows = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._baseline = load_baseline(self.data)
        self._conflict_messages: list[str] = []
        if self.is_bound and self.management_form.is_valid():
            self._align_rows()

    def get_form_kwargs(self, index: int | None) -> dict[str, Any]:
        return super().get_form_kwargs(index) | {"baseline": self._baseline}

    def clean(self) -> None:
        if self._conflict_messages:
            raise forms.ValidationError(list(dict.fromkeys(self._conflict_messages)))
        super().clean()

    def _align_rows(self) -> None:
        assert isinstance(self.data, QueryDict)
        data = self.data.copy()
        rows = self._pop_rows(data)
        new_rows = rows[self.initial_form_count() :]
        rows_by_id = {"".join(row.pop("id", [])): row for row in rows[: self.initial_form_count()]}
        stored_rows = [
            self._align_stored_row(instance, rows_by_id.pop(str(instance.pk), None))
            for instance in self.get_queryset()
        ]
        restored_rows = [row for row_id, row in rows_by_id.items() if self._is_edited(row_id, row)]
        if restored_rows:
            message = "While you were editing, a row that you changed was deleted or replaced."
            self._conflict_messages.append(f"{message} Check the rows, and save again.")
        restored_rows = [
            row for row in restored_rows if self.restores_deleted_rows and DELETE_FIELD not in row
        ]

        rows = [*stored_rows, *restored_rows, *new_rows]
        for index, row in enumerate(rows):
            for name, value in row.items():
                data.setlist(f"{self.add_prefix(str(index))}-{name}", value)
        data[self.add_prefix("INITIAL_FORMS")] = str(len(stored_rows))
        data[self.add_prefix("TOTAL_FORMS")] = str(len(rows))
        self.data = data
        del self.management_form  # a cached property

    def _pop_rows(self, data: QueryDict) -> list[FormValues]:
        """Remove the values of this formset's forms from `data`, and return them in order."""
        rows: dict[str, FormValues] = {str(index): {} for index in range(self.total_form_count())}
        for key in list(data):
            match = re.fullmatch(rf"{self.prefix}-(\d+)-(.+)", key)
            if match and match[1] in rows:
                rows[match[1]][match[2]] = data.getlist(key)
                del data[key]
        return list(rows.values())

    def _align_stored_row(self, instance: Any, submitted_row: FormValues | None) -> FormValues:
        """Return the form values of `instance`. `submitted_row` is None if the page lacked it."""
        form = self.form(instance=instance)
        assert isinstance(form, ConflictCheckedForm)
        row = form.stored_values if submitted_row is None else submitted_row
        is_outdated = self._baseline.get(form.row_key) != form.stored_values
        if DELETE_FIELD in row and is_outdated:
            message = f"While you were editing, “{instance}” was changed."
            self._conflict_messages.append(f"{message} Save again to delete it.")
        return row | {"id": [str(instance.pk)]}

    def _is_edited(self, row_id: str, row: FormValues) -> bool:
        assert self.model
        baseline_row = self._baseline.get(build_row_key(self.model, row_id))
        if baseline_row is None or DELETE_FIELD in row:
            return True
        return any(normalize_value(row.get(name)) != value for name, value in baseline_row.items())


class ConflictCheckedInlineFormSet(ConflictCheckedFormSet, forms.BaseInlineFormSet):
    """Offers an edited row that was deleted since the baseline as a new row."""

    restores_deleted_rows = True
