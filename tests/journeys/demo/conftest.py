import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Message

from tests.support.processes import SiteProcess, create_traversable_directory, find_free_port

ADD_DETAILS_SCRIPT = """
from catalog.models import Film, Person
director = Person.objects.create(name="Akira Kurosawa")
for film in Film.objects.filter(title__in=["Seven Samurai", "Rashomon", "Ran"]):
    film.credits.create(person=director, role="director")
Film.objects.filter(rating_count__gt=20).update(runtime=110)
Film.objects.filter(genres__name="Western").update(runtime=170)
"""


class Inbox(Message, list):
    def handle_message(self, message):
        self.append(message)


@pytest.fixture(scope="package")
def demo():
    """A running demo site, with an SMTP server and some details that the starter films lack."""
    inbox = Inbox()
    smtp_server = Controller(inbox, "127.0.0.1", find_free_port())
    smtp_server.start()
    with create_traversable_directory() as directory:
        site = SiteProcess(
            directory / "home", MATINEE_EMAIL_URL=f"smtp://127.0.0.1:{smtp_server.port}"
        )
        with site.run_server("--demo"):
            site.run_command("shell", "-c", ADD_DETAILS_SCRIPT).check_returncode()
            site.inbox = inbox
            yield site
    smtp_server.stop()
