import stat

from tests.support.processes import SiteProcess


def read_settings(data_directory, **environment):
    """Return the repr of each setting, as a new process in `data_directory` sees it."""
    output = SiteProcess(data_directory, **environment).run_command("diffsettings", "--all").stdout
    lines = [line.removeprefix("### ").removesuffix("  ###") for line in output.splitlines()]
    return dict(line.split(" = ", 1) for line in lines)


def test_defaults_are_safe(tmp_path):
    values = read_settings(tmp_path / "first")
    assert (values["DEBUG"], values["SIGNUP"]) == ("False", "'open'")
    assert values["ALLOWED_HOSTS"] == "['127.0.0.1', '[::1]', 'localhost']"
    assert values["SECRET_KEY"] == read_settings(tmp_path / "first")["SECRET_KEY"]
    assert values["SECRET_KEY"] != read_settings(tmp_path / "second")["SECRET_KEY"]
    assert stat.S_IMODE((tmp_path / "first/secret-key").stat().st_mode) == 0o600


def test_public_url_requires_invitations_and_secure_cookies(tmp_path):
    values = read_settings(tmp_path, MATINEE_PUBLIC_URL="https://films.example.org/")
    assert (values["SIGNUP"], values["SESSION_COOKIE_SECURE"]) == ("'invite'", "True")
    assert values["FILM_APPROVAL"] == "False"
    assert values["CSRF_TRUSTED_ORIGINS"] == "['https://films.example.org']"


def test_new_films_need_approval_where_strangers_can_sign_up(tmp_path):
    public_url = "https://films.example.org"
    values = read_settings(tmp_path, MATINEE_PUBLIC_URL=public_url, MATINEE_SIGNUP="open")
    assert values["FILM_APPROVAL"] == "True"


def test_invalid_setting_is_reported_in_one_line(tmp_path):
    result = SiteProcess(tmp_path, MATINEE_PUBLIC_URL="films.example.org").run_command("check")
    assert result.stderr == "MATINEE_PUBLIC_URL must look like https://films.example.org\n"


def test_content_security_policy_forbids_inline_and_external_sources(client, db):
    policy = client.get("/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
