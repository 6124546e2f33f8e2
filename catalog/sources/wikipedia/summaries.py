"""The source of summaries."""

from datetime import timedelta

from django.db.models import Q

from catalog.films.external_details import WIKIPEDIA_LICENSE_URL, WIKIPEDIA_SOURCE_NAME
from catalog.films.writing.provenance import build_writable_filter
from catalog.films.writing.source_removal import remove_source
from catalog.films.writing.source_writes import write_source_records
from catalog.models import Film, SourceState
from catalog.sources.base import Source
from catalog.sources.lookups.schedule import NOTHING_DUE_SUMMARY, LookupSchedule
from catalog.sources.wikipedia import wikipedia_client
from catalog.sources.wikipedia.lead_text import build_summary
from jobs.progress import ProgressTracker


class WikipediaSummarySource(Source):
    name = WIKIPEDIA_SOURCE_NAME
    title = "Wikipedia"
    description = (
        "A summary of each film, from the English article that Wikidata names. "
        "The best-known films come first."
    )
    terms = "The text is under CC BY-SA 4.0. Each summary is shown with a link to its article."
    terms_url = WIKIPEDIA_LICENSE_URL
    is_default = True
    requires_contact = True
    schedule = LookupSchedule(name, timedelta(days=90))

    def update_films(self, state: SourceState, progress: ProgressTracker) -> str:
        # A film that has lost its article is included, so that its summary is withdrawn.
        films = Film.objects.filter(build_writable_filter(self.name, "summary"))
        films = films.exclude(Q(wikipedia_title="", summary=""))
        due_count, saved_count = self.schedule.look_up_due_films(
            wikipedia_client.list_articles(films),
            wikipedia_client.fetch_leads,
            self._save_summaries,
            progress,
        )
        if not due_count:
            return NOTHING_DUE_SUMMARY
        return f"Films looked up: {due_count:,}. Summaries changed: {saved_count:,}."

    def remove_data(self) -> None:
        self.schedule.delete_lookups()
        remove_source(self.name)

    def _save_summaries(self, leads: dict[int, str]) -> int:
        records = [
            {"id": film_id, "summary": build_summary(lead)} for film_id, lead in leads.items()
        ]
        return write_source_records(self.name, records, may_create=False).updated_count
