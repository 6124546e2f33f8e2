from recommender.models import ModelVersion
from recommender.training import model_loader
from recommender.training.pipeline import train_model


def train_version(**options):
    train_model(**options)
    return ModelVersion.objects.latest("id")


def clear_model_cache(monkeypatch):
    """Forget the loaded model, as a restart of the process would."""
    monkeypatch.setattr(model_loader, "_model_cache", model_loader.ModelCache())


def serve_version(admin_client, version_id):
    """Run the admin's "Serve the selected version" action, and return the resulting page."""
    form_data = {"action": "serve_version", "_selected_action": version_id}
    return admin_client.post("/admin/recommender/modelversion/", form_data, follow=True)
