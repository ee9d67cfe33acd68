"""Age, depth and rates over time."""

from collections import Counter
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.launch.shop import CONFIRMATION, MARKETING, Shop

BIN_SECONDS = 10


def draw(shop: Shop, file: Path) -> None:
    figure = Figure(figsize=(8, 7), layout="constrained")
    age, depth, rates = figure.subplots(3, sharex=True)
    minutes = [(at - shop.started) / 60 for at, _ in shop.snapshots]

    def series(command: str, name: str) -> list[float]:
        return [commands[command]["depth"][name] for _, commands in shop.snapshots]

    age.plot(minutes, series(CONFIRMATION, "oldest_age"), label="oldest confirmation")
    age.axhline(120, color="orange", linestyle=":", label="warn and defer")
    age.axhline(240, color="red", linestyle=":", label="page and shed")
    depth.plot(minutes, series(CONFIRMATION, "open"), label="confirmations")
    depth.plot(minutes, series(MARKETING, "open"), label="marketing")
    depth.plot(minutes, series(MARKETING, "deferred"), "--", label="of which deferred")

    mails = shop.provider.accepted
    for label, times in {
        "confirmations sent": [mail.at for mail in mails if mail.to.startswith("order")],
        "marketing sent": [mail.at for mail in mails if mail.to.startswith("marketing")],
        "orders placed": [answer.at for answer in shop.sent("order").values()],
        "marketing shed": [a.at for a in shop.sent("marketing").values() if a.status == "503"],
    }.items():
        counts = Counter((at - shop.started) // BIN_SECONDS for at in times)
        bins = range(int(minutes[-1] * 60 // BIN_SECONDS))
        per_second = [counts[each] / BIN_SECONDS for each in bins]
        rates.plot([(each + 0.5) * BIN_SECONDS / 60 for each in bins], per_second, label=label)
    rates.set(ylim=(0, 25), xlabel="minutes")

    for axes, title in ((age, "age, seconds"), (depth, "waiting"), (rates, "per second")):
        axes.set(ylabel=title)
        axes.set_ylim(bottom=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(file)
