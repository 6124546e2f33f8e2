import json
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from jobs.progress import show_progress_bar
from recommender.engine.evaluation.comparison import TooFewRatingsError
from recommender.engine.evaluation.splits import Split
from recommender.engine.methods import METHODS
from recommender.lab.evaluations import run_evaluation
from recommender.lab.forms import EvaluationForm, get_unavailable_reasons
from recommender.lab.reports import format_report

OPTION_FIELDS = {
    name: field for name, field in EvaluationForm.base_fields.items() if name != "methods"
}


class Command(BaseCommand):
    help = "Compare recommendation methods on this site's ratings."
    requires_system_checks = []  # the checks would import every view

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "methods",
            nargs="*",
            metavar="METHOD",
            help=f"all by default; or a mix, like '0.7*als + 0.3*tfidf', of {', '.join(METHODS)}",
        )
        for name, field in OPTION_FIELDS.items():
            parser.add_argument(
                _format_flag(name),
                default=field.initial,
                choices=[split.value for split in Split] if name == "split" else None,
                help=f"{str(field.help_text).lower()}; {field.initial} by default",
            )
        parser.add_argument("--json", action="store_true", help="print the report as JSON")

    def handle(self, *args: Any, methods: list[str], **options: Any) -> str:
        unavailable_reasons = {}
        if not methods:
            unavailable_reasons = get_unavailable_reasons()
            methods = [key for key in METHODS if key not in unavailable_reasons]

        form = EvaluationForm({**options, "methods": methods})
        if not form.is_valid():
            field_name, errors = next(iter(form.errors.items()))
            prefix = f"{_format_flag(field_name)}: " if field_name in OPTION_FIELDS else ""
            raise CommandError(f"{prefix}{errors[0]}")
        try:
            report = run_evaluation(show_progress_bar, **form.cleaned_data).report
        except TooFewRatingsError as error:
            raise CommandError(error) from error

        if options["json"]:
            return json.dumps({**report, "unavailable": unavailable_reasons})
        notes = [f"\n{key} is unavailable. {reason}" for key, reason in unavailable_reasons.items()]
        return "\n".join([format_report(report), *notes])


def _format_flag(field_name: str) -> str:
    return f"--{field_name.replace('_', '-')}"
