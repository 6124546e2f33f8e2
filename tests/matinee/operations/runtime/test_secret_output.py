import io
import os
import stat

from django.core.management.base import OutputWrapper

from matinee.operations.runtime.secret_output import write_secret


def test_log_gets_only_the_path_of_a_private_file(settings, tmp_path):
    settings.HOME = tmp_path
    path = tmp_path / "logins.txt"
    path.write_text("outdated")
    log = io.StringIO()
    write_secret(OutputWrapper(log), "hush\n", "The logins", path.name)
    assert log.getvalue() == f"The logins: see {path}\n"
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("hush\n", 0o600)


def test_terminal_gets_the_secret_and_no_file_is_written(settings, tmp_path):
    settings.HOME = tmp_path
    controller_fd, terminal_fd = os.openpty()
    with os.fdopen(controller_fd) as controller, os.fdopen(terminal_fd, "w") as terminal:
        write_secret(OutputWrapper(terminal), "hush\n", "The logins", "logins.txt")
        assert controller.readline() == "hush\n"
    assert not any(tmp_path.iterdir())
