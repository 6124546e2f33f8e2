from django.db import OperationalError, connection


def raise_operational_error(*_):
    raise OperationalError("connection lost")


def test_site_is_alive_but_not_ready_during_database_outage(client, db):
    assert client.get("/readyz").status_code == 200
    with connection.execute_wrapper(raise_operational_error):
        assert client.get("/livez").status_code == 200
        assert client.get("/readyz").status_code == 503


def test_request_during_database_outage_gets_503_and_logs_one_line(client, db, caplog):
    client.raise_request_exception = False
    with connection.execute_wrapper(raise_operational_error):
        response = client.get("/films/")
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    [line] = caplog.text.splitlines()
    assert line.endswith("A request found the database unavailable: connection lost")
