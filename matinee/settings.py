"""Django settings. Operators change them through environment variables: see docs/operating.md."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from matinee.operations.config import environment, log_format
from matinee.operations.config.data_directory import (
    load_or_create_secret_key,
    prepare_data_directory,
)
from matinee.operations.embedded_postgres.server import EmbeddedPostgres

env = environ.Env()

HOME = prepare_data_directory()
_package_directory = Path(__file__).parent
# A wheel has `templates` and `static` inside the package, and a checkout has them beside it.
_is_wheel = (_package_directory / "templates").is_dir()
_asset_directory = _package_directory if _is_wheel else _package_directory.parent

DEBUG = env.bool("MATINEE_DEBUG", False)
SECRET_KEY = os.environ.get("MATINEE_SECRET_KEY") or load_or_create_secret_key(HOME)
WEB_WORKERS = env.str("MATINEE_WEB_WORKERS", "") or str(min(os.cpu_count() or 1, 4))
if not re.fullmatch(r"[1-9]\d*", WEB_WORKERS):
    raise ImproperlyConfigured("MATINEE_WEB_WORKERS must be a number above zero.")

# Access and security

PUBLIC_URL = env.str("MATINEE_PUBLIC_URL", "").rstrip("/")
if PUBLIC_URL and not re.fullmatch(r"https?://[\w.-]+(:\d+)?", PUBLIC_URL):
    raise ImproperlyConfigured("MATINEE_PUBLIC_URL must look like https://films.example.org")
_public_url_parts = urlsplit(PUBLIC_URL)

SIGNUP = env.str("MATINEE_SIGNUP", "") or ("invite" if PUBLIC_URL else "open")
if SIGNUP not in {"open", "invite", "closed"}:
    raise ImproperlyConfigured("MATINEE_SIGNUP must be open, invite or closed.")
# Where strangers can sign up, what they type must not reach everyone's catalogue unchecked.
FILM_APPROVAL = env.bool("MATINEE_FILM_APPROVAL", SIGNUP == "open" and bool(PUBLIC_URL))

ALLOWED_HOSTS = ["127.0.0.1", "[::1]", "localhost", *filter(None, [_public_url_parts.hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
CSRF_FAILURE_VIEW = "matinee.http.drafts.handle_csrf_failure"
_uses_https = _public_url_parts.scheme == "https"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _uses_https
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _uses_https else 0
TRUSTED_PROXIES = environment.read_networks(
    "MATINEE_PROXIES", "127.0.0.1,::1" if PUBLIC_URL else ""
)
SILENCED_SYSTEM_CHECKS = [
    "security.W005",  # HSTS for subdomains: they may belong to other sites
    "security.W008",  # the redirect to HTTPS: the reverse proxy does it
    "security.W021",  # HSTS preloading: it requires HSTS for subdomains
]
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}

# Application

INSTALLED_APPS = [
    "matinee",
    "recommender",
    "catalog",
    "accounts",
    "jobs",
    "matinee.admin_site.MatineeAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.usersessions",
    "corsheaders",
    "django_htmx",
    "drf_spectacular",
    "knox",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "matinee.http.compression.CompressionMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "matinee.api.common.middleware.APIConventionsMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "matinee.http.time_zones.adopt_browser_time_zone",
    "matinee.http.drafts.DraftMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "matinee.request_limits.RequestLimitMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "matinee.http.redirects.redirect_merged_films",
    "matinee.http.deadlines.limit_service_time",
    "catalog.films.cache.pin_catalog_version",
]
ROOT_URLCONF = "matinee.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_asset_directory / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "matinee.operations.config.log_format.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s[%(process)d]: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"filters": [log_format.shorten_database_outage_record]},
        "django.security": {"level": "WARNING"},  # logs the reason for a CSRF failure
        "django.security.DisallowedHost": {"filters": [log_format.shorten_disallowed_host_record]},
        "celery.worker.consumer.consumer": {
            "filters": [log_format.shorten_unregistered_task_record]
        },
        "gunicorn.error": {"handlers": [], "propagate": True},  # its handler would not redact URLs
        "database": {"level": "INFO"},
        "jobs": {"level": "INFO"},
        "matinee": {"level": "INFO"},
    },
}

# Storage

_database_url = environment.read_url(
    "DATABASE_URL", "postgres://user:password@host/name", "postgresql"
)
EMBEDDED_DATABASE = not _database_url
if EMBEDDED_DATABASE:
    _database_settings = EmbeddedPostgres(HOME).get_django_settings()
else:
    _database_settings = env.db_url_config(_database_url)
DATABASES = {"default": {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True, **_database_settings}}
DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
CACHES = {
    # Rate limits are stored here, so all processes must share this cache.
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "matinee_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    "template_fragments": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 3000},
    },
}
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "models": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": HOME / "models"},
    },
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"},
}
S3_OPTIONS = environment.read_s3_options("MATINEE_STORAGE_URL")
if S3_OPTIONS:
    STORAGES |= {
        alias: {
            "BACKEND": "matinee.operations.config.s3_storage.PrivateS3Storage",
            "OPTIONS": {"key_prefix": key_prefix},
        }
        for alias, key_prefix in {"default": "uploads", "models": "models"}.items()
    }
CLUSTER_VARIABLE_IS_SET = {  # a site on several machines needs all four
    name: bool(os.environ.get(name))
    for name in ("DATABASE_URL", "CELERY_BROKER_URL", "MATINEE_STORAGE_URL", "MATINEE_SECRET_KEY")
}
MODEL_CACHE = HOME / "model-cache"
HUB_URL = env.str("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
ENCODER_CACHE = HOME / "downloads" / "encoder"
_encoder_directory = env.str("MATINEE_ENCODER_DIRECTORY", "")
ENCODER_DIRECTORY = Path(_encoder_directory).expanduser().resolve() if _encoder_directory else None
MOVIELENS_URL = env.str(
    "MATINEE_MOVIELENS_URL", "https://files.grouplens.org/datasets/movielens"
).rstrip("/")
MEDIA_ROOT = HOME / "uploads"
MEDIA_URL = "/uploads/"
FILE_UPLOAD_PERMISSIONS = 0o600
STATIC_ROOT = HOME / "static"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_asset_directory / "static"]
STATICFILES_FINDERS = [
    "django.contrib.staticfiles.finders.FileSystemFinder",
    "django.contrib.staticfiles.finders.AppDirectoriesFinder",
    "matinee.api.common.swagger_assets.SwaggerFinder",
]

# Film details and posters

CONTACT = " ".join(env.str("MATINEE_CONTACT", "").split())
IMDB_URL = env.str("MATINEE_IMDB_URL", "https://datasets.imdbws.com").rstrip("/")
WIKIDATA_API_URL = env.str("MATINEE_WIKIDATA_API_URL", "https://www.wikidata.org/w/api.php")
# The successor of query.wikidata.org, whose Blazegraph service ends in June 2027.
WIKIDATA_SPARQL_URL = env.str(
    "MATINEE_WIKIDATA_SPARQL_URL", "https://query-next.wikidata.org/sparql"
)
WIKIPEDIA_API_URL = env.str("MATINEE_WIKIPEDIA_API_URL", "https://en.wikipedia.org/w/api.php")
WIKIPEDIA_IMAGE_URLS = env.list(
    "MATINEE_WIKIPEDIA_IMAGE_URLS",
    default=["https://upload.wikimedia.org", "https://thumb.wikimedia.org"],
)
TMDB_URL = env.str("MATINEE_TMDB_URL", "https://api.themoviedb.org/3").rstrip("/")
TMDB_TOKEN = os.environ.get("MATINEE_TMDB_TOKEN", "").strip()
if not re.fullmatch(r"[!-~]*", TMDB_TOKEN):
    raise ImproperlyConfigured("MATINEE_TMDB_TOKEN must be TMDB's API Read Access Token alone.")

# Accounts

AUTH_USER_MODEL = "accounts.Member"
AUTHENTICATION_BACKENDS = ["accounts.authentication.Backend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
SESSION_ENGINE = "accounts.sessions"
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "accounts.adapter.AccountAdapter"
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_FORMS = {
    "change_password": "accounts.forms.ChangePasswordForm",
    "signup": "accounts.forms.SignupForm",
}
# A household shares one IP address, so that limit is well above the limit per username.
ACCOUNT_RATE_LIMITS = {
    "login_failed": "30/m/ip,5/5m/key",
    "login_failed_total": "50/5m/key",
    "confirm_password": "5/5m/key",
}
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["username*", "email", "password1*"]
ACCOUNT_SIGNUP_REDIRECT_URL = "welcome"
MEMBER_SETTINGS_BACKEND = "matinee.services.member_settings.MemberSettings"
PASSWORD_RESET_TIMEOUT = 24 * 3600

_smtp_options = environment.read_smtp_options("MATINEE_EMAIL_URL")
HAS_MAIL = bool(_smtp_options)
MAILERS = {"default": {"OPTIONS": {"host": "localhost", "timeout": 10, **_smtp_options}}}
DEFAULT_FROM_EMAIL = (
    env.str("MATINEE_EMAIL_FROM", "") or f"matinee@{_public_url_parts.hostname or 'localhost'}"
)

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "matinee.api.common.authentication.DeviceTokenAuthentication"
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
    "DEFAULT_PARSER_CLASSES": [
        "matinee.api.common.parsers.DepthLimitedJSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["matinee.api.common.renderers.FastJSONRenderer"],
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "matinee.api.common.errors.handle_api_exception",
    "URL_FORMAT_OVERRIDE": None,
    "DEFAULT_SCHEMA_CLASS": "matinee.api.common.schema.OperationSchema",
    "DEFAULT_THROTTLE_RATES": {"register": "20/min", "login": "30/min", "reset": "20/min"},
    "NUM_PROXIES": 0,  # `config.reverse_proxy` has already set REMOTE_ADDR
}
KNOX_TOKEN_MODEL = "accounts.Device"
MIGRATION_MODULES = {"knox": None}  # they would create a table for the swapped-out model
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer", "TOKEN_TTL": None}
SPECTACULAR_SETTINGS = {
    "TITLE": "Matinee",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "DESCRIPTION": "Log in or register, then choose **Authorize** and give the token.",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "ENUM_NAME_OVERRIDES": {
        "RowKindEnum": "matinee.api.common.film_listing.ROW_KIND_VALUES",
        "FilmKindEnum": "catalog.models.films.Film.Kind",
        "RoleEnum": "catalog.models.films.Credit.Role",
        "ShelfEnum": "catalog.models.library.SIMPLE_SHELVES",
        "ImportStateEnum": "catalog.models.imports.ImportState",
        "JobStateEnum": "jobs.models.Job.State",
        "EntryOutcomeEnum": "catalog.models.imports.RowOutcome",
        "ChangeOutcomeEnum": "catalog.models.sync.SyncResult.Outcome",
    },
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "matinee.api.common.schema.require_response_fields",
    ],
}
CORS_ALLOWED_ORIGINS = env.list("MATINEE_CORS_ORIGINS", default=[])
_ORIGIN_PATTERN = r"[a-z][\w+.-]*://[\w.-]+(:\d+)?"
if not all(re.fullmatch(_ORIGIN_PATTERN, origin) for origin in CORS_ALLOWED_ORIGINS):
    raise ImproperlyConfigured("MATINEE_CORS_ORIGINS must look like https://app.example.org")
CORS_URLS_REGEX = r"^/api/"
CORS_ALLOW_HEADERS = ["authorization", "content-type", "if-none-match"]
CORS_EXPOSE_HEADERS = ["content-disposition", "etag", "retry-after", "undo"]

# Background jobs

_broker_url = environment.read_url(
    "CELERY_BROKER_URL", "redis://:password@host:6379/0", "rediss", "redis+socket", "amqp", "amqps"
)
CELERY_BROKER_URL = _broker_url or "filesystem://localhost"
if not _broker_url:
    CELERY_BROKER_TRANSPORT = "jobs.broker:DirectoryTransport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"directory": str(HOME / "broker"), "polling_interval": 0.25}
CELERY_BEAT_SCHEDULE = {
    task_name: {"task": task_name, "schedule": interval_seconds}
    for task_name, interval_seconds in {
        "jobs.requeue_lost_jobs": 10,
        "recommender.retrain_if_due": 20,
        "catalog.schedule_source_updates": 60,
        "catalog.expire_posters": 300,
        "matinee.schedule_maintenance": 300,
    }.items()
}
CELERY_TASK_QUEUES: dict[str, dict] = {"celery": {}, "training": {"routing_key": "training"}}
CELERY_TASK_ROUTES = {"recommender.retrain_model": {"queue": "training"}}
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # requests must not block; lost jobs are requeued
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0  # no limit: `TASK_GROUPS` decides what starts
# Each group has its own processes in a worker, so that no kind of task can delay another kind.
TASK_GROUPS: dict[str, dict] = {
    name: {"concurrency": concurrency, "timeout_minutes": timeout_minutes, "tasks": task_names}
    for name, concurrency, timeout_minutes, task_names in [
        ("scheduler", len(CELERY_BEAT_SCHEDULE), 60, list(CELERY_BEAT_SCHEDULE)),
        ("history imports", 3, 15, ["catalog.import_history"]),
        ("small history imports", 2, 15, ["catalog.import_small_history"]),
        ("training", 1, 24 * 60, ["recommender.retrain_model"]),
        ("embedding", 1, 24 * 60, ["recommender.embed_summaries"]),
        ("maintenance", 2, 12 * 60, ["matinee.create_daily_backup", "matinee.prune_expired_data"]),
        ("lab", 2, 24 * 60, ["recommender.compare_methods", "recommender.preview_method"]),
        ("film sources", 2, 24 * 60, ["catalog.update_source", "catalog.remove_source"]),
        ("default", 2, 2 * 60, []),
    ]
}
