import logging

from matinee.operations.config.log_format import RedactingFormatter


def test_disallowed_host_is_logged_in_one_line_with_hint(client, caplog):
    assert client.get("/livez", headers={"Host": "films.example.org"}).status_code == 400
    [line] = caplog.text.splitlines()
    assert "'films.example.org' was refused. If that is this site, set MATINEE_PUBLIC_URL" in line


def test_password_is_redacted_from_traceback():
    error = OSError("redis://:hush@cache:6379/0 and postgres://me:hush@db/films are down")
    record = logging.makeLogRecord({"msg": "Failed", "exc_info": (OSError, error, None)})
    text = RedactingFormatter().format(record)
    assert text.endswith("redis://***@cache:6379/0 and postgres://***@db/films are down")
