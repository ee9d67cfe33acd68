import re
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from leveling import Reject, Retry
from leveling.admin import operation_list
from leveling.models import Action, Operation
from leveling.testing import drain
from tests.support.commands import declare, declare_call, raising, status, submit

LIST = "/admin/leveling/operation/"


def listed(client, url=LIST, **query):
    return [row.key for row in client.get(url, query or None).context["cl"].result_list]


def life(client, id):
    return client.get(f"{LIST}{id}/change/").text


def test_search_takes_an_id_a_key_or_a_reference(console):
    command = declare()
    id = submit(command, "first", reference="A-1")
    submit(command, "second", reference="A-2")
    for term in (id, "first", " A-1 "):
        assert listed(console, q=term) == ["first"]
    assert listed(console, q="%") == []
    assert console.get(LIST, {"q": "\0"}).status_code < 500


def test_the_list_filters_by_status_and_command(console):
    submit(declare(), "done")
    submit(declare(raising(Reject("no")), name="test.dying"), "dead")
    drain()
    submit(declare(name="test.waiting"), "queued")
    for wanted, key in {"succeeded": "done", "dead": "dead", "queued": "queued"}.items():
        assert listed(console, status=wanted) == [key]
    assert listed(console, status="running") == []
    assert console.get(LIST, {"status": "dead", "id__lt": "x"}).status_code == 302
    assert listed(console, command="test.dying") == ["dead"]


@pytest.mark.parametrize("also", ["", "&status=queued", "&status=queued&version=1"])
def test_paging_reaches_every_match_however_far_back(console, monkeypatch, also):
    monkeypatch.setattr(operation_list, "LOOK_BACK", 70)
    rare, common = declare(name="test.rare"), declare()
    submit(rare, *(f"old-{n}" for n in range(60)))
    submit(common, *map(str, range(150)))
    submit(rare, "new")
    found, query = [], f"?command=test.rare{also}"
    while query:
        page = console.get(LIST + query).context["cl"]
        found += [row.key for row in page.result_list]
        query = page.older
    assert found == ["new", *(f"old-{n}" for n in reversed(range(60)))]


def test_the_list_counts_nothing_and_makes_one_query(console):
    submit(declare(), *map(str, range(60)))
    with CaptureQueriesContext(connection) as queries:
        console.get(LIST)
    (only,) = [query["sql"] for query in queries if '"leveling_' in query["sql"]]
    assert "COUNT(" not in only


def test_even_a_superuser_cannot_edit_or_delete_a_record(admin_user, client):
    client.force_login(admin_user)
    id = submit(declare(), "kept")
    client.post(f"{LIST}{id}/change/", {"key": "changed"})
    assert client.post(f"{LIST}{id}/delete/", {"post": "yes"}).status_code == 403
    assert client.get(f"{LIST}add/").status_code == 403
    assert Operation.objects.get().key == "kept"


def test_a_page_shows_the_whole_life_with_its_links(console, clock, configure):
    configure(TRACE_URL="https://traces.example.com/{trace_id}")
    command = declare(raising(Retry("disk full")), attempts=1, link=lambda t, r: f"/{t}/{r}/")
    id = submit(command, "k", tenant="shop", reference="A-1", text="<script>")
    Operation.objects.update(traceparent=f"00-{'a' * 32}-{'b' * 16}-01")
    drain()
    page = life(console, id)
    assert re.search("Accepted.*disk full.*Became a dead letter", page, re.S)
    assert 'href="/shop/A-1/"' in page
    assert f'href="https://traces.example.com/{"a" * 32}"' in page
    assert "&lt;script&gt;" in page


def test_a_secret_payload_is_never_shown(console):
    assert "hunter2" not in life(console, submit(declare(secret=True), "k", text="hunter2"))


def test_a_missing_operation_is_not_found(console):
    for id in (uuid4(), "nonsense"):
        assert console.get(f"{LIST}{id}/change/").status_code == 404


def test_a_blocked_operation_names_what_blocks_its_key(console):
    command = declare(raising(Reject("no")), ordering=lambda note: note.line)
    head, _, last = submit(command, "head", "middle", "last", line="order-7")
    drain()
    assert f'{head}/change/">test.single head</a>, which is dead' in life(console, last)
    assert "It holds up 2 operations" in life(console, head)
    assert listed(console, status="blocked") == ["last", "middle"]


@pytest.mark.parametrize(
    ("verb", "after", "recorded"),
    [("done", "succeeded", "mark done"), ("resend", "queued", "resend")],
)
def test_an_unknown_outcome_is_resolved_with_a_reason(console, verb, after, recorded):
    id = submit(declare_call(raising(TimeoutError())), "k")
    drain()
    url = f"{LIST}{id}/{verb}/"
    assert url in life(console, id)
    console.get(url)
    console.post(url, {"reason": " "})
    assert status(id) == "unknown"

    console.post(url, {"reason": "seen in the provider's log"})
    assert status(id) == after
    assert Action.objects.values_list("by", "verb").get() == ("ops", recorded)
    assert "by ops: seen in" in life(console, id)
    assert "no longer is" in console.post(url, {"reason": "again"}).text
