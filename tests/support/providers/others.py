"""Two providers that are reached through django-anymail: Mailgun, and SES with its own client."""

from aiohttp import web

from tests.support.providers.base import Accepted
from tests.support.providers.web import WebServer


class MailgunServer(WebServer):
    @property
    def url(self):
        return f"anymail://mailgun?api_key={self.token}&api_url=http://127.0.0.1:{self.port}/v3"

    def _routes(self):
        return [web.post("/v3/{domain}/messages", self._send)]

    async def _send(self, request):
        form = await request.post()

        def accept():
            headers = {name[2:]: value for name, value in form.items() if name.startswith("h:")}
            self.accepted.append(
                Accepted(form["to"], form["subject"], form["text"], form.get("html", ""), headers)
            )
            return web.json_response({"id": "<1@example.com>", "message": "Queued. Thank you."})

        return await self._answer(request, form["to"], accept)

    def _error(self, status, name, message):
        return web.json_response({"message": message}, status=status)


class SesServer(WebServer):
    @property
    def url(self):
        # With a key given, boto3 looks for none elsewhere.
        login = "aws_access_key_id=test&aws_secret_access_key=test&region_name=eu-west-1"
        return f"anymail://amazon_ses?{login}&endpoint_url=http://127.0.0.1:{self.port}"

    def _routes(self):
        return [web.post("/v2/email/outbound-emails", self._send)]

    async def _send(self, request):
        to = (await request.json())["Destination"]["ToAddresses"][0]

        def accept():
            self.accepted.append(Accepted(to, "", "", "", {}))
            return web.json_response({"MessageId": "1"})

        return await self._answer(request, to, accept)

    def _error(self, status, name, message):
        headers = {"x-amzn-ErrorType": name or "InternalFailure"}
        return web.json_response({"message": message}, status=status, headers=headers)
