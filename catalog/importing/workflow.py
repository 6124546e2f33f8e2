"""The state machine of an import, from upload to undo, for histories and catalogue files.

A page or endpoint requests a step, which changes the import's state and queues a job. The job
runs the step. A request that does not apply to the current state is ignored, so each is safe to
repeat.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Length

from catalog import task_names
from catalog.importing import limits, uploads
from catalog.importing.errors import BadInputError
from catalog.importing.questions import ImportQuestions, UnansweredQuestionError
from catalog.importing.uploads import ImportFile
from catalog.models import CatalogImport, HistoryImport
from catalog.models.imports import BUSY_STATES, DRAFT_STATES, ImportState
from jobs.models import Job
from jobs.progress import ProgressTracker
from jobs.queue import cancel_job, enqueue_job

type AnyImport = CatalogImport | HistoryImport

MAX_DRAFTS = 5  # per owner, because each draft stores its upload
# A step of a history import within both limits takes seconds, and does not wait for larger ones.
MAX_SMALL_UPLOAD_BYTES = limits.SIZE_EXEMPT_ROWS * limits.MIN_BYTES_PER_ROW
MAX_SMALL_ENTRY_COUNT = 1_000
CANCELLED_NOTE = "Reading the file was cancelled."
_CANCELLABLE_STATES = (ImportState.READING, ImportState.APPLYING)
_STATE_AFTER_STEP = {
    ImportState.READING: ImportState.READY,
    ImportState.APPLYING: ImportState.DONE,
    ImportState.UNDOING: ImportState.UNDONE,
}


class StepInterruptedError(Exception):
    """The import was cancelled, deleted or taken over by another job during a step."""


class ImportBlockedError(BadInputError):
    """The import cannot be applied yet, and stays a preview."""


@transaction.atomic
def start_import[ImportT: (CatalogImport, HistoryImport)](
    model: type[ImportT], upload: ImportFile, **owner_fields: Any
) -> ImportT:
    """Create an import of `upload`, queue its preview, and delete the owner's oldest drafts.

    `owner_fields` is `rater=` for a history and `author=` for a catalogue file.
    """
    file_name = uploads.clean_file_name(upload.name)
    uploads.check_upload_size(file_name, len(upload.data))
    own_imports = model.objects.filter(**owner_fields)
    being_read = own_imports.filter(state=ImportState.READING, job__state__in=Job.UNFINISHED_STATES)
    if being_read.count() >= MAX_DRAFTS:
        raise BadInputError("Your earlier files are still being read. Try again when they are.")
    draft_ids = own_imports.filter(state__in=DRAFT_STATES).values("pk")  # newest first
    own_imports.filter(pk__in=draft_ids[MAX_DRAFTS - 1 :]).delete()

    run = model.objects.create(file_name=file_name, upload=upload.data, **owner_fields)
    retry_import(run)
    return run


def submit_answers(run: AnyImport, answers: Mapping[str, str]) -> None:
    """Read the file again with those of `answers` that are choices of `run.questions`."""
    valid_answers = {
        question["name"]: answers[question["name"]]
        for question in run.questions
        if answers.get(question["name"]) in dict(question["choices"])
    }
    _queue_step(
        run,
        [ImportState.ASKING, ImportState.READY],
        state=ImportState.READING,
        answers=run.answers | valid_answers,
    )


def confirm_import(run: AnyImport) -> None:
    _queue_step(run, [ImportState.READY], state=ImportState.APPLYING, note="")


def undo_import(run: AnyImport) -> None:
    """Queue the undo of `run`, unless a later history import must be undone first."""
    if isinstance(run, HistoryImport) and run.get_blocking_import():
        return
    _queue_step(run, [ImportState.DONE], state=ImportState.UNDOING)


def retry_import(run: AnyImport) -> None:
    """Queue a job for the step that `run` is waiting for, unless it has one."""
    if run.has_stalled:
        _queue_step(run, BUSY_STATES, note="")


def cancel_import(run: AnyImport) -> None:
    """Stop reading or applying `run`, and undo whatever it has written. An undo is not stopped."""
    cancellable = _select_import(run).filter(state__in=_CANCELLABLE_STATES)
    # First, because a job that is blocked in a batch releases the row only when its process exits.
    for job in Job.objects.filter(pk__in=cancellable.values("job")):
        cancel_job(job)
    with transaction.atomic():
        stored_run = cancellable.select_for_update(no_key=True).first()
        if stored_run is None:
            return
        if stored_run.is_partial:
            _queue_step(run, [ImportState.APPLYING], state=ImportState.UNDOING)
        elif stored_run.state == ImportState.APPLYING:
            cancellable.update(state=ImportState.READY)
        else:
            cancellable.update(state=ImportState.REFUSED, note=CANCELLED_NOTE, upload=b"")
    run.refresh_from_db()


@transaction.atomic
def discard_import(run: AnyImport) -> None:
    """Delete `run` if it has no effect: it is a draft, is undone, or stalled before writing."""
    stored_run = _select_import(run).select_for_update(no_key=True).first()
    if stored_run is None or stored_run.is_partial:
        return
    is_abandoned = stored_run.has_stalled and stored_run.state in _CANCELLABLE_STATES
    if is_abandoned or stored_run.is_draft or stored_run.state == ImportState.UNDONE:
        stored_run.delete()


def request_step(run: AnyImport, step: str, answers: Mapping[str, str]) -> None:
    """Request the `step` that a form or API call names. An unknown `step` is ignored.

    Confirming with changed `answers` builds a new preview instead, which the owner must see first.
    """
    has_changed_answers = any(
        answers.get(question["name"], question["answer"]) != question["answer"]
        for question in run.questions
    )
    if step == "answer" or (step == "confirm" and has_changed_answers):
        submit_answers(run, answers)
    elif step == "confirm":
        confirm_import(run)
    elif step == "undo":
        undo_import(run)
    elif step == "retry":
        retry_import(run)
    elif step == "cancel":
        cancel_import(run)
    elif step == "discard":
        discard_import(run)


def run_pending_step[ImportT: (CatalogImport, HistoryImport)](
    imports: QuerySet[ImportT],
    steps_by_state: Mapping[ImportState, Callable[[ImportT, ProgressTracker], None]],
    progress: ProgressTracker,
    *,
    is_atomic: bool = True,
) -> str:
    """Run the step that the one import in `imports` is waiting for, and return the job's summary.

    Unless `is_atomic` is set, the step must write in `lock_import` blocks, and be resumable. It
    saves any field of the import that it changes, except `note` and `questions`.
    """
    run = imports.filter(state__in=BUSY_STATES).select_related("job").first()
    if run is None:
        return "Nothing was left to do."
    state = ImportState(run.state)
    run.note = ""
    try:
        try:
            with transaction.atomic() if is_atomic else nullcontext():
                steps_by_state[state](run, progress)
                finish_step(run, _STATE_AFTER_STEP[state])
        except UnansweredQuestionError:
            finish_step(run, ImportState.ASKING)
        except BadInputError as error:
            run.note = str(error)
            is_blocked = isinstance(error, ImportBlockedError)
            finish_step(run, ImportState.READY if is_blocked else ImportState.REFUSED)
    except StepInterruptedError:
        return f"Import {run.pk}: interrupted."
    return f"Import {run.pk}: {run.get_state_display().lower()}."


def finish_step(run: AnyImport, next_state: ImportState) -> None:
    with lock_import(run):
        run.state = next_state
        run.save(update_fields=["state", "note", "questions"])
        if next_state not in {ImportState.ASKING, ImportState.READY}:
            _select_import(run).update(upload=b"")


@contextmanager
def lock_import(run: AnyImport) -> Iterator[None]:
    """Lock the row of `run` in a transaction, or raise `StepInterruptedError` if `run` is stale.

    Load `run` together with its job. To avoid deadlocks, take this lock before the library's.
    """
    with transaction.atomic():
        locked_runs = _select_import(run).select_for_update(no_key=True).only("state", "job")
        stored_run = locked_runs.first()
        if stored_run is None or _get_fencing_token(stored_run) != _get_fencing_token(run):
            raise StepInterruptedError
        yield


def read_upload[ResultT](
    run: AnyImport, read_file: Callable[[ImportFile, ImportQuestions], ResultT]
) -> ResultT:
    """Call `read_file` on the upload of `run`, and set `run.questions` even if it raises."""
    questions = ImportQuestions(run.answers)
    try:
        return read_file(ImportFile(run.file_name, bytes(run.upload)), questions)
    finally:
        run.questions = questions.asked


@transaction.atomic
def _queue_step(run: AnyImport, from_states: Iterable[ImportState], **field_values: Any) -> None:
    """If the stored `run` is in one of `from_states`, set `field_values` and queue its job."""
    if _select_import(run).filter(state__in=from_states).update(**field_values):
        owner_key = f"rater {run.rater_id}" if isinstance(run, HistoryImport) else "catalogue"
        job = enqueue_job(_select_task_name(run), run.pk, owner_key=owner_key)
        _select_import(run).update(job=job)
    run.refresh_from_db()


def _select_task_name(run: AnyImport) -> str:
    if isinstance(run, CatalogImport):
        return task_names.IMPORT_CATALOG
    byte_count = _select_import(run).values_list(Length("upload"), flat=True).get()
    if byte_count <= MAX_SMALL_UPLOAD_BYTES and run.entries.count() <= MAX_SMALL_ENTRY_COUNT:
        return task_names.IMPORT_SMALL_HISTORY
    return task_names.IMPORT_HISTORY


def _get_fencing_token(run: AnyImport) -> tuple[object, ...]:
    """Return the values that change when the job attempt that loaded `run` must stop writing."""
    return run.state, run.job_id, run.job and run.job.attempts, run.has_stalled


def _select_import(run: AnyImport) -> QuerySet[Any]:
    return type(run).objects.filter(pk=run.pk)
