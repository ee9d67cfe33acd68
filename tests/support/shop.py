"""A shop's program, talking to the API through Django's test client or through httpx."""

import json
import uuid

from django.db import connection

MANY_ORDERS = """
    INSERT INTO orders_order (
        shop_id, reference, email, name, language, currency, lines, total, fingerprint, confirmation
    )
    SELECT id, concat('B-', %(count)s, '-', n), 'ada@example.com', '', 'en', 'EUR',
           '[{"name": "Mug", "quantity": 2, "unit_price": "19.90"}]', 39.80,
           gen_random_uuid(), gen_random_uuid()
    FROM orders_shop, generate_series(1, %(count)s::int) AS n WHERE slug = %(shop)s
"""


def an_order(reference="A-1", **changes):
    lines = [{"name": "Mug", "quantity": 2, "unit_price": "19.90"}]
    order = {"reference": reference, "email": "ada@example.com", "currency": "EUR", "lines": lines}
    return order | changes


def stored_anywhere(text):
    """Whether any row of any table holds the text."""
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT 1 FROM {table} t WHERE t::text ILIKE %s", [f"%{text}%"])
            if cursor.fetchone():
                return True
    return False


class Storefront:
    def __init__(self, client, key):
        self.client = client
        self.authorization = {"Authorization": f"Bearer {key}"}

    def headers(self, key=None):
        return self.authorization | {"Idempotency-Key": key or uuid.uuid4().hex}

    def post(self, path, body, key=None):
        if hasattr(self.client, "base_url"):
            return self.client.post(path, json=body, headers=self.headers(key))
        return self.client.post(
            path, json.dumps(body), "application/json", headers=self.headers(key)
        )

    def get(self, path):
        return self.client.get(path, headers=self.authorization)

    def delete(self, path):
        return self.client.delete(path, headers=self.authorization)

    def order(self, reference="A-1", key=None, **changes):
        return self.post("/api/orders", an_order(reference, **changes), key)

    def update(self, status, version, reference="A-1", key=None, **more):
        body = {"status": status, "version": version, **more}
        return self.post(f"/api/orders/{reference}/updates", body, key)

    def notify(
        self, kind, email="ada@example.com", url="https://example.com/r/1", key=None, **more
    ):
        body = {"kind": kind, "email": email, "url": url, **more}
        return self.post("/api/notifications", body, key)

    def campaign(self, addresses, key=None, **changes):
        recipients = [{"email": address} for address in addresses]
        body = {"subject": "News", "text": "Tea is in.", "recipients": recipients}
        return self.post("/api/campaigns", body | changes, key)

    def read(self, reference="A-1"):
        return self.get(f"/api/orders/{reference}").json()

    def events(self, reference="A-1"):
        return [entry["event"] for entry in self.read(reference)["timeline"]]

    def status(self, receipt):
        return self.get(receipt.json()["status_url"]).json()["status"]
