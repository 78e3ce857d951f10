from django.urls import include, path
from django.views.generic import RedirectView

from decisions.admin import console

urlpatterns = [
    path("", include("decisions.api.urls")),
    path("admin/", console.urls),
    path("admin", RedirectView.as_view(pattern_name="admin:index")),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]
