"""Imports of catalogue files and histories, with their rows and the data needed to undo them."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.urls import reverse

from accounts.models import Member, Rater, get_current_year
from catalog.models.films import MAX_TITLE_LENGTH, Film
from catalog.models.library import MAX_REVIEW_LENGTH, MAX_TAG_LENGTH
from jobs.models import Job

MAX_FILE_NAME_LENGTH = 200
MAX_MATCH_KEY_LENGTH = 200
MAX_LIST_DESCRIPTION_LENGTH = 1000


class ImportState(models.TextChoices):
    READING = "reading"
    ASKING = "asking", "Needs an answer"
    REFUSED = "refused", "Could not be read"
    READY = "ready", "Ready to import"
    APPLYING = "applying", "Importing"
    DONE = "done", "Imported"
    UNDOING = "undoing"
    UNDONE = "undone"


# An import in one of these states is waiting for a job.
BUSY_STATES = (ImportState.READING, ImportState.APPLYING, ImportState.UNDOING)
DRAFT_STATES = (ImportState.ASKING, ImportState.REFUSED, ImportState.READY)


class RowOutcome(models.TextChoices):
    """The result of reading a row and matching it to the catalogue."""

    MATCHED = "matched"
    NEW = "new"
    AMBIGUOUS = "ambiguous"
    SKIPPED = "skipped"
    INVALID = "invalid"


UNMATCHED_OUTCOMES = (RowOutcome.NEW, RowOutcome.AMBIGUOUS)


class EntryEffect(models.TextChoices):
    """What a history entry does to the library, or will do once it has a film."""

    ADDS = "adds"
    NOTHING = "nothing"
    OVERRULED = "overruled"  # it conflicts with the member's own data, which is kept


class WriteStage(models.TextChoices):
    """How much of a history entry its import has written. A blank value means nothing."""

    LIST_PENDING = "list_pending"
    COMPLETE = "complete"


class EntryShelf(models.TextChoices):
    """The shelves that need no value such as stars or text."""

    SEEN = "seen"
    WATCHLIST = "watchlist"
    DISMISSED = "dismissed", "Not interested"
    IGNORED = "ignored"


class ImportManager[ImportT: models.Model](models.Manager[ImportT]):
    """Defers `upload`, which may be 50 MB."""

    def get_queryset(self) -> models.QuerySet[ImportT]:
        return super().get_queryset().defer("upload")


class BaseImport(models.Model):
    """An uploaded file and its state in `catalog.importing.workflow`."""

    file_name = models.CharField("file", max_length=MAX_FILE_NAME_LENGTH)
    upload = models.BinaryField(default=bytes, help_text="Cleared once imported or refused.")
    questions = models.JSONField(default=list, help_text="The questions asked while reading.")
    answers = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=ImportState, default=ImportState.READING)
    note = models.TextField(blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField("uploaded", auto_now_add=True)

    objects = ImportManager()

    class Meta:
        abstract = True
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"import {self.pk}"  # shown in the admin, so it omits the private file name

    @property
    def has_stalled(self) -> bool:
        """Whether a step is due, but its job has failed or been deleted."""
        if self.state not in BUSY_STATES:
            return False
        return self.job is None or self.job.state == Job.State.FAILED

    @property
    def is_working(self) -> bool:
        return self.state in BUSY_STATES and not self.has_stalled

    @property
    def is_partial(self) -> bool:
        """Whether only a part of it may be in effect, so that it must be finished or undone."""
        return False

    @property
    def is_draft(self) -> bool:
        return self.state in DRAFT_STATES


class BaseImportRow(models.Model):
    file = models.CharField(max_length=MAX_FILE_NAME_LENGTH)
    line = models.PositiveIntegerField()
    title = models.CharField(max_length=MAX_TITLE_LENGTH, blank=True)
    year = models.PositiveSmallIntegerField(null=True)
    outcome = models.CharField(max_length=10, choices=RowOutcome)
    reason = models.TextField(blank=True)
    film = models.ForeignKey(Film, models.SET_NULL, null=True, related_name="+")

    # Not stored. A reader sets it to skip the row unless the catalogue has its film.
    skip_reason_if_unmatched = ""

    class Meta:
        abstract = True
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk}"

    def set_outcome(self, outcome: RowOutcome, reason: str) -> None:
        self.outcome = outcome
        self.reason = reason


class CatalogImport(BaseImport):
    author = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    created_name_ids = models.JSONField(
        default=dict, help_text="The genres, tags and people that it created, which undo deletes."
    )

    class Meta(BaseImport.Meta):
        verbose_name = "catalogue import"

    def get_absolute_url(self) -> str:
        return reverse("admin:catalog_catalogimport_change", args=[self.pk])


class CatalogRowQuerySet(models.QuerySet["CatalogRow"]):
    def filter_backfilled(self) -> CatalogRowQuerySet:
        """Return the rows that added a film from before last year, or without a year."""
        return self.filter(outcome=RowOutcome.NEW).exclude(year__gte=get_current_year() - 1)


class CatalogRow(BaseImportRow):
    run = models.ForeignKey(CatalogImport, models.CASCADE, related_name="rows")
    # The changed fields only, with the keys of `catalog.films.records`.
    before = models.JSONField(default=dict)
    after = models.JSONField(default=dict)
    previous_sources = models.JSONField(default=dict)  # `Film.field_sources` of those fields

    # Not stored: the reader sets these for the planner.
    has_compound_title = False  # the file has no column of other titles, so brackets may hold them
    original_title = ""  # added to the film's other titles

    objects = CatalogRowQuerySet.as_manager()


class HistoryImport(BaseImport):
    rater = models.ForeignKey(Rater, models.CASCADE, related_name="imports")
    source = models.CharField(max_length=100, blank=True)
    omissions = models.JSONField(default=dict, help_text="The unused files and columns.")
    change_ranges = models.JSONField(
        default=list, help_text="[start, stop) ranges of the `LibraryChange` numbers that it wrote."
    )
    created_list_ids = ArrayField(models.BigIntegerField(), default=list)
    created_list_entry_ids = ArrayField(models.BigIntegerField(), default=list)
    archived_settings = models.JSONField(default=dict, help_text="Those of a Matinee archive.")
    setting_changes = models.JSONField(
        default=list, help_text="The `SettingChange`s that it will make, or has made."
    )
    imported_at = models.DateTimeField(
        null=True, help_text="When it began to write. Always null for a webhook's import."
    )

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.pk])

    @property
    def is_partial(self) -> bool:
        has_begun_writing = self.state == ImportState.APPLYING and self.imported_at is not None
        return has_begun_writing or self.state == ImportState.UNDOING

    def get_blocking_import(self) -> HistoryImport | None:
        """Return the latest import that must be undone before this one, if any.

        A later import skips what this one added, so undoing this one first would lose that data.
        """
        later_imports = self.rater.imports.filter(
            state__in=[ImportState.APPLYING, ImportState.DONE, ImportState.UNDOING],
            imported_at__gt=self.imported_at or self.created_at,
        )
        return later_imports.order_by("imported_at").last()


class HistoryEntryQuerySet(models.QuerySet["HistoryEntry"]):
    def filter_applied(self) -> HistoryEntryQuerySet:
        """Return the entries of completed imports that add data to the library."""
        return self.filter(run__state=ImportState.DONE, effect=EntryEffect.ADDS)

    def filter_pending(self) -> HistoryEntryQuerySet:
        """Return the applied entries whose film is missing or ambiguous."""
        return self.filter_applied().filter(outcome__in=UNMATCHED_OUTCOMES)


class HistoryEntry(BaseImportRow):
    """One row of a member's history: a film with its rating, viewing, review or list."""

    run = models.ForeignKey(HistoryImport, models.CASCADE, related_name="entries")
    effect = models.CharField(max_length=10, choices=EntryEffect, blank=True)
    write_stage = models.CharField(
        max_length=12,
        choices=WriteStage,
        blank=True,
        help_text="Lets an interrupted import resume. Unused once the import is done.",
    )
    candidates = ArrayField(
        models.BigIntegerField(),
        default=list,
        help_text="Ids of possible films. Not empty with a `film`: the match is only close.",
    )
    original_match = models.JSONField(
        null=True, help_text="The values that a `MatchAnswer` replaced, by field name."
    )
    is_declined = models.BooleanField(default=False, help_text="An admin declined to add its film.")
    is_private = models.BooleanField(default=False, help_text="Omitted from the film requests.")

    key = models.CharField(
        max_length=MAX_MATCH_KEY_LENGTH, help_text="Equal for entries that name a film alike."
    )
    original_title = models.CharField(max_length=MAX_TITLE_LENGTH, blank=True)
    imdb_id = models.CharField("IMDb id", max_length=12, blank=True)
    tmdb_id = models.PositiveIntegerField("TMDB id", null=True)
    runtime = models.PositiveSmallIntegerField(null=True)
    directors = ArrayField(models.CharField(max_length=200), default=list)

    stars = models.FloatField(null=True)
    rated_at = models.DateTimeField(null=True)
    shelf = models.CharField(max_length=10, choices=EntryShelf, blank=True)
    watched_on = models.DateField(null=True)
    watched_at = models.DateTimeField(null=True, help_text="Only if the source gives an instant.")
    seen_before = models.BooleanField(
        default=False, help_text="There was an earlier, undated viewing."
    )
    tags = ArrayField(models.CharField(max_length=MAX_TAG_LENGTH), default=list)
    review = models.CharField(max_length=MAX_REVIEW_LENGTH, blank=True)
    has_spoilers = models.BooleanField(default=False)
    list_name = models.CharField(max_length=100, blank=True)
    list_description = models.CharField(max_length=MAX_LIST_DESCRIPTION_LENGTH, blank=True)
    logged_at = models.DateTimeField(null=True, help_text="When it was logged at its source.")

    # Not stored. A reader sets it after ignoring a cell, so the entry needs other data to be valid.
    has_invalid_cell = False
    # Not stored. `skip_reason_if_unmatched` is void if a film's title has this before its colon.
    franchise_name = ""

    objects = HistoryEntryQuerySet.as_manager()

    class Meta(BaseImportRow.Meta):
        verbose_name_plural = "history entries"
        indexes = [
            models.Index(fields=["key"], condition=Q(film=None), name="entry_without_a_film")
        ]

    @property
    def is_correctable(self) -> bool:
        """Whether a member can assign its film: it is readable, and has something to import."""
        if self.outcome == RowOutcome.SKIPPED and not self.original_match:
            has_data = self.stars or self.shelf or self.review or self.list_name
            return bool(has_data and (self.title or self.imdb_id or self.tmdb_id))
        return self.outcome != RowOutcome.INVALID


class FilmRequest(HistoryEntry):
    """The admin's view of a film that members' imports name and the catalogue lacks."""

    class Meta:
        proxy = True
        ordering = ()
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return self.title


class MatchAnswer(models.Model):
    """A member's choice of film for a title, which later imports reuse. The latest one applies."""

    rater = models.ForeignKey(Rater, models.CASCADE, related_name="match_answers")
    run = models.ForeignKey(HistoryImport, models.CASCADE, null=True, related_name="match_answers")
    key = models.CharField(max_length=MAX_MATCH_KEY_LENGTH)
    skip_reason = models.TextField(blank=True, help_text="It covers the entries skipped for this.")
    watched_on = models.DateField(null=True, help_text="It covers only the entries of this date.")
    min_date = models.DateField(null=True, help_text="Earlier entries keep the film they have.")
    is_skipped = models.BooleanField(default=False, help_text="The entries are not imported.")
    film = models.ForeignKey(Film, models.CASCADE, null=True, related_name="+")
    offered_film_ids = ArrayField(
        models.BigIntegerField(),
        help_text="The candidates shown. All are rejected if `film` is null.",
    )

    def __str__(self) -> str:
        return f"answer {self.pk}"
