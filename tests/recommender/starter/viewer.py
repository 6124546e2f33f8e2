"""A test member who rates starter films by title and reads their home page."""

from accounts.models import Member
from catalog.library.actions import add_to_shelf, rate_film
from catalog.models import Film
from recommender.serving.home import build_home_page


def get_most_rated_film(title):
    """Return the most-rated film called `title`, since remakes share titles."""
    return Film.objects.filter(title=title).order_by("-rating_count")[0]


class Viewer:
    def __init__(self, username):
        self.member = Member.objects.create_user(username)
        self.rater = self.member.rater

    def rate_films(self, stars, *titles):
        for title in titles:
            rate_film(self.rater, get_most_rated_film(title), stars)
        return self

    def shelve_films(self, shelf, *titles):
        for title in titles:
            add_to_shelf(self.rater, get_most_rated_film(title), shelf)
        return self

    def get_rows(self):
        """Build the home page, which also records its impressions."""
        return build_home_page(self.rater).rows

    def get_cards(self, kind="picks"):
        return next(row.movies for row in self.get_rows() if row.kind == kind)

    def get_film_ids(self, kind="picks"):
        return [card.id for card in self.get_cards(kind)]

    def count_genre(self, genre, kind="picks"):
        return sum(genre in card.genres for card in self.get_cards(kind))
