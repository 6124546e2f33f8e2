from catalog.models.curation import Collection, CollectionEntry, DeletedFilm, MergedFilm
from catalog.models.films import Credit, DatasetFilm, Film, Genre, Person, Tag
from catalog.models.imports import (
    CatalogImport,
    CatalogRow,
    FilmRequest,
    HistoryEntry,
    HistoryImport,
    MatchAnswer,
)
from catalog.models.library import (
    Dismissal,
    IgnoredFilm,
    LibraryChange,
    Rating,
    Review,
    SupersededEntry,
    Viewing,
    WatchlistEntry,
)
from catalog.models.lists import FilmList, ListEntry
from catalog.models.lookups import FetchedImage, SourceLookup, TmdbDetails
from catalog.models.posters import DiscardedPoster
from catalog.models.sources import OperatorContact, SourceState
from catalog.models.statistics import PublishedRating, PublishedSum
from catalog.models.sync import LastWrite, SyncResult
from catalog.models.webhooks import Delivery, Webhook

__all__ = [
    "CatalogImport",
    "CatalogRow",
    "Collection",
    "CollectionEntry",
    "Credit",
    "DatasetFilm",
    "DeletedFilm",
    "Delivery",
    "DiscardedPoster",
    "Dismissal",
    "FetchedImage",
    "Film",
    "FilmList",
    "FilmRequest",
    "Genre",
    "HistoryEntry",
    "HistoryImport",
    "IgnoredFilm",
    "LastWrite",
    "LibraryChange",
    "ListEntry",
    "MatchAnswer",
    "MergedFilm",
    "OperatorContact",
    "Person",
    "PublishedRating",
    "PublishedSum",
    "Rating",
    "Review",
    "SourceLookup",
    "SourceState",
    "SupersededEntry",
    "SyncResult",
    "Tag",
    "TmdbDetails",
    "Viewing",
    "WatchlistEntry",
    "Webhook",
]
