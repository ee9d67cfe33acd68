"""Two of each process, which all start on the last release."""

from pathlib import Path

from drills import builds
from drills.builds import Build
from drills.deployments.single import Deployment
from drills.release import released
from tests.support.providers import SmtpServer


class Upgrade(Deployment):
    machines = ("a", "b")

    def __init__(self, folder: Path, build: Build, provider: SmtpServer) -> None:
        self.present = build
        super().__init__(folder, builds.build(folder / "released", original=released()), provider)
