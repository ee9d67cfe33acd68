from uuid import uuid4

from django.db import models

from leveling.mail import Suppression
from orders.models.shop import LANGUAGES, Shop


class Campaign(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="campaigns")
    # Kept for good, so that a request replayed months later mails nobody.
    key = models.CharField(max_length=255, editable=False)
    fingerprint = models.CharField(max_length=32, editable=False)
    subject = models.CharField(max_length=200)
    text = models.TextField()
    language = models.CharField(max_length=2, choices=LANGUAGES)
    size = models.PositiveIntegerField("recipients", editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    send_at = models.DateTimeField("scheduled for", null=True, editable=False)
    cancelled_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint("shop", "key", name="campaign_key")]

    def __str__(self) -> str:
        return self.subject

    @property
    def reference(self) -> str:
        return f"campaign:{self.id}"


class Recipient(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="recipients")
    email = models.CharField(max_length=254)
    name = models.CharField(max_length=200, blank=True)
    # The most telling of the provider's events about the mail.
    report = models.CharField(max_length=12, blank=True, db_default="")

    def __str__(self) -> str:
        return f"Recipient {self.pk}"


class LeftOut(models.Model):
    """A line of a campaign's file that was not mailed."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="left_out")
    line = models.PositiveIntegerField()
    email = models.CharField(max_length=254, blank=True)
    reason = models.TextField()

    def __str__(self) -> str:
        return f"Line {self.line}"


class Draft(models.Model):
    """What a campaign's preview shows. Its words and its file never change."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    shop = models.ForeignKey(Shop, models.CASCADE, related_name="drafts")
    subject = models.CharField(max_length=200)
    text = models.TextField()
    language = models.CharField(max_length=2, choices=LANGUAGES)
    file = models.BinaryField()
    file_name = models.CharField(max_length=255)
    encoding = models.CharField(max_length=20, blank=True)
    tested_with = models.CharField(max_length=35, blank=True, help_text="An address's pseudonym.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "campaign preview"

    def __str__(self) -> str:
        return self.subject


class OptOut(models.Model):
    """Someone who wants no more marketing from a shop. It survives the erasure of their data."""

    pseudonym = models.CharField(max_length=35, primary_key=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.pseudonym


class FileOptOut(models.Model):
    """Someone whom a campaign's file said not to mail. A later file may take this back."""

    pseudonym = models.CharField(max_length=35, primary_key=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.pseudonym


class SuppressedAddress(Suppression):
    """The engine's suppressions, for a page on which staff see those of their own shops."""

    class Meta:
        proxy = True
        verbose_name_plural = "suppressed addresses"

    def __str__(self) -> str:
        return self.address or "an erased address"
