from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.test import Client
from kombu.exceptions import ContentDisallowed
from kombu.serialization import dumps, loads, prepare_accept_content

from leveling.broker.celery import app
from orders import optouts
from orders.samples import create_shop
from quizzes.samples import create_sitting
from tests.integration.quizzes.school import Teacher, pupils_of
from tests.support.shop import Storefront


def test_a_new_secret_key_refuses_nobody_while_the_old_one_is_a_fallback(db, settings):
    sitting, (shop, key) = create_sitting(2, questions=1), create_shop()
    in_page, by_script = pupils_of(sitting)
    teacher, link = Teacher("teacher"), sitting.entry_url
    unsubscribe = urlsplit(optouts.link(shop, "ada@example.com")).path

    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "a new key", [settings.SECRET_KEY]
    assert in_page.open_page().status_code == 200
    assert "Your quiz was received" in in_page.press("hand_in").text
    assert by_script.submit({}).status_code == 202
    assert Client().get(link).url == in_page.page
    assert teacher.get("/admin/").status_code == 200
    assert Client().post(unsubscribe).status_code == 200

    settings.SECRET_KEY_FALLBACKS = []
    assert (by_script.submit({}).status_code, Client().get(link).status_code) == (401, 404)
    assert Client().post("/quiz/", {"code": sitting.codes[0]}).url == in_page.page
    assert Storefront(Client(), key).order().status_code == 202


def test_workers_and_sessions_read_nothing_but_json():
    content_type, encoding, body = dumps({}, "pickle")
    with pytest.raises(ContentDisallowed):
        loads(body, content_type, encoding, prepare_accept_content(app.conf.accept_content))
    assert list(app.conf.accept_content) == ["json"]
    assert settings.SESSION_SERIALIZER.endswith("JSONSerializer")
