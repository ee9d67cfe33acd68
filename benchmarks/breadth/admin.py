"""Every page of the admin that opens with a GET, found by asking the admin itself."""

from collections.abc import Iterator
from functools import partial

from django.contrib import admin
from django.urls import NoReverseMatch, get_resolver, reverse

from benchmarks.breadth.stopwatch import Stopwatch
from benchmarks.breadth.visitor import Visitor
from benchmarks.reporting.figure import Figure
from benchmarks.rig.checks import expect

NOT_PAGES = {"logout", "autocomplete", "jsi18n"}


def pages(watch: Stopwatch) -> Iterator[Figure]:
    visitor, broken = Visitor.admin(), []
    for name, path in _paths():
        status = visitor.get(path).status_code
        if status >= 500:
            broken.append(path)
        elif status == 200:
            yield watch.once(f"admin: {name}", 1, partial(visitor.ask, "get", path))
    expect(broken, [], "admin pages that fail")


def _paths() -> Iterator[tuple[str, str]]:
    models = {f"{m._meta.app_label}_{m._meta.model_name}": m for m in admin.site._registry}
    names = get_resolver().namespace_dict["admin"][1].reverse_dict
    for name in sorted({name for name in names if isinstance(name, str)} - NOT_PAGES):
        model = models.get("_".join(name.split("_")[:2]))
        if name.endswith(("_history", "_delete")):
            continue
        example = model and model._default_manager.order_by("pk").first()
        for arguments in ([], *([[example.pk]] if example else [])):
            try:
                path = reverse(f"admin:{name}", args=arguments)
            except NoReverseMatch:
                continue
            yield name, path
            if name.endswith("_changelist") and model and admin.site._registry[model].search_fields:
                yield f"{name}, searched", f"{path}?q=17"
