"""The preview of a campaign. How its file is read stands in the page's address, so the button
that sends it always means the list that is shown beside it."""

import csv
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from leveling import Refused
from leveling.files import ENCODINGS, guard_cell
from leveling.forms import confirmed_again, not_done, once
from orders import delivery
from orders.admin.base import ShopAdmin
from orders.admin.forms import AddressField
from orders.campaigns import drafts
from orders.campaigns.listing import REASON_HEADING, Listing
from orders.commands.campaigns import campaign_mail, mail_trial
from orders.models import Draft
from orders.schemas import CampaignWords

_SHOWN = 100
_ANSWER = "answer:"


class WordsForm(forms.Form):
    subject = forms.CharField(max_length=200)
    text = forms.CharField(max_length=50_000, widget=forms.Textarea)


@admin.register(Draft)
class Drafts(ShopAdmin):
    list_display = ["subject", "shop", "file_name", "created_at"]
    ordering = ["-created_at"]
    pages = ("edit", "test", "send", "lines")

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).defer("file")

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        draft = self.find(request, object_id)
        try:
            listing = _listing(request, draft)
        except Refused as refusal:
            messages.error(request, refusal.detail)
            return redirect(self.url("change", draft) if request.GET else self.url("changelist"))
        recipients, left_out, test = listing.recipients, listing.left_out, drafts.latest_test(draft)
        skip_invalid = "skip_invalid" in request.GET
        return self.show(
            request,
            "draft/preview",
            title="Preview the campaign",
            draft=draft,
            listing=listing,
            # Names with accents first: they show whether the encoding is right.
            recipients=sorted(recipients, key=lambda line: line.name.isascii())[:_SHOWN],
            left_out=left_out[:_SHOWN],
            counts={"recipients": len(recipients), "left_out": len(left_out)},
            encodings={} if listing.encoding.startswith("UTF") else ENCODINGS,
            skip_invalid=skip_invalid,
            objections=list(listing.objections(skip_invalid=skip_invalid)),
            mail=campaign_mail(
                draft.shop, draft, to="", unsubscribe_url="(each person's own link)"
            ),
            test=test and delivery.explain(test, paused=mail_trial.is_paused()),
            earlier=drafts.already_sent(draft),
            zone=timezone.get_current_timezone_name(),
            reading=request.GET.urlencode(),
        )

    def edit(self, request: HttpRequest, draft: Draft) -> HttpResponse:
        def act(given: dict[str, Any]) -> HttpResponse:
            # A copy, so that a preview that is still open sends the words that it shows.
            copy = drafts.with_words(draft, CampaignWords(**given))
            return not_done(self._to_preview(request, copy))

        initial = {"subject": draft.subject, "text": draft.text}
        return self.ask(
            request, WordsForm, act, title="Change the text", button="Preview", initial=initial
        )

    @once
    def test(self, request: HttpRequest, draft: Draft) -> HttpResponse:
        if request.method == "POST":
            try:
                email = AddressField().clean(request.POST.get("email"))
                drafts.send_test(draft, email)
                messages.success(request, f"A test mail will be sent to {email}.")
            except forms.ValidationError as error:
                messages.error(request, f"No test was sent. {error.messages[0]}")
            except Refused as refusal:
                messages.error(request, refusal.detail)
        return self._to_preview(request, draft)

    @once(ignore=["despite"])
    def send(self, request: HttpRequest, draft: Draft) -> HttpResponse:
        if request.method != "POST":
            return self._to_preview(request, draft)
        earlier = drafts.already_sent(draft)
        told = confirmed_again(request) or (
            earlier and request.POST.get("despite") == str(earlier.pk)
        )
        try:
            listing = _listing(request, draft)
            skip_invalid, despite = "skip_invalid" in request.GET, earlier if told else None
            at = forms.DateTimeField(required=False).clean(request.POST.get("send_at"))
            campaign = drafts.send(
                draft, listing, skip_invalid=skip_invalid, despite=despite, at=at
            )
        except forms.ValidationError as error:
            messages.error(request, f"Nothing was sent. {error.messages[0]}")
            return self._to_preview(request, draft)
        except Refused as refusal:
            messages.error(request, refusal.detail)
            return self._to_preview(request, draft)
        self.log_addition(request, campaign, "Started.")
        counts = f"Recipients: {campaign.size:,}. Lines left out: {len(listing.left_out):,}."
        when = f"will be sent on {timezone.localtime(at):%Y-%m-%d %H:%M}" if at else "is being sent"
        messages.success(request, f"“{campaign}” {when}. {counts}")
        return redirect("admin:orders_campaign_change", campaign.pk)

    def lines(self, request: HttpRequest, draft: Draft) -> HttpResponse:
        try:
            listing = _listing(request, draft)
        except Refused:
            return self._to_preview(request, draft)
        response = HttpResponse(
            "\N{BYTE ORDER MARK}",
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": 'attachment; filename="campaign-preview.csv"'},
        )
        writer = csv.writer(response, quoting=csv.QUOTE_ALL)
        writer.writerow(["line", "email", "name", REASON_HEADING])
        for line in listing.lines:
            writer.writerow([line.number, *map(guard_cell, (line.email, line.name, line.reason))])
        return response

    def _to_preview(self, request: HttpRequest, draft: Draft) -> HttpResponse:
        return redirect(f"{self.url('change', draft)}?{request.GET.urlencode()}".rstrip("?"))


def _listing(request: HttpRequest, draft: Draft) -> Listing:
    answers = {
        name.removeprefix(_ANSWER): request.GET[name] == "send"
        for name in request.GET
        if name.startswith(_ANSWER)
    }
    encoding = request.GET.get("encoding", "")
    return drafts.listing_of(draft, encoding if encoding in ENCODINGS else "", answers)
