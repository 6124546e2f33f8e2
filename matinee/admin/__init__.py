"""The admin pages that span the apps. Importing `members` or `reviews` registers its model."""

from matinee.admin import members, reviews

__all__ = ["members", "reviews"]
