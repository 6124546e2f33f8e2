from datetime import date, datetime
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from allauth.account.models import EmailAddress
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import AbstractUser, UserManager
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models, transaction
from django.db.models.functions import Upper
from django.utils import timezone
from knox.models import AbstractAuthToken

from accounts.time_zones import validate_time_zone
from accounts.usernames import validate_new_username

TOMBSTONE_SUFFIX = " (deleted)"  # a valid username contains no space


class Members(UserManager["Member"]):
    # Migration 0001 imports this class by name.

    def get_queryset(self) -> models.QuerySet[Member]:
        """Exclude tombstones. A foreign key still resolves to one, through the base manager."""
        return super().get_queryset().exclude(username__endswith=TOMBSTONE_SUFFIX)

    def create_tombstone(self, member: Member) -> Member:
        """Return an inactive row that holds only the name of `member`, for the audit log.

        Django's `LogEntry.user` is not nullable, and it cascades.
        """
        username = f"{member.username[:100]} #{member.pk}{TOMBSTONE_SUFFIX}"
        tombstone = Member(username=username, password=make_password(None), is_active=False)
        return self.bulk_create([tombstone])[0]  # `save` would create a rater

    def filter_admins(self) -> models.QuerySet[Member]:
        return self.filter(is_superuser=True, is_staff=True, is_active=True)


class Member(AbstractUser):
    """A user account. Its ratings and other film data belong to its `rater`."""

    first_name = None  # type: ignore[assignment]
    last_name = None  # type: ignore[assignment]
    groups = None  # type: ignore[assignment]
    user_permissions = None  # type: ignore[assignment]

    REQUIRED_FIELDS = []

    objects: ClassVar[Members] = Members()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Upper("username"),
                name="username_is_unique_in_any_case",
                violation_error_message="A member with that username already exists.",
            )
        ]

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        is_new = self._state.adding
        has_new_password = self._password is not None  # type: ignore[attr-defined]
        super().save(*args, **kwargs)
        if is_new:
            Rater.objects.create(member=self)
            return
        # A stale allauth record would reserve the old address and let it reset the password.
        EmailAddress.objects.filter(user=self).exclude(email__iexact=self.email).delete()
        if has_new_password:  # Django invalidates sessions, but not device tokens
            self.devices.all().delete()

    def validate_email_is_unused(self, email: str) -> None:
        """Raise `ValidationError` if another member has `email`, in any letter case."""
        if email and Member.objects.exclude(pk=self.pk).filter(email__iexact=email).exists():
            raise ValidationError("Another member has that address.")

    def clean(self) -> None:
        super().clean()
        if not Member.objects.filter(pk=self.pk, username=self.username).exists():
            validate_new_username(self.username)

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        """Grant `perm` by role: all to admins, and the catalogue's to other staff (editors)."""
        is_editorial = perm.startswith("catalog.")
        return self.is_active and (self.is_superuser or (self.is_staff and is_editorial))

    def has_module_perms(self, app_label: str) -> bool:
        return self.has_perm(f"{app_label}.")

    def get_full_name(self) -> str:
        return self.username

    get_short_name = get_full_name


class Dataset(models.Model):
    """A set of imported raters. They cannot log in, are never shown, and are deleted together."""

    name = models.CharField(max_length=200, unique=True)
    fingerprint = models.CharField(max_length=64, unique=True, editable=False)
    imported_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name


class Gender(models.TextChoices):
    FEMALE = "female"
    MALE = "male"
    OTHER = "other"


class Occupation(models.TextChoices):
    """The occupations of MovieLens 1M, so that its raters inform cold-start recommendations."""

    ACADEMIC = "academic", "Academic or educator"
    ARTIST = "artist"
    CLERICAL = "clerical", "Clerical or administrative"
    STUDENT = "student", "College or university student"
    SERVICE = "service", "Customer service"
    HEALTH = "health", "Doctor or health care"
    MANAGER = "manager", "Executive or manager"
    FARMER = "farmer"
    HOMEMAKER = "homemaker"
    PUPIL = "pupil", "School pupil"
    LAWYER = "lawyer"
    PROGRAMMER = "programmer"
    RETIRED = "retired"
    SALES = "sales", "Sales or marketing"
    SCIENTIST = "scientist"
    SELF_EMPLOYED = "self-employed", "Self-employed"
    ENGINEER = "engineer", "Technician or engineer"
    TRADE = "trade", "Trade or craft"
    UNEMPLOYED = "unemployed"
    WRITER = "writer"
    OTHER = "other"


def get_current_year() -> int:
    return timezone.now().year


def validate_not_future(year: int) -> None:
    # Migration 0001 imports this function by name.
    if year > get_current_year():
        raise ValidationError("That year is still to come.")


class Rater(models.Model):
    """An owner of ratings: either a member, or a user from a dataset."""

    member = models.OneToOneField(Member, models.CASCADE, null=True, editable=False)
    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, editable=False)
    source_id = models.CharField(max_length=100, blank=True, editable=False)

    birth_year = models.PositiveSmallIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1900), validate_not_future]
    )
    # A dataset gives the age at the time of rating, so this value stays constant.
    stated_age = models.PositiveSmallIntegerField(null=True, editable=False)
    gender = models.CharField(max_length=10, choices=Gender, blank=True)
    occupation = models.CharField(max_length=100, choices=Occupation, blank=True)
    time_zone = models.CharField(
        max_length=100,
        blank=True,
        default="",
        db_default="",
        validators=[validate_time_zone],
        help_text="An IANA name. While it is blank, UTC applies.",
    )
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(member__isnull=True) ^ models.Q(dataset__isnull=True),
                name="rater_is_a_member_or_in_a_dataset",
            ),
            models.UniqueConstraint(
                fields=["dataset", "source_id"], name="one_rater_per_source_id"
            ),
        ]

    def __str__(self) -> str:
        return str(self.member or f"{self.dataset} {self.source_id}")

    @property
    def age(self) -> int | None:
        return get_current_year() - self.birth_year if self.birth_year else self.stated_age

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone or "UTC")

    def get_local_date(self, instant: datetime | None = None) -> date:
        """Return the member's date at `instant`, which defaults to now."""
        return timezone.localdate(instant, self.zone)

    def set_time_zone(self, name: str) -> None:
        self.time_zone = name
        self.save(update_fields=["time_zone"])


class Follow(models.Model):
    """A follow request and, after `followed` approves it, the access granted to `follower`."""

    follower = models.ForeignKey(Rater, models.CASCADE, related_name="following", db_index=False)
    followed = models.ForeignKey(Rater, models.CASCADE, related_name="followers")
    is_approved = models.BooleanField(default=False)
    sees_ratings = models.BooleanField(default=False)
    sees_diary = models.BooleanField(default=False, help_text="And the watchlist.")
    may_invite = models.BooleanField(default=False, help_text="To be counted in for tonight.")
    asked_at = models.DateTimeField(auto_now_add=True)

    GRANTS = ("sees_ratings", "sees_diary", "may_invite")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["follower", "followed"], name="followed_once"),
            models.CheckConstraint(
                condition=~models.Q(follower=models.F("followed")), name="follows_another"
            ),
            models.CheckConstraint(
                condition=models.Q(is_approved=True)
                | models.Q(sees_ratings=False, sees_diary=False, may_invite=False),
                name="grants_need_approval",
            ),
        ]

    def __str__(self) -> str:
        return f"follow {self.pk}"


class Device(AbstractAuthToken):
    """A logged-in API client. Only the hash of its token is stored."""

    user = models.ForeignKey(Member, models.CASCADE, related_name="devices")
    name = models.CharField(max_length=100, blank=True)
    # The time of its latest synced change, by the client's clock and by the server's.
    last_client_timestamp = models.DateTimeField(null=True)
    last_server_timestamp = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name or "An app"


class Invitation(models.Model):
    """A single-use permission to sign up. Only the hash of its token is stored."""

    token_hash = models.CharField(max_length=64, unique=True, editable=False)
    note = models.CharField("for whom", max_length=200, blank=True)
    makes_admin = models.BooleanField(default=False, editable=False)
    expires_at = models.DateTimeField(editable=False)

    def __str__(self) -> str:
        return self.note or "Invitation"
