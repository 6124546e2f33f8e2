"""The admin page for curated rows."""

from django.contrib import admin

from accounts.editing.admin import ConflictCheckedAdmin, ConflictCheckedInline
from catalog.models import Collection, CollectionEntry

MAX_COLLECTION_FILMS = 200  # each adds form fields, and Django accepts at most 1,000


class CollectionEntryInline(ConflictCheckedInline):
    model = CollectionEntry
    autocomplete_fields = ["film"]
    extra = 5
    max_num = MAX_COLLECTION_FILMS


@admin.register(Collection)
class CollectionAdmin(ConflictCheckedAdmin):
    inlines = [CollectionEntryInline]
    list_display = ["title", "is_pinned", "position"]
    list_editable = ["is_pinned", "position"]
