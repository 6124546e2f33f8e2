"""Names of the jobs in `recommender.tasks`. `Job` rows store them: a change needs a migration."""

COMPARE_METHODS = "recommender.compare_methods"
EMBED_SUMMARIES = "recommender.embed_summaries"
PREVIEW_METHOD = "recommender.preview_method"
RETRAIN_MODEL = "recommender.retrain_model"
