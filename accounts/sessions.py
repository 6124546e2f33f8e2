"""Django's database session backend, with a prepared query for reads."""

from typing import Any

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from database.prepared import PreparedQuery


@PreparedQuery
def _fetch_session_data(session_key: Any, now: Any) -> Any:
    return Session.objects.filter(pk=session_key, expire_date__gt=now).values_list("session_data")


class SessionStore(db.SessionStore):
    # Django derives the signing salt from this class's name, so a rename ends all sessions.

    def load(self) -> dict[str, Any]:
        is_valid_text = "\0" not in (self.session_key or "")  # PostgreSQL rejects NUL
        if is_valid_text and (rows := _fetch_session_data(self.session_key, timezone.now())):
            [(session_data,)] = rows
            return self.decode(session_data)
        return super().load()
