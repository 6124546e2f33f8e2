"""The one film matcher, with its two assignment policies.

Many-to-one is for histories and webhooks, where many rows may name one film. Call
`FilmMatcher.match_reference` for each reference.

One-to-one is for catalogue files and datasets, where each row is a different film. Pass the
matcher's candidates to a `OneToOneAssignment`, the strongest evidence first.
"""
