from uuid import uuid4

from django import forms

from orders.models import Shop


class ActionForm(forms.Form):
    """Carries its own key, so that a double click acts once."""

    key = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)


class ShopForm(ActionForm):
    """The page that shows it narrows the shops to the user's own."""

    shop = forms.ModelChoiceField(Shop.objects.none(), empty_label=None)
