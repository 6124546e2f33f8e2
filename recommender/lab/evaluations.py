from typing import Any

from jobs.progress import ProgressTracker
from recommender.engine.ensemble.spec import EnsembleSpec
from recommender.engine.evaluation.comparison import EvaluationPlan, compare_specs
from recommender.models import Evaluation
from recommender.training.snapshot_loader import load_snapshot

RETAINED_EVALUATION_COUNT = 20


def run_evaluation(progress: ProgressTracker, methods: list[str], **plan_fields: Any) -> Evaluation:
    """Compare `methods` and store the report. Pass `EvaluationForm.cleaned_data` as keywords."""
    snapshot = load_snapshot()
    specs = [EnsembleSpec.parse_trainable(method) for method in methods]
    report = compare_specs(snapshot, specs, EvaluationPlan(**plan_fields), progress)
    evaluation = Evaluation.objects.create(report=report)
    retained = Evaluation.objects.all()[:RETAINED_EVALUATION_COUNT]
    Evaluation.objects.exclude(pk__in=retained).delete()
    return evaluation
