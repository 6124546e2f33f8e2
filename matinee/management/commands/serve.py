import logging
import socket
from argparse import ArgumentTypeError
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from accounts import invitations
from accounts.models import Member
from catalog.models import Film
from matinee import __version__
from matinee.operations.local_expiry import delete_expired_local_copies
from matinee.operations.runtime import (
    cluster,
    site_processes,
    startup_checks,
    static_files,
    supervisor,
)
from matinee.operations.runtime.secret_output import (
    FIRST_ADMIN_FILE_NAME,
    delete_secret,
    write_secret,
)
from recommender.models import ModelVersion

logger = logging.getLogger(__name__)


def parse_roles(text: str) -> list[str]:
    roles = text.split(",")
    if not set(roles).issubset(site_processes.ROLES):
        raise ArgumentTypeError(f"choose among {','.join(site_processes.ROLES)}")
    return roles


class Command(BaseCommand):
    help = "Serve the site with its database, worker and scheduler. This is the default command."
    requires_system_checks = []  # they would import every view into the supervisor process

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="8000 by default")
        parser.add_argument(
            "--host",
            type=ip_address,
            default="127.0.0.1",
            help="the IP address to listen on; 127.0.0.1 by default",
        )
        parser.add_argument(
            "--roles",
            type=parse_roles,
            default=site_processes.ROLES,
            help=f"some of {','.join(site_processes.ROLES)}, where other machines have the rest",
        )
        parser.add_argument(
            "--demo",
            action="store_true",
            help="fill an empty site with the starter catalogue, an admin and a sample member",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        host = str(options["host"])
        roles = options["roles"]
        if set(roles) != set(site_processes.ROLES):
            cluster.require_cluster_variables()
        with (
            suppress(KeyboardInterrupt),
            site_processes.reserve_directory_and_port(host, options["port"], roles) as listener,
        ):
            startup_checks.run_startup_checks(host)
            cluster.join_cluster()
            logger.info("Matinee %s, in %s, as %s", __version__, settings.HOME, ", ".join(roles))
            if options["demo"]:
                self._prepare_demo()
            if "web" in roles:
                static_files.collect_static_files_if_changed()
                listener.listen()  # connections wait in the backlog until gunicorn has started
                self._print_urls(listener)
            self._print_lines("Ctrl-C stops it.")
            site_processes.supervise_roles(listener, roles, delete_expired_local_copies)

    def _prepare_demo(self) -> None:
        if Member.objects.exists():
            self._print_lines(
                "The logins are as before. Lost one? Run the command: changepassword NAME"
            )
        if Film.objects.exists() and ModelVersion.objects.filter_usable().exists():
            return
        # Use a child process, so that the memory of the import and the training is released.
        child = supervisor.ChildProcess("demo", ["matinee", "prepare_demo"], inherits_stdout=True)
        with supervisor.run_children([child]):
            if child.process.wait():
                raise CommandError("The demo could not be prepared.")

    def _print_urls(self, listener: socket.socket) -> None:
        """Print the site's URL and, while it has no admin, how to create one."""
        host, port = listener.getsockname()[:2]
        local_url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        site_url = settings.PUBLIC_URL or local_url
        suffix = f" (listening on {local_url})" if settings.PUBLIC_URL else ""
        self._print_lines("", f"Matinee is at {site_url}/{suffix}")
        if token := invitations.invite_first_admin():
            signup_url = site_url + invitations.build_signup_path(token)
            text = f"Make the first admin, once, at {signup_url}\n"
            write_secret(self.stdout, text, "To make the first admin", FIRST_ADMIN_FILE_NAME)
        else:
            delete_secret(FIRST_ADMIN_FILE_NAME)

    def _print_lines(self, *lines: str) -> None:
        self.stdout.write("\n".join(lines) + "\n")
        self.stdout.flush()
