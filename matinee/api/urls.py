"""API routes.

Name a film id parameter `id` or `seed_id`, so that `matinee.http.redirects` follows merges.
"""

from django.urls import path
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView

from matinee.api.account import auth, friends, profile
from matinee.api.common import docs
from matinee.api.common.views import PublicAPIView
from matinee.api.films import addition, browse, detail, editing, people
from matinee.api.library import imports, lists, shelves, sync, webhooks
from matinee.api.recommendations import home, taste, tonight

# The keys are OpenAPI tags. They must not change: generated clients use them as class names.
ENDPOINTS_BY_TAG: dict[str, dict[str, type[PublicAPIView]]] = {
    "auth": {
        "auth/register/": auth.RegistrationView,
        "auth/login/": auth.LoginView,
        "auth/logout/": auth.LogoutView,
        "auth/password-reset/": auth.PasswordResetView,
    },
    "account": {
        "me/": profile.ProfileView,
        "me/password/": profile.PasswordChangeView,
        "me/email/": profile.EmailChangeView,
        "me/deletion/": profile.AccountDeletionView,
        "me/devices/": profile.DeviceListView,
        "me/devices/<str:key>/": profile.DeviceDetailView,
        "me/export/": profile.AccountExportView,
        "me/export/letterboxd/": profile.LetterboxdExportView,
    },
    "home": {
        "home/": home.PublicHomeView,
        "me/home/": home.HomeView,
        "me/onboarding/": home.OnboardingView,
        "me/impressions/": home.ImpressionsView,
        "me/clicks/": home.ClicksView,
        "rows/<slug:kind>/": home.RowView,
        "rows/<slug:kind>/<int:seed_id>/": home.SeededRowView,
        "collections/": home.CollectionListView,
        "collections/<int:collection_id>/movies/": home.CollectionMoviesView,
    },
    "movies": {
        "movies/": browse.MovieListView,
        "movies/facets/": browse.FacetsView,
        "movies/candidates/": addition.CandidateListView,
        "movies/additions/": addition.MovieAdditionView,
        "movies/top/": browse.TopRatedMoviesView,
        "movies/<int:id>/": detail.MovieDetailView,
        "movies/<int:id>/similar/": detail.SimilarMoviesView,
    },
    "taste": {
        "movies/<int:id>/why/": taste.ExplanationView,
        "me/dials/": taste.DialsView,
        "me/taste/": taste.TasteView,
    },
    "library": {
        "movies/<int:id>/reviews/": shelves.FilmReviewListView,
        "me/movies/<int:id>/": shelves.FilmStateView,
        "me/ratings/": shelves.RatingListView,
        "me/ratings/<int:id>/": shelves.RatingView,
        "me/shelves/<slug:shelf>/": shelves.ShelfView,
        "me/shelves/<slug:shelf>/<int:id>/": shelves.ShelfEntryView,
        "me/diary/": shelves.DiaryView,
        "me/diary/<int:id>/<str:day>/": shelves.ViewingView,
        "me/reviews/": shelves.OwnReviewListView,
        "me/reviews/<int:id>/": shelves.ReviewView,
        "me/undo/": shelves.UndoView,
    },
    "friends": {
        "movies/<int:id>/friends/": friends.MovieFriendRatingsView,
        "me/following/": friends.FollowingListView,
        "me/following/<str:username>/": friends.FollowingDetailView,
        "me/followers/": friends.FollowerListView,
        "me/followers/<str:username>/": friends.FollowerDetailView,
        "me/friends-ratings/": friends.RecentFriendRatingsView,
        "members/<str:username>/": friends.MemberDetailView,
        "members/<str:username>/ratings/": friends.MemberRatingsView,
        "members/<str:username>/diary/": friends.MemberDiaryView,
        "members/<str:username>/shelves/<slug:shelf>/": friends.MemberShelfView,
    },
    "people": {
        "people/": people.PersonSearchView,
        "people/<int:person_id>/": people.PersonDetailView,
        "people/<int:person_id>/movies/": people.PersonMoviesView,
    },
    "lists": {
        "me/lists/": lists.OwnListsView,
        "lists/<int:list_id>/": lists.FilmListView,
        "lists/<int:list_id>/movies/": lists.ListFilmsView,
        "lists/<int:list_id>/movies/<int:id>/": lists.ListEntryView,
        "members/<str:username>/lists/": lists.SharedListsView,
    },
    "sync": {
        "me/sync/": sync.SyncView,
    },
    "tonight": {
        "tonight/": tonight.TonightView,
        "tonight/companions/": tonight.CompanionListView,
    },
    "imports": {
        "me/imports/": imports.ImportListView,
        "me/imports/reopened/": imports.ReopenedImportListView,
        "me/imports/waiting/": imports.PendingFilmListView,
        "me/imports/waiting/<int:entry_id>/": imports.PendingFilmDetailView,
        "me/imports/<int:import_id>/": imports.ImportDetailView,
        "me/imports/<int:import_id>/steps/": imports.ImportStepView,
        "me/imports/<int:import_id>/entries/": imports.ImportEntryListView,
        "me/imports/<int:import_id>/doubts/": imports.AmbiguousMatchListView,
    },
    "webhooks": {
        "me/webhook/": webhooks.WebhookSettingsView,
        "me/webhook/secret/": webhooks.WebhookSecretView,
        "me/webhook/log/": webhooks.WebhookDeliveryListView,
    },
    "catalogue": {
        "catalogue/movies/": editing.FilmRecordListView,
        "catalogue/movies/<int:id>/": editing.FilmRecordDetailView,
        "catalogue/movies/<int:id>/poster/": editing.PosterView,
        "catalogue/movies/<int:id>/merge/": editing.FilmMergeView,
        "catalogue/duplicates/": editing.DuplicateListView,
        "catalogue/merges/<int:merge_id>/": editing.MergeJobView,
    },
}
URL_NAMES = {  # reversed to build the `all` link of each home row
    browse.MovieListView: "api_browse",
    home.RowView: "api_row",
    home.SeededRowView: "api_row",
}
schema_view = SpectacularAPIView.as_view(
    renderer_classes=[OpenApiJsonRenderer2, OpenApiJsonRenderer]
)

urlpatterns = [
    *(
        path(route, view.as_view(openapi_tag=tag), name=URL_NAMES.get(view, ""))
        for tag, endpoints in ENDPOINTS_BY_TAG.items()
        for route, view in endpoints.items()
    ),
    path("schema/", schema_view, name="api_schema"),
    path("docs/", docs.show_api_docs),
]
