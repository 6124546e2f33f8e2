import pytest
from celery import current_app
from django import forms

from catalog.sources.base import Source
from catalog.sources.updates import registry
from jobs.models import Job
from tests.support.datasets import create_film


class ThresholdForm(forms.Form):
    min_votes = forms.IntegerField(label="Minimum votes", initial=1000, min_value=1)


class FakeSource(Source):
    """Calls `side_effect`, if any, and then creates one film with its own title."""

    description = "Brings <films>."
    terms = "For personal use."
    terms_url = "https://terms.example/"
    options_form_class = ThresholdForm
    is_default = True

    def __init__(self, name, calls, **attributes):
        self.name, self.title = name, name.title()
        self.calls = calls
        self.side_effect = None
        self.films = []
        vars(self).update(attributes)

    def update_films(self, state, progress):
        self.calls.append(self.name)
        self.received_options = self.get_options(state)
        self.received_checkpoint = dict(state.checkpoint)
        state.save_checkpoint(offset=len(self.calls))
        if self.side_effect:
            self.side_effect()
        self.films = self.films or [create_film(self.title, year=2023)]
        return "Added 1 film."

    def remove_data(self):
        while self.films:
            self.films.pop().delete()


@pytest.fixture
def calls():
    """The names of the sources that have been updated, in order."""
    return []


@pytest.fixture(autouse=True)
def sources(db, calls, monkeypatch, settings):
    settings.CONTACT = "owner@films.example"
    fake_sources = (
        FakeSource("first", calls),
        FakeSource("second", calls, requires_contact=True),
        FakeSource("manual", calls, is_default=False, refresh_interval=None),
    )
    monkeypatch.setattr(registry, "SOURCES", fake_sources)
    return fake_sources


@pytest.fixture
def run_jobs():
    """A function that runs the queued jobs of sources in order, as a worker would."""
    from catalog import tasks

    def run_queued_jobs():
        task_names = [tasks.update_source.name, tasks.remove_source.name]
        while job := Job.objects.filter(task__in=task_names, state=Job.State.QUEUED).last():
            current_app.tasks[job.task](job.pk)

    return run_queued_jobs
