import httpx

from tests.support.waiting import wait_until


class Mailbox:
    """What Mailpit has caught. Messages are its own JSON: Subject, To, MessageID, Text, HTML."""

    def __init__(self, url):
        self.http = httpx.Client(base_url=f"{url}/api/v1", timeout=60, trust_env=False)

    def messages(self, to=None):
        """Summaries, newest first."""
        path, query = ("/search", {"query": f'to:"{to}"'}) if to else ("/messages", {})
        return self.http.get(path, params={**query, "limit": 100_000}).json()["messages"]

    def wait_for(self, to):
        """The newest message to this address, whole."""
        newest = wait_until(lambda: self.messages(to), f"a mail to {to}")[0]
        return self.http.get(f"/message/{newest['ID']}").json()
