"""Reference timings for importing and training. They need a loaded site, and do not change it."""

import io
import time

import numpy as np
from django.db import connection, transaction
from scipy.sparse import csr_matrix, hstack, identity

from recommender.training import snapshot_loader

RATING_COLUMNS = "rater_id, film_id, stars, rated_at"
COMPONENT_COUNT = 64
EPOCH_COUNT = 20


def time_bare_copy() -> float:
    """Return the seconds to COPY all ratings into a table with the same indexes.

    That table has no foreign keys.
    """
    buffer = io.BytesIO()
    with transaction.atomic(), connection.cursor() as cursor:
        query = f"SELECT {RATING_COLUMNS} FROM catalog_rating ORDER BY id"
        cursor.copy_expert(f"COPY ({query}) TO STDOUT (FORMAT binary)", buffer)
        buffer.seek(0)
        cursor.execute("CREATE TABLE rating_copy (LIKE catalog_rating INCLUDING ALL)")
        start_time = time.perf_counter()
        cursor.copy_expert(
            f"COPY rating_copy ({RATING_COLUMNS}) FROM STDIN (FORMAT binary)", buffer, size=1 << 20
        )
        seconds = time.perf_counter() - start_time
        transaction.set_rollback(True)
    return seconds


def time_stock_lightfm() -> float:
    """Return the seconds for LightFM to fit all ratings with WARP loss, on one thread.

    The item features are the films' identities and genres.
    """
    from lightfm import LightFM

    snapshot = snapshot_loader.load_snapshot()
    ratings = snapshot.build_matrix(snapshot.interactions.is_rated).tocoo()
    genres = csr_matrix(snapshot.films.genres)
    features = hstack([identity(len(snapshot.films)), genres], "csr", np.float32)
    model = LightFM(COMPONENT_COUNT, loss="warp", random_state=0)
    start_time = time.perf_counter()
    model.fit(ratings, item_features=features, epochs=EPOCH_COUNT, num_threads=1)
    return time.perf_counter() - start_time
