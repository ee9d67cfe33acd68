"""Starts, follows and cancels campaigns."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone
from pydantic_core import to_json

from leveling import Refused, Status, Submission, query
from leveling.http import key_reused
from orders import optouts
from orders.campaigns.listing import Line, Listing
from orders.commands.campaigns import CampaignMail, mail_recipient
from orders.models import Campaign, LeftOut, RequestKey, Shop
from orders.schemas import CampaignIn, CampaignWords, RecipientIn, ShopRequest

EARLIEST, LATEST = -timedelta(minutes=5), timedelta(days=366)
# Scheduled mail is no backlog until it is due, so the shop's share of that does not bound it.
MOST_SCHEDULED = 400_000

_SLICE = 5000
_ADD_RECIPIENTS = """
    INSERT INTO orders_recipient (campaign_id, email, name)
    SELECT %(campaign)s, email, name
    FROM json_to_recordset(%(rows)s) AS new (email text, name text)
    RETURNING id
"""


def start(request: ShopRequest[CampaignIn]) -> Campaign:
    """All of a campaign is accepted or none of it. An address listed twice gets one mail."""
    people: dict[str, RecipientIn] = {}
    for recipient in request.body.recipients:
        people.setdefault(recipient.email.lower(), recipient)
    return RequestKey.answer(request, lambda _: _start(request, list(people.values()), []))


def start_from(
    listing: Listing, shop: Shop, key: str, words: CampaignWords, *, skip_invalid: bool
) -> Campaign:
    """`start` for a file. Raises Refused if the listing has an objection."""
    is_retry = shop.campaigns.filter(key=key).exists()
    if not (is_retry and any(line.recipient for line in listing.lines)):
        listing.check(skip_invalid=skip_invalid)
    # The key stands for the whole file. Who is left out may change before a retry.
    listed = [line.recipient for line in listing.lines if line.recipient]
    body = CampaignIn(
        **words.model_dump(include={"subject", "text", "language", "send_at"}), recipients=listed
    )
    people = [line.recipient for line in listing.recipients if line.recipient]
    request = ShopRequest(shop, key, body)
    with transaction.atomic():
        campaign = RequestKey.answer(request, lambda _: _start(request, people, listing.left_out))
        if not is_retry:
            optouts.follow_file(shop, refused=listing.refused, agreed=listing.agreed)
    return campaign


def progress(campaign: Campaign) -> Counter[Status]:
    return mail_recipient.progress(tenant=campaign.shop.slug, reference=campaign.reference)


def cancel(campaign: Campaign) -> int:
    """Return how many mails were stopped. Those already with the provider are past recall."""
    campaign.cancelled_at = campaign.cancelled_at or timezone.now()
    campaign.save(update_fields=["cancelled_at"])
    return mail_recipient.cancel(tenant=campaign.shop.slug, reference=campaign.reference)


def _start(
    request: ShopRequest[CampaignIn], people: list[RecipientIn], left_out: list[Line]
) -> Campaign:
    wanted, shop = request.body, request.shop
    campaign, created = Campaign.objects.get_or_create(
        shop=shop,
        key=request.key,
        defaults={
            "subject": wanted.subject,
            "text": wanted.text,
            "language": wanted.language or shop.language,
            "size": len(people),
            "send_at": wanted.send_at,
            "fingerprint": request.fingerprint,
        },
    )
    if created:
        _check_time(campaign)
        mail_recipient.submit_many(_add(campaign, people), at=campaign.send_at)
        LeftOut.objects.bulk_create(
            (
                LeftOut(campaign=campaign, line=line.number, email=line.email, reason=line.reason)
                for line in left_out
            ),
            batch_size=_SLICE,
        )
    elif campaign.fingerprint != request.fingerprint:
        raise key_reused()
    return campaign


def _check_time(campaign: Campaign) -> None:
    if campaign.send_at is None:
        return
    now = timezone.now()
    if not now + EARLIEST <= campaign.send_at <= now + LATEST:
        raise Refused(422, "Invalid time", "The time to send must be between now and a year ahead.")
    Shop.objects.select_for_update(no_key=True).get(pk=campaign.shop_id)
    ahead = campaign.shop.campaigns.filter(send_at__gt=now, cancelled_at=None)
    if ahead.aggregate(mails=Sum("size", default=0))["mails"] > MOST_SCHEDULED:
        detail = f"A shop may have {MOST_SCHEDULED:,} mails scheduled. Cancel a campaign, or wait."
        raise Refused(422, "Too much scheduled", detail)


def _add(campaign: Campaign, recipients: list[RecipientIn]) -> Iterator[Submission[CampaignMail]]:
    """Store the recipients a slice at a time, and yield a submission for each."""
    tenant, reference = campaign.shop.slug, campaign.reference
    for first in range(0, len(recipients), _SLICE):
        rows = to_json(recipients[first : first + _SLICE]).decode()
        for (pk,) in query(_ADD_RECIPIENTS, campaign=campaign.id, rows=rows):
            yield Submission(CampaignMail(recipient=pk), str(pk), tenant, reference)
