from django.urls import path, re_path

from decisions.api import docs, metrics, probes, views

ROUTES = {
    "v1/systemone": views.SingleView,
    "v1/systemone/batch": views.BatchView,
    "v1/models": views.ModelsView,
    "health": probes.HealthView,
    "ready": probes.ReadyView,
}
documented = [path(route, view.as_view(), name=route) for route, view in ROUTES.items()]

urlpatterns = [
    *documented,
    # Clients do not follow a redirect of a POST.
    *(path(f"{route}/", view.as_view()) for route, view in ROUTES.items()),
    re_path(r"^v1(?:/|$)", views.UnknownRouteView.as_view()),
    re_path(r"^metrics/?$", metrics.MetricsView.as_view()),
    re_path(r"^openapi\.json/?$", docs.SchemaView.as_view(patterns=documented), name="schema"),
    re_path(r"^docs/?$", docs.SwaggerView.as_view(), name="docs"),
]
