import secrets

import httpx
import psutil

from tests.support import wait_until


def family(site):
    """Every process of a stack: its supervisor and all below it."""
    supervisor = psutil.Process(site.pids()["web"]).parent()
    return [supervisor, *supervisor.children(recursive=True)]


def alive(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(runs, processes))


def new_order(key):
    """The body and the headers of an order."""
    reference = secrets.token_hex(6)
    headers = {"Authorization": f"Bearer {key}", "Idempotency-Key": reference}
    order = {
        "reference": reference,
        "email": f"{reference}@example.com",
        "currency": "EUR",
        "lines": [{"name": "Teapot", "quantity": 1, "unit_price": "19.90"}],
    }
    return order, headers


def order_is_confirmed(site):
    """Place an order as a careful client does, trying again under one key, and await its mail."""
    order, headers = new_order(site.env["SHOP_KEY"])

    def accepted():
        try:
            return site.http.post("/api/orders", json=order, headers=headers).status_code == 202
        except httpx.TransportError:
            return False

    def confirmed():
        answer = site.http.get(f"/api/orders/{order['reference']}", headers=headers)
        return answer.is_success and "confirmation_sent" in answer.text

    wait_until(accepted, "the order to be accepted")
    wait_until(confirmed, "the order to be confirmed", timeout=180)
    return len(site.mailbox.messages(order["email"])) == 1
