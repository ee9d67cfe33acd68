import json
import re
import subprocess

from tests.support.site import ROOT


def test_the_first_order_of_the_readme_gives_one_receipt_and_one_mail(site):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    [order] = [block for block in blocks if "curl" in block]
    first, again = (
        json.loads(subprocess.check_output(["sh", "-ec", order], cwd=ROOT, env=site.environment))
        for _ in range(2)
    )
    assert (first["status"], again) == ("queued", first)
    site.mailbox.wait_for("customer@example.com")
    assert len(site.mailbox.messages("customer@example.com")) == 1
