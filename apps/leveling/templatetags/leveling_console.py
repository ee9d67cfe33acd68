import json
from typing import Any

from django import template

from leveling.domain import figures

register = template.Library()

register.filter(figures.span)
register.filter(figures.rate)
register.filter(figures.percent)
register.filter("counted", figures.count)


@register.filter
def number(value: float) -> str:
    return f"{value:,.0f}"


@register.filter
def pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
