"""The admin pages for people, genres and tags."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from accounts.editing.admin import ConflictCheckedAdmin
from accounts.editing.forms import ConflictCheckedForm
from catalog.films.credits import CREDIT_ROLES
from catalog.films.records import LABEL_MODELS, normalize_name
from catalog.films.writing.admin_edits import protect_fields
from catalog.models import Film, Genre, Person, Tag


class LabelForm(ConflictCheckedForm):
    """Rejects another spelling of an existing genre or tag. People may share a name."""

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        other_labels = type(self.instance).objects.exclude(pk=self.instance.pk)
        for existing_name in other_labels.values_list("name", flat=True):
            if normalize_name(existing_name) == normalize_name(name):
                raise ValidationError(f"There is “{existing_name}” already.")
        return name


class BaseNameAdmin(ConflictCheckedAdmin):
    search_fields = ["name"]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list, dict, set, list]:
        """Summarize each of `objs` in one line, where Django would list every link to a film."""
        lines = [f"{obj}. Films that lose it: {self.count_films(obj):,}." for obj in objs]
        return lines, {self.opts.verbose_name_plural: len(lines)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.delete_queryset(request, self.model.objects.filter(pk=obj.pk))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet) -> None:
        self.protect_film_fields(queryset)
        super().delete_queryset(request, queryset)

    def count_films(self, obj: Any) -> int:
        raise NotImplementedError

    def protect_film_fields(self, names: Any) -> None:
        """Stop sources from restoring `names` in the films that have them."""
        raise NotImplementedError


@admin.register(Person)
class PersonAdmin(BaseNameAdmin):
    list_display = ["name", "imdb_id", "wikidata_id"]

    def save_model(self, request: HttpRequest, obj: Person, form: Any, change: bool) -> None:
        obj.source = ""  # so that no source renames or deletes the person
        super().save_model(request, obj, form, change)

    def count_films(self, obj: Person) -> int:
        return obj.credits.values("film").distinct().count()

    def protect_film_fields(self, names: Any) -> None:
        for field, role in CREDIT_ROLES.items():
            films = Film.objects.filter(credits__person__in=names, credits__role=role)
            protect_fields(films, [field])


@admin.register(Genre, Tag)
class LabelAdmin(BaseNameAdmin):
    form = LabelForm

    def save_model(self, request: HttpRequest, obj: Genre | Tag, form: Any, change: bool) -> None:
        if change and normalize_name(obj.name) != normalize_name(form.initial["name"]):
            self.protect_film_fields([obj])
        super().save_model(request, obj, form, change)

    def count_films(self, obj: Genre | Tag) -> int:
        return obj.film_set.count()

    def protect_film_fields(self, names: Any) -> None:
        [field] = (field for field, model in LABEL_MODELS.items() if model is self.model)
        protect_fields(Film.objects.filter(**{f"{field}__in": names}), [field])
