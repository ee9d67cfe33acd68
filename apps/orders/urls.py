from django.urls import path

from orders.views.checkout import checkout
from orders.views.order import order
from orders.views.unsubscribe import unsubscribe

app_name = "orders"
urlpatterns = [
    path("shop/<slug:slug>/", checkout, name="checkout"),
    path("orders/<uuid:token>/", order, name="order"),
    path("orders/<uuid:token>/timeline", order, {"template": "timeline.html"}, name="timeline"),
    path("unsubscribe/<slug:slug>/<token>", unsubscribe, name="unsubscribe"),
]
