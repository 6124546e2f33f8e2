"""The page on which a member sets up their Jellyfin and Plex webhooks."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from catalog.sources.webhooks import credentials, delivery_log
from catalog.sources.webhooks.forms import WebhookForm
from matinee.http.access import require_member
from matinee.http.lookups import get_current_rater
from matinee.pages.common.responses import add_message


@require_member
@never_cache
def configure_webhooks(request: HttpRequest) -> HttpResponse:
    rater = get_current_rater(request)
    webhook = credentials.get_webhook(rater)
    form = WebhookForm(request.POST or None, instance=webhook)
    context = {
        "form": form,
        "webhook": webhook,
        "deliveries": delivery_log.get_deliveries(rater),
        "max_delivery_count": delivery_log.MAX_LOG_LENGTH,
    }
    if form.is_valid():
        form.save_settings()
        if "issue" not in request.POST:
            add_message(request, "Your names and time zone are saved.")
            return redirect("webhooks")
        # Only this response shows the URLs: to survive a redirect, the secret would be stored.
        urls = credentials.build_webhook_urls(request, credentials.issue_secret(rater))
        context["webhook_urls"] = {server.label: url for server, url in urls.items()}
    return render(request, "webhooks/setup.html", context)


@require_member
@require_POST
def revoke_webhook_urls(request: HttpRequest) -> HttpResponse:
    credentials.revoke_secret(get_current_rater(request))
    add_message(request, "Your addresses no longer work.")
    return redirect("webhooks")
