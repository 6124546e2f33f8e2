"""The settings that a library archive carries. None of them affects what other members see."""

from collections.abc import Iterator
from typing import Any

from accounts.models import Rater
from accounts.time_zones import get_time_zone_labels
from catalog.importing.history.archived_settings import SettingChange, SettingValues
from catalog.models import Genre
from recommender.models import DIAL_STEPS
from recommender.serving.preferences import DIAL_LABELS, get_preferences, update_preferences


class MemberSettings:
    """The `SettingsBackend` of imports."""

    def get_values(self, rater: Rater) -> SettingValues:
        preferences = get_preferences(rater)
        genres = Genre.objects.filter(preferences=rater.pk).order_by("name")
        return {
            **{name: getattr(preferences, name) for name in DIAL_LABELS},
            "left_out_genres": list(genres.values_list("name", flat=True)),
            "learns_from_browsing": preferences.learns_from_browsing,
            "time_zone": rater.time_zone,
        }

    def plan_changes(self, rater: Rater, archived: SettingValues) -> list[SettingChange]:
        current = self.get_values(rater)
        return [
            SettingChange(name=name, before=current[name], after=value, description=description)
            for name, value, description in _iter_new_values(current, archived)
        ]

    def apply_changes(self, rater: Rater, changes: list[SettingChange]) -> None:
        current = self.get_values(rater)
        values = {}
        for change in changes:
            name, before, after = change["name"], change["before"], change["after"]
            if before == after:
                continue
            if name == "left_out_genres":  # each genre is a setting of its own
                names = set(current[name]).difference(set(before) - set(after))
                values[name] = Genre.objects.filter(name__in=names | (set(after) - set(before)))
            elif current[name] == before:
                values[name] = after
        if "time_zone" in values:
            rater.set_time_zone(str(values.pop("time_zone")))
        if values:
            update_preferences(rater, **values)


def _iter_new_values(
    current: SettingValues, archived: SettingValues
) -> Iterator[tuple[str, Any, str]]:
    """Yield (name, value after the import, description) for each `archived` value that differs."""
    for name, labels in DIAL_LABELS.items():
        step = archived.get(name)
        if step and step != current[name] and step in range(-DIAL_STEPS, DIAL_STEPS + 1):
            dial = f"The {' / '.join(labels)} dial"
            if current[name]:
                yield name, current[name], f"{dial} stays as you set it here."
            else:
                steps = "1 step" if abs(step) == 1 else f"{abs(step)} steps"
                yield name, step, f"{dial} is {steps} towards {labels[step > 0]}."
    if archived.get("left_out_genres"):
        yield from _iter_new_genres(current["left_out_genres"], archived["left_out_genres"])
    # Never the reverse: only the member turns learning on.
    if archived.get("learns_from_browsing") is False and current["learns_from_browsing"]:
        description = (
            "Learning from your browsing is off, until you turn it on or undo this import."
        )
        yield "learns_from_browsing", False, description
    zone = archived.get("time_zone", "")
    if zone != current["time_zone"] and zone in get_time_zone_labels():
        yield "time_zone", zone, f"Your time zone is {get_time_zone_labels()[zone]}."


def _iter_new_genres(
    current_names: list[str], archived_names: list[str]
) -> Iterator[tuple[str, Any, str]]:
    site_names = {name.casefold(): name for name in Genre.objects.values_list("name", flat=True)}
    known_names = {site_names.get(name.casefold(), "") for name in archived_names}
    if new_names := sorted(known_names - {"", *current_names}):
        description = f"Left out of your picks: {', '.join(new_names)}."
        yield "left_out_genres", current_names + new_names, description
    if unknown_names := [name for name in archived_names if name.casefold() not in site_names]:
        description = f"Not left out, as this site has no such genre: {', '.join(unknown_names)}."
        yield "left_out_genres", current_names, description
