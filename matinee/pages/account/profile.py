"""The account page and its forms."""

from allauth.account import views as allauth_views
from django.conf import settings
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts import devices
from accounts.forms import AccountForm, EmailForm, PasswordConfirmationForm
from matinee.http.access import allow_anyone, require_member
from matinee.http.lookups import get_current_member, get_current_rater
from matinee.operations.backups.expiry import BACKUP_RETENTION
from matinee.pages.common.responses import add_message, report_validation_errors
from matinee.services import account_deletion
from recommender.serving import preferences
from recommender.training.retention import DELETED_RATER_RETENTION


@require_member
def edit_profile(request: HttpRequest) -> HttpResponse:
    member = get_current_member(request)
    form = AccountForm(request.POST or None, instance=member.rater)
    if form.is_valid():
        form.save()
        add_message(request, "Your profile is saved.")
        return redirect("account")
    context = {
        "form": form,
        "learns_from_browsing": preferences.get_preferences(member.rater).learns_from_browsing,
        "logins": devices.list_active_logins(member, request.session.session_key),
    }
    return render(request, "account/account.html", context)


@require_member
def change_email(request: HttpRequest) -> HttpResponse:
    form = EmailForm(get_current_member(request), request.POST or None)
    if form.is_valid():
        form.save()
        add_message(request, "Your e-mail address is saved.")
        return redirect("account")
    return render(request, "account/email_form.html", {"form": form, "has_mail": settings.HAS_MAIL})


@require_member
@require_POST
def set_browsing_tracking(request: HttpRequest) -> HttpResponse:
    is_enabled = "on" in request.POST
    preferences.update_preferences(get_current_rater(request), learns_from_browsing=is_enabled)
    message = "Your browsing counts again." if is_enabled else "Your browsing is forgotten."
    add_message(request, message)
    return redirect(reverse("account", fragment="tracking"))


@require_member
@require_POST
def log_out_devices(request: HttpRequest) -> HttpResponse:
    devices.revoke_logins(get_current_member(request), set(request.POST.getlist("login")))
    add_message(request, "That device is logged out.")
    return redirect(reverse("account", fragment="devices"))


@require_member
def delete_own_account(request: HttpRequest) -> HttpResponse:
    member = get_current_member(request)
    form = PasswordConfirmationForm(member, request.POST or None)
    if form.is_valid():
        with report_validation_errors(request):
            account_deletion.delete_member(member)
            logout(request)
            add_message(request, "Your account is deleted.")
            return redirect("home")
    context = {
        "form": form,
        "model_retention_days": DELETED_RATER_RETENTION.days,
        "backup_retention_days": BACKUP_RETENTION.days,
    }
    return render(request, "account/delete.html", context)


@allow_anyone
def request_password_reset(request: HttpRequest) -> HttpResponse:
    if settings.HAS_MAIL:
        return allauth_views.password_reset(request)
    return render(request, "account/no_mail.html")
