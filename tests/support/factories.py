"""Creates members, follows and libraries, and lists the pages that show them."""

from datetime import date

from accounts import follows
from accounts.models import Device, Follow, Member
from catalog.library import actions, lists
from catalog.models import Credit, Film, Person, Tag
from tests.support.datasets import create_film

PASSWORD = "a long passphrase"
UNRATED_SHELVES = ("watchlist", "dismissed", "ignored")


def create_member_rater(username):
    return Member.objects.create_user(username, password=PASSWORD).rater


def create_approved_follow(follower, followed, *grants):
    follows.request_follow(follower, followed)
    follows.approve_follow(followed, follower, set(grants))


def populate_library(rater, count, text="Plain", is_shared=True):
    """Add `count` items to every part of the library of `rater`, with `text` in every name."""
    start = Film.objects.count()
    person, _ = Person.objects.get_or_create(name=text)
    tag, _ = Tag.objects.get_or_create(name=text)
    details = {"year": 1990, "runtime": 90, "language": text, "summary": text}
    audience = "followers" if is_shared else "nobody"
    for number in range(start, start + count):
        films = {
            kind: create_film(f"{text} {kind} {number}", text, **details)
            for kind in ("rated", *UNRATED_SHELVES, "unseen")
        }
        for film in films.values():
            film.tags.add(tag)
            for role in Credit.Role:
                film.credits.create(person=person, role=role)
        actions.rate_film(rater, films["rated"], 5)
        actions.log_viewing(rater, films["rated"], date(2024, 5, 1))
        actions.save_review(rater, films["rated"], text, audience, False)
        for shelf in UNRATED_SHELVES:
            actions.add_to_shelf(rater, films[shelf], shelf)
        lists.create_list(rater, f"{text} {number}", description=text, is_shared=is_shared)
        lists.add_to_list(rater.lists.earliest("id"), [films["rated"].pk])
        Device.objects.create(rater.member, name=text)


def populate_friends(rater, count, text="Plain"):
    """Add `count` mutual friends with all grants, who each rate and review the first film."""
    first_film = Film.objects.earliest("id")
    start = Member.objects.count()
    for number in range(start, start + count):
        friend = create_member_rater(f"{text}{number}")
        create_approved_follow(rater, friend, *Follow.GRANTS)
        create_approved_follow(friend, rater, *Follow.GRANTS)
        actions.rate_film(friend, first_film, 5)
        actions.rate_film(friend, create_film(f"{text} loved {number}", text), 5)
        actions.save_review(friend, first_film, text, "members", False)


def list_own_page_paths(rater):
    """Return the pages that show `rater` the data from `populate_library`."""
    film_id = Film.objects.earliest("id").pk
    list_id = rater.lists.earliest("id").pk
    sections = ("ratings", "diary", "lists", "reviews", "seen", *UNRATED_SHELVES)
    return [
        *("/", "/welcome/", "/taste/", "/tonight/", "/friends/", "/account/"),
        *("/films/", "/films/?sort=best", "/films/?q=rated", "/films/suggestions/?q=rated"),
        *("/films/top/", "/library/watchlist/?sort=predicted"),
        *(f"/rows/{kind}/" for kind in ("picks", "friends", "new")),
        f"/rows/because_you_watched/{film_id}/",
        *(f"/films/{film_id}/{suffix}" for suffix in ("", "why/", "reviews/", "review/")),
        f"/people/{Person.objects.first().pk}/",
        *(f"/library/{section}/" for section in sections),
        *(f"/lists/{list_id}/{suffix}" for suffix in ("", "edit/")),
    ]


def list_shared_page_paths(rater):
    """Return the pages that show the library of `rater` to a follower."""
    return [f"/@{rater}/{suffix}" for suffix in ("", "ratings/", "watchlist/", "diary/")]
