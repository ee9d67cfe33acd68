from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from orders import money
from orders.admin.base import ShopAdmin
from orders.models import Product, Shop


class ProductForm(forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:  # 19.90, not the stored 19.900, which reads as thousands
            self.initial["price"] = money.exact(self.instance.price, self.instance.shop.currency)


class Products(admin.TabularInline):
    """Whoever may open the shop may edit these."""

    model = Product
    form = ProductForm
    extra = 1

    def get_queryset(self, request: HttpRequest) -> QuerySet[Product]:
        return super().get_queryset(request).select_related("shop")

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    has_view_permission = has_change_permission = has_delete_permission = has_add_permission


@admin.register(Shop)
class Shops(ShopAdmin):
    list_display = ["name", "slug", "language", "currency"]
    list_filter = []
    list_select_related = []
    search_fields = ["name", "slug"]
    filter_horizontal = ["staff"]
    inlines = [Products]
    shop_field = "pk"

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return getattr(request.user, "is_superuser", False)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_view_permission(request)

    def get_exclude(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [] if self.has_add_permission(request) else ["staff"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # Waiting work names its shop by the slug, and the limits guard everyone's sender address.
        limits = ["checkouts_per_visitor", "checkouts_per_hour"]
        return (["slug"] if obj else []) + ([] if self.has_add_permission(request) else limits)

    def view_on_site(self, shop: Shop) -> str:
        return shop.get_absolute_url()
