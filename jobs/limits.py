"""The concurrency limit and timeout of a task, from the setting `TASK_GROUPS`."""

from datetime import timedelta
from typing import NamedTuple

from django.conf import settings

DEFAULT_GROUP_NAME = "default"


class TaskGroup(NamedTuple):
    """Tasks that share `concurrency` processes in each worker. No other task uses those."""

    name: str
    concurrency: int
    timeout: timedelta  # of one attempt


def get_task_group(task_name: str) -> TaskGroup:
    groups = settings.TASK_GROUPS
    matching_names = (name for name, group in groups.items() if task_name in group["tasks"])
    name = next(matching_names, DEFAULT_GROUP_NAME)
    timeout = timedelta(minutes=groups[name]["timeout_minutes"])
    return TaskGroup(name, groups[name]["concurrency"], timeout)
