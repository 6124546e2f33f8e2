import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.core.serializers.json
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.datetime
import django.utils.timezone
from django.conf import settings
from django.contrib.postgres.operations import TrigramExtension
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        TrigramExtension(),
        migrations.CreateModel(
            name="Collection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=100)),
                (
                    "note",
                    models.CharField(
                        blank=True, help_text="One line beside the title.", max_length=200
                    ),
                ),
                (
                    "is_pinned",
                    models.BooleanField(
                        default=True,
                        help_text="As a row on everyone's home page. Otherwise it is a draft.",
                        verbose_name="pinned",
                    ),
                ),
                (
                    "position",
                    models.SmallIntegerField(default=0, help_text="Lower numbers come first."),
                ),
            ],
            options={
                "verbose_name": "curated row",
                "ordering": ["position", "id"],
            },
        ),
        migrations.CreateModel(
            name="FetchedPoster",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("fetched_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Film",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=500)),
                (
                    "other_titles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=500),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                (
                    "year",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1800),
                            django.core.validators.MaxValueValidator(2999),
                        ],
                    ),
                ),
                (
                    "series",
                    models.CharField(
                        blank=True,
                        help_text="The same for each film of a franchise, where their titles do not show it.",
                        max_length=200,
                    ),
                ),
                (
                    "runtime",
                    models.PositiveSmallIntegerField(
                        blank=True, help_text="In minutes.", null=True
                    ),
                ),
                ("summary", models.TextField(blank=True)),
                ("language", models.CharField(blank=True, max_length=100)),
                (
                    "countries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                (
                    "poster",
                    models.ImageField(
                        blank=True,
                        upload_to="posters",
                        validators=[
                            django.core.validators.FileExtensionValidator(
                                ["jpg", "jpeg", "png", "webp"]
                            )
                        ],
                    ),
                ),
                (
                    "imdb_id",
                    models.CharField(
                        blank=True,
                        max_length=12,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^tt\\d{7,10}\\Z", "An IMDb id looks like tt0133093."
                            )
                        ],
                        verbose_name="IMDb id",
                    ),
                ),
                (
                    "tmdb_id",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="TMDB id"),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("published", "Published"), ("hidden", "Hidden")],
                        default="published",
                        max_length=10,
                    ),
                ),
                ("added_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True, db_index=True)),
                ("sort_key", models.CharField(db_collation="C", editable=False, max_length=500)),
                ("search_text", models.TextField(editable=False)),
                (
                    "rating_count",
                    models.PositiveIntegerField(default=0, editable=False, verbose_name="ratings"),
                ),
                ("rating_mean", models.FloatField(editable=False, null=True)),
                (
                    "rating_spread",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, editable=False, size=None
                    ),
                ),
                ("counted_at", models.DateTimeField(editable=False, null=True)),
                ("bayesian_mean", models.FloatField(default=0, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name="Genre",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
            ],
            options={
                "ordering": ["name"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="CatalogImport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_name", models.CharField(max_length=200, verbose_name="file")),
                (
                    "upload",
                    models.BinaryField(
                        default=bytes, help_text="Dropped once it is imported or refused."
                    ),
                ),
                (
                    "questions",
                    models.JSONField(default=list, help_text="What the file leaves open."),
                ),
                ("answers", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reading", "Reading"),
                            ("asking", "Needs an answer"),
                            ("refused", "Could not be read"),
                            ("ready", "Ready to import"),
                            ("applying", "Importing"),
                            ("done", "Imported"),
                            ("undoing", "Undoing"),
                            ("undone", "Undone"),
                        ],
                        default="reading",
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="uploaded")),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name": "catalogue import",
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="FilmLookup",
            fields=[
                (
                    "film",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="lookup",
                        serialize=False,
                        to="catalog.film",
                    ),
                ),
                ("details_asked_at", models.DateTimeField(null=True)),
                ("poster_asked_at", models.DateTimeField(null=True)),
                (
                    "settled",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=20),
                        default=list,
                        help_text="Details that have had a value. If one is empty now, an admin meant it to be.",
                        size=None,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "missing details",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "server",
                    models.CharField(
                        choices=[("jellyfin", "Jellyfin"), ("plex", "Plex")], max_length=10
                    ),
                ),
                ("event", models.CharField(blank=True, max_length=100)),
                ("title", models.TextField(blank=True, help_text="As the server gave it.")),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("saved", "Saved"),
                            ("waiting", "Kept for later"),
                            ("repeat", "Already there"),
                            ("ignored", "Ignored"),
                            ("refused", "Refused"),
                        ],
                        max_length=10,
                    ),
                ),
                ("note", models.TextField()),
                ("times", models.PositiveIntegerField(default=1)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "rater",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="accounts.rater",
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="catalog.film",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "ordering": ["-received_at", "-id"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CatalogRow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file", models.CharField(max_length=200)),
                ("line", models.PositiveIntegerField()),
                ("title", models.CharField(blank=True, max_length=500)),
                ("year", models.PositiveSmallIntegerField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("matched", "Matched"),
                            ("new", "New"),
                            ("ambiguous", "Ambiguous"),
                            ("skipped", "Skipped"),
                            ("invalid", "Invalid"),
                        ],
                        max_length=10,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("before", models.JSONField(default=dict)),
                ("after", models.JSONField(default=dict)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rows",
                        to="catalog.catalogimport",
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="catalog.film",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="FilmList",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.UUIDField(
                        default=uuid.uuid4,
                        editable=False,
                        help_text="A device can make it offline.",
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("description", models.CharField(blank=True, max_length=1000)),
                (
                    "is_shared",
                    models.BooleanField(default=False, verbose_name="Share it with my followers"),
                ),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lists",
                        to="accounts.rater",
                    ),
                ),
            ],
            options={
                "ordering": ["-updated_at", "id"],
            },
        ),
        migrations.AddField(
            model_name="film",
            name="genres",
            field=models.ManyToManyField(blank=True, to="catalog.genre"),
        ),
        migrations.CreateModel(
            name="HistoryEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file", models.CharField(max_length=200)),
                ("line", models.PositiveIntegerField()),
                ("title", models.CharField(blank=True, max_length=500)),
                ("year", models.PositiveSmallIntegerField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("matched", "Matched"),
                            ("new", "New"),
                            ("ambiguous", "Ambiguous"),
                            ("skipped", "Skipped"),
                            ("invalid", "Invalid"),
                        ],
                        max_length=10,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                (
                    "effect",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("adds", "Adds"),
                            ("nothing", "Nothing"),
                            ("overruled", "Overruled"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "candidates",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(),
                        default=list,
                        help_text="Beside a film: it is only a close match.",
                        size=None,
                    ),
                ),
                (
                    "is_declined",
                    models.BooleanField(default=False, help_text="An admin will not add its film."),
                ),
                (
                    "is_private",
                    models.BooleanField(default=False, help_text="No admin is asked for its film."),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="Equal where the film is named alike.", max_length=200
                    ),
                ),
                ("original_title", models.CharField(blank=True, max_length=500)),
                ("imdb_id", models.CharField(blank=True, max_length=12, verbose_name="IMDb id")),
                ("tmdb_id", models.PositiveIntegerField(null=True, verbose_name="TMDB id")),
                ("runtime", models.PositiveSmallIntegerField(null=True)),
                (
                    "directors",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=200), default=list, size=None
                    ),
                ),
                ("stars", models.FloatField(null=True)),
                ("rated_at", models.DateTimeField(null=True)),
                (
                    "shelf",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("seen", "Seen"),
                            ("watchlist", "Watchlist"),
                            ("dismissed", "Not interested"),
                            ("ignored", "Ignored"),
                        ],
                        max_length=10,
                    ),
                ),
                ("watched_on", models.DateField(null=True)),
                (
                    "seen_before",
                    models.BooleanField(default=False, help_text="Undated, beside dated viewings."),
                ),
                ("review", models.CharField(blank=True, max_length=20000)),
                ("has_spoilers", models.BooleanField(default=False)),
                ("list_name", models.CharField(blank=True, max_length=100)),
                ("list_description", models.CharField(blank=True, max_length=1000)),
                (
                    "noted_at",
                    models.DateTimeField(help_text="When the member made the entry.", null=True),
                ),
                (
                    "film",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="catalog.film",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "history entries",
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="FilmRequest",
            fields=[],
            options={
                "ordering": (),
                "proxy": True,
                "default_permissions": ["view", "change"],
                "indexes": [],
                "constraints": [],
            },
            bases=("catalog.historyentry",),
        ),
        migrations.CreateModel(
            name="HistoryImport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_name", models.CharField(max_length=200, verbose_name="file")),
                (
                    "upload",
                    models.BinaryField(
                        default=bytes, help_text="Dropped once it is imported or refused."
                    ),
                ),
                (
                    "questions",
                    models.JSONField(default=list, help_text="What the file leaves open."),
                ),
                ("answers", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reading", "Reading"),
                            ("asking", "Needs an answer"),
                            ("refused", "Could not be read"),
                            ("ready", "Ready to import"),
                            ("applying", "Importing"),
                            ("done", "Imported"),
                            ("undoing", "Undoing"),
                            ("undone", "Undone"),
                        ],
                        default="reading",
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="uploaded")),
                ("source", models.CharField(blank=True, max_length=100)),
                (
                    "changes",
                    models.JSONField(
                        default=list, help_text="Ranges of the library's change numbers."
                    ),
                ),
                (
                    "lists_made",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                (
                    "list_entries_made",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                (
                    "imported_at",
                    models.DateTimeField(help_text="A webhook's import never ends.", null=True),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imports",
                        to="accounts.rater",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="historyentry",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="entries",
                to="catalog.historyimport",
            ),
        ),
        migrations.CreateModel(
            name="IgnoredFilm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        default=django.utils.timezone.now,
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="catalog.film"
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LibraryChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("shelf", models.CharField(max_length=10)),
                (
                    "before",
                    models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder),
                ),
                ("after", models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder)),
                (
                    "made_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "film",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="catalog.film",
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ListEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.FloatField()),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="catalog.film"
                    ),
                ),
                (
                    "list",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="catalog.filmlist",
                    ),
                ),
            ],
            options={
                "ordering": ["position", "id"],
            },
        ),
        migrations.CreateModel(
            name="MatchAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                (
                    "offered",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(),
                        help_text="Without a film, it is none of these.",
                        size=None,
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.film",
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="match_answers",
                        to="accounts.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MergedFilm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("former_id", models.BigIntegerField(unique=True)),
                ("imdb_id", models.CharField(blank=True, db_index=True, max_length=12)),
                ("tmdb_id", models.PositiveIntegerField(db_index=True, null=True)),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="merged",
                        to="catalog.film",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("search_text", models.TextField(editable=False)),
            ],
            options={
                "verbose_name_plural": "people",
                "ordering": ["name"],
                "indexes": [
                    django.contrib.postgres.indexes.GinIndex(
                        fastupdate=False,
                        fields=["search_text"],
                        name="person_search",
                        opclasses=["gin_trgm_ops"],
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Credit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("director", "Director"), ("cast", "Cast")], max_length=10
                    ),
                ),
                (
                    "billing",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Lower numbers come first."
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credits",
                        to="catalog.film",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credits",
                        to="catalog.person",
                    ),
                ),
            ],
            options={
                "ordering": ["billing", "id"],
            },
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        default=django.utils.timezone.now,
                    ),
                ),
                ("stars", models.FloatField()),
                ("rated_at", models.DateTimeField(null=True)),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="catalog.film"
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("change_id", models.UUIDField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("applied", "Applied"),
                            ("superseded", "Superseded"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "code",
                    models.CharField(blank=True, help_text="Why it was rejected.", max_length=30),
                ),
                ("message", models.TextField(blank=True)),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        default=django.utils.timezone.now,
                    ),
                ),
                ("text", models.TextField(max_length=20000)),
                (
                    "audience",
                    models.CharField(
                        choices=[
                            ("nobody", "Only me"),
                            ("followers", "My followers"),
                            ("members", "All members"),
                        ],
                        default="nobody",
                        max_length=10,
                    ),
                ),
                ("has_spoilers", models.BooleanField(default=False)),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="catalog.film"
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Stamp",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("film_id", models.BigIntegerField()),
                ("topic", models.CharField(max_length=60)),
                ("at", models.DateTimeField()),
                (
                    "earlier_at",
                    models.DateTimeField(help_text="What an undo sets `at` back to.", null=True),
                ),
                ("tiebreak", models.CharField(blank=True, max_length=50)),
                ("is_on", models.BooleanField()),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.rater",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="film",
            name="tags",
            field=models.ManyToManyField(blank=True, to="catalog.tag"),
        ),
        migrations.CreateModel(
            name="Viewing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        default=django.utils.timezone.now,
                    ),
                ),
                ("watched_on", models.DateField(null=True)),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="catalog.film"
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WatchlistEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        default=django.utils.timezone.now,
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="catalog.film"
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("secret_hash", models.CharField(blank=True, editable=False, max_length=64)),
                ("issued_at", models.DateTimeField(editable=False, null=True)),
                (
                    "jellyfin_name",
                    models.CharField(
                        blank=True, max_length=100, verbose_name="your name in Jellyfin"
                    ),
                ),
                (
                    "plex_name",
                    models.CharField(blank=True, max_length=100, verbose_name="your name in Plex"),
                ),
                ("time_zone", models.CharField(default="UTC", max_length=100)),
                (
                    "rater",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhook",
                        to="accounts.rater",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Dismissal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        default=django.utils.timezone.now,
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.rater",
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="catalog.film"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("rater", "film"), name="dismissed_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="DatasetFilm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source_id", models.CharField(max_length=100)),
                (
                    "source_title",
                    models.TextField(help_text="With its year, as the dataset listed it."),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="films",
                        to="accounts.dataset",
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sources",
                        to="catalog.film",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("dataset", "source_id"), name="one_film_per_source_id"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="CollectionEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "position",
                    models.SmallIntegerField(default=0, help_text="Lower numbers come first."),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="catalog.collection",
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="catalog.film"
                    ),
                ),
            ],
            options={
                "verbose_name": "film",
                "ordering": ["position", "id"],
                "constraints": [
                    models.UniqueConstraint(fields=("collection", "film"), name="curated_once")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="filmlist",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="list_named_once"),
        ),
        migrations.AddConstraint(
            model_name="filmlist",
            constraint=models.UniqueConstraint(fields=("owner", "key"), name="list_keyed_once"),
        ),
        migrations.AddIndex(
            model_name="historyentry",
            index=models.Index(
                condition=models.Q(("film", None)), fields=["key"], name="entry_without_a_film"
            ),
        ),
        migrations.AddConstraint(
            model_name="ignoredfilm",
            constraint=models.UniqueConstraint(fields=("rater", "film"), name="ignored_once"),
        ),
        migrations.AddConstraint(
            model_name="librarychange",
            constraint=models.UniqueConstraint(fields=("rater", "number"), name="numbered_once"),
        ),
        migrations.AddConstraint(
            model_name="listentry",
            constraint=models.UniqueConstraint(fields=("list", "film"), name="in_a_list_once"),
        ),
        migrations.AddConstraint(
            model_name="matchanswer",
            constraint=models.UniqueConstraint(fields=("rater", "key"), name="answered_once"),
        ),
        migrations.AddConstraint(
            model_name="credit",
            constraint=models.UniqueConstraint(
                fields=("film", "person", "role"), name="credited_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="rating",
            constraint=models.UniqueConstraint(
                fields=("rater", "film"), name="one_rating_per_film"
            ),
        ),
        migrations.AddConstraint(
            model_name="rating",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("stars__in", [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0])
                ),
                name="half_stars",
            ),
        ),
        migrations.AddConstraint(
            model_name="receipt",
            constraint=models.UniqueConstraint(fields=("rater", "change_id"), name="received_once"),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(fields=("rater", "film"), name="reviewed_once"),
        ),
        migrations.AddConstraint(
            model_name="stamp",
            constraint=models.UniqueConstraint(
                fields=("rater", "film_id", "topic"), name="stamped_once"
            ),
        ),
        migrations.AddIndex(
            model_name="film",
            index=django.contrib.postgres.indexes.GinIndex(
                fastupdate=False,
                fields=["search_text"],
                name="film_search",
                opclasses=["gin_trgm_ops"],
            ),
        ),
        migrations.AddIndex(
            model_name="film",
            index=models.Index(fields=["sort_key", "id"], name="film_by_title"),
        ),
        migrations.AddIndex(
            model_name="film",
            index=models.Index(fields=["-rating_count", "id"], name="film_by_popularity"),
        ),
        migrations.AddIndex(
            model_name="film",
            index=models.Index(fields=["-bayesian_mean", "id"], name="film_by_rating"),
        ),
        migrations.AddIndex(
            model_name="film",
            index=models.Index(
                models.OrderBy(
                    django.db.models.functions.comparison.Coalesce(models.F("year"), 0),
                    descending=True,
                ),
                name="film_by_year",
            ),
        ),
        migrations.AddIndex(
            model_name="film",
            index=models.Index(
                condition=models.Q(("status", "published"), _negated=True),
                fields=["id"],
                name="film_unpublished",
            ),
        ),
        migrations.AddIndex(
            model_name="film",
            index=models.Index(fields=["tmdb_id"], name="film_by_tmdb_id"),
        ),
        migrations.AddIndex(
            model_name="film",
            index=models.Index(fields=["poster"], name="film_by_poster"),
        ),
        migrations.AddConstraint(
            model_name="film",
            constraint=models.UniqueConstraint(
                condition=models.Q(("imdb_id", ""), _negated=True),
                fields=("imdb_id",),
                name="one_film_per_imdb_id",
                violation_error_message="Another film has this IMDb id.",
            ),
        ),
        migrations.AddConstraint(
            model_name="viewing",
            constraint=models.UniqueConstraint(
                fields=("rater", "film", "watched_on"), name="watched_once_a_day"
            ),
        ),
        migrations.AddConstraint(
            model_name="watchlistentry",
            constraint=models.UniqueConstraint(fields=("rater", "film"), name="listed_once"),
        ),
        migrations.AddConstraint(
            model_name="webhook",
            constraint=models.UniqueConstraint(
                condition=models.Q(("secret_hash", ""), _negated=True),
                fields=("secret_hash",),
                name="one_member_per_secret",
            ),
        ),
    ]
