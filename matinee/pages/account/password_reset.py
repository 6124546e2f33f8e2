"""The page that a password reset link opens."""

from allauth.account.views import PasswordResetFromKeyView
from django.forms import BaseForm
from django.http import HttpResponse

from accounts.password_attempts import mark_browser_known


class NewPasswordView(PasswordResetFromKeyView):
    def form_valid(self, form: BaseForm) -> HttpResponse:
        """Let this browser log in even while a stranger's guesses continue."""
        response = super().form_valid(form)
        mark_browser_known(response, self.reset_user)
        return response
