"""Page routes. Name a film id parameter `film_id` or `seed_id`, so that merges are redirected."""

from allauth.account import views as allauth
from django.urls import include, path, re_path

from catalog.models.webhooks import MediaServer
from matinee.http.access import allow_anyone, require_member
from matinee.pages.account import drafts, exports, friends, profile
from matinee.pages.account.password_reset import NewPasswordView
from matinee.pages.films import addition, browse, detail, people
from matinee.pages.library import film_actions, imports, lists, shelves, webhooks
from matinee.pages.library.webhook_receiver import receive_webhook
from matinee.pages.recommendations import home, onboarding, taste, tonight

film_patterns = [
    path("", detail.show_film, name="film"),
    path("similar/", detail.list_similar_films, name="similar"),
    path("why/", detail.explain_film_score, name="why"),
    path("reviews/", detail.list_film_reviews, name="film_reviews"),
    path("superseded/", detail.delete_superseded_entries, name="delete_superseded"),
    path("rating/", film_actions.submit_rating, name="rate"),
    path("shelves/", film_actions.submit_shelf_change, name="shelve"),
    path("diary/", film_actions.submit_viewing, name="log"),
    path("review/", film_actions.edit_review, name="review"),
]
member_patterns = [
    path("", friends.show_member, name="member"),
    path("answer/", friends.update_follower, name="answer"),
    path("diary/", shelves.show_diary, name="their_diary"),
    path("<slug:shelf>/", shelves.show_shelf, name="their_shelf"),
]
authentication_patterns = [
    path("signup/", allow_anyone(allauth.signup), name="account_signup"),
    path("login/", allow_anyone(allauth.login), name="account_login"),
    path("logout/", allow_anyone(allauth.logout), name="account_logout"),
    path("inactive/", allow_anyone(allauth.account_inactive), name="account_inactive"),
    path("password/", require_member(allauth.password_change), name="account_change_password"),
    path("lost/", profile.request_password_reset, name="account_reset_password"),
    path(
        "lost/sent/", allow_anyone(allauth.password_reset_done), name="account_reset_password_done"
    ),
    path(
        "reset/done/",
        allow_anyone(allauth.password_reset_from_key_done),
        name="account_reset_password_from_key_done",
    ),
    re_path(
        r"^reset/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>[^/]+)/\Z",
        allow_anyone(NewPasswordView.as_view()),
        name="account_reset_password_from_key",
    ),
]
urlpatterns = [
    path("", home.show_home, name="home"),
    path("welcome/", onboarding.show_onboarding, name="welcome"),
    path("rows/<slug:kind>/", home.show_row, name="row"),
    path("rows/<slug:kind>/<int:seed_id>/", home.show_row, name="row"),
    path("films/", browse.browse_films, name="browse"),
    path("films/add/", addition.add_missing_film, name="add_film"),
    path("films/top/", browse.list_top_rated_films, name="chart"),
    path("films/states/", film_actions.get_film_states, name="film_states"),
    path("films/suggestions/", browse.list_search_suggestions, name="suggestions"),
    path("films/<int:film_id>/", include(film_patterns)),
    path("collections/<int:collection_id>/", browse.show_collection, name="collection"),
    path("people/<int:person_id>/", people.show_person, name="person"),
    path("uploads/posters/<str:name>", detail.serve_poster),
    path("uploads/backdrops/<str:name>", detail.serve_backdrop),
    path("undo/<int:start>-<int:stop>/", film_actions.submit_undo, name="undo"),
    path("library/", shelves.show_shelf, {"shelf": "ratings"}, name="library"),
    path("library/diary/", shelves.show_diary, name="diary"),
    path("library/reviews/", shelves.list_own_reviews),
    path("library/lists/", lists.show_own_lists, name="lists"),
    path("library/<slug:shelf>/", shelves.show_shelf, name="shelf"),
    path("lists/new/", lists.add_list, name="new_list"),
    path("lists/<int:list_id>/", lists.show_list, name="list"),
    path("lists/<int:list_id>/edit/", lists.edit_list, name="edit_list"),
    path("lists/<int:list_id>/films/<int:film_id>/", lists.submit_list_entry, name="list_entry"),
    path("taste/", taste.show_taste, name="taste"),
    path("taste/dials/", taste.update_dials, name="dials"),
    path("tonight/", tonight.show_tonight, name="tonight"),
    path("friends/", friends.show_friends, name="friends"),
    path("friends/follow/", friends.update_following, name="follow"),
    path("@<str:username>/", include(member_patterns)),
    path("account/", profile.edit_profile, name="account"),
    path("account/drafts/", drafts.review_drafts, name="drafts"),
    path("account/email/", profile.change_email, name="account_address"),
    path("account/tracking/", profile.set_browsing_tracking, name="tracking"),
    path("account/devices/", profile.log_out_devices, name="end_logins"),
    path("account/delete/", profile.delete_own_account, name="delete_account"),
    path("accounts/", include(authentication_patterns)),
    path("imports/", imports.upload_history, name="imports"),
    path("imports/waiting/", imports.list_pending_films, name="waiting"),
    path("imports/<int:import_id>/", imports.review_import, name="import"),
    path(
        "imports/<int:import_id>/entries/<int:entry_id>/",
        imports.show_entry_correction,
        name="import_entry",
    ),
    path("imports/<int:import_id>/progress/", imports.show_import_progress, name="import_progress"),
    path("account/export/", exports.download_account_archive, name="export"),
    path(
        "account/export/letterboxd/", exports.download_letterboxd_export, name="export_letterboxd"
    ),
    path("account/webhooks/", webhooks.configure_webhooks, name="webhooks"),
    path("account/webhooks/revoke/", webhooks.revoke_webhook_urls, name="revoke_webhooks"),
    *(
        path(f"webhooks/{server}/", receive_webhook, {"server": server}, name=server)
        for server in MediaServer
    ),
]
