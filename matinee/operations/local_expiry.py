"""Expiry of the copies in this machine's data directory.

The supervisor runs it, because a job reaches only one machine, and never one without a worker.
"""

import logging

from django.db import Error

from database.errors import format_error_line
from matinee.operations.backups.expiry import delete_expired_backups
from recommender.embeddings.encoder_files import sync_local_files
from recommender.training.local_copies import prune_local_copies

logger = logging.getLogger(__name__)


def delete_expired_local_copies() -> None:
    """Delete expired backups and cached models, and update the copy of the encoder.

    Log a failure, because the next call retries.
    """
    for delete_copies in (delete_expired_backups, prune_local_copies, sync_local_files):
        try:
            delete_copies()
        except (Error, OSError) as error:
            logger.error("%s failed: %s", delete_copies.__name__, format_error_line(error))
