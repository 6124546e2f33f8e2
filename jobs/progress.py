"""Progress reporting for long-running work."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from tqdm import tqdm

_BAR_FORMAT = "{desc:<23} {percentage:3.0f}% |{bar:30}| {elapsed}"


class ProgressTracker(Protocol):
    """Yields each of `steps`, and reports the completed fraction under `label`."""

    def __call__[T](self, label: str, steps: Sequence[T]) -> Iterable[T]: ...


def ignore_progress[T](label: str, steps: Sequence[T]) -> Iterable[T]:
    return steps


def show_progress_bar[T](label: str, steps: Sequence[T]) -> Iterable[T]:
    return tqdm(steps, label, bar_format=_BAR_FORMAT, disable=not len(steps))


def create_text_progress_tracker(write_text: Callable[[str], object]) -> ProgressTracker:
    """Return a tracker that passes a text such as "Loading: 40%" to `write_text` at each step."""

    def track_progress[T](label: str, steps: Sequence[T]) -> Iterable[T]:
        for index, step in enumerate(steps):
            write_text(f"{label}: {index / len(steps):.0%}")
            yield step

    return track_progress
