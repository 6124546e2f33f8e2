"""A small history import does not share its worker processes with large ones."""

import pytest

from catalog import task_names
from catalog.importing import workflow
from catalog.models import HistoryImport
from jobs.limits import get_task_group
from tests.support.histories import build_import_file, preview_history

TWO_FILMS = "Title,Year\nUp,2009\nHeat,1995\n"


def test_small_imports_have_their_own_task_group():
    group = get_task_group(task_names.IMPORT_SMALL_HISTORY)
    assert group.name not in {"default", get_task_group(task_names.IMPORT_HISTORY).name}


@pytest.mark.parametrize(
    ("extra_byte_count", "expected_task"),
    [(0, task_names.IMPORT_SMALL_HISTORY), (1, task_names.IMPORT_HISTORY)],
)
def test_upload_size_selects_the_task_that_reads_it(member, extra_byte_count, expected_task):
    content = TWO_FILMS.ljust(workflow.MAX_SMALL_UPLOAD_BYTES + extra_byte_count)
    run = workflow.start_import(HistoryImport, build_import_file(content), rater=member.rater)
    assert run.job.task == expected_task


@pytest.mark.parametrize(
    ("max_entry_count", "expected_task"),
    [(2, task_names.IMPORT_SMALL_HISTORY), (1, task_names.IMPORT_HISTORY)],
)
def test_entry_count_selects_the_task_that_applies_it(
    member, monkeypatch, max_entry_count, expected_task
):
    monkeypatch.setattr(workflow, "MAX_SMALL_ENTRY_COUNT", max_entry_count)
    run = preview_history(member.rater, TWO_FILMS)
    workflow.confirm_import(run)
    assert run.job.task == expected_task
