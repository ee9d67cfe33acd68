import secrets


def test_pages_carry_a_strict_policy(site):
    policy = site.http.get("/admin/login/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_the_api_skips_the_middleware_of_pages(site):
    answer = site.http.get("/api/orders/any")
    assert answer.status_code == 401
    assert answer.headers["X-Content-Type-Options"] == "nosniff"
    assert not answer.headers.keys() & {"vary", "set-cookie", "x-frame-options"}


def test_an_unknown_page_shows_no_debugging(site):
    answer = site.http.get("/nowhere/at/all/")
    assert (answer.status_code, "URLconf" in answer.text) == (404, False)


def test_the_api_docs_load_nothing_from_other_hosts(site, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{site.url}/api/docs")
    page.get_by_text("/api/orders", exact=True).first.click()
    page.get_by_text("Try it out").wait_for()
    assert all(url.startswith(site.url) for url in requested)


def test_the_printed_login_opens_the_admin(site, page):
    assert f"admin / {site.env['ADMIN_PASSWORD']}" in site.banner
    site.log_in(page)
    assert page.get_by_text("Log out").is_visible()


def test_five_wrong_passwords_lock_that_name_and_no_other(site):
    def log_in(name, password):
        site.http.cookies.clear()
        token = site.http.get("/admin/login/").cookies["csrftoken"]
        form = {"username": name, "password": password, "csrfmiddlewaretoken": token}
        return site.http.post("/admin/login/", data=form).status_code

    name = f"staff-{secrets.token_hex(4)}"
    site.shell(f"User.objects.create_user({name!r}, password='the right one', is_staff=True)")
    assert [log_in(name, "wrong") for _ in range(5)] == [200] * 4 + [429]
    assert log_in(name, "the right one") == 429
    assert log_in("admin", site.env["ADMIN_PASSWORD"]) == 302
    site.http.cookies.clear()


def test_the_sites_own_address_leads_to_the_quiz(site, page):
    page.goto(site.url)
    page.get_by_role("link", name="Take a quiz").click()
    page.wait_for_url(f"{site.url}/quiz/")
