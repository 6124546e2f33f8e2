from typing import Any

from django.core.management import BaseCommand, call_command

from jobs.progress import show_progress_bar
from matinee.operations.runtime.secret_output import DEMO_LOGINS_FILE_NAME, write_secret
from matinee.services import demo


class Command(BaseCommand):
    help = "Fill an empty site with the starter catalogue, an admin and a sample member, and train."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        if demo.is_site_empty():
            accounts = demo.create_demo_data(show_progress_bar)
            # Before the training, which may be interrupted: the database has only their hashes.
            lines = [
                f"  {account.role}:  {account.username}  password: {account.password}\n"
                for account in accounts
            ]
            text = f"\n{''.join(lines)}\n"
            write_secret(self.stdout, text, "The demo's logins", DEMO_LOGINS_FILE_NAME)
        call_command("train")
