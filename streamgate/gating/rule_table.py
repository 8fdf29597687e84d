"""A rule as plain data: the [gate] table of a config, and its twin in messages and recordings."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from streamgate.errors import InputError
from streamgate.gating.rules import AmplitudeWindow, BreathHold, DutyCycle, PhaseWindow, Rule

RULES: dict[str, type[Rule]] = {
    "amplitude": AmplitudeWindow,
    "phase": PhaseWindow,
    "duty-cycle": DutyCycle,
    "breath-hold": BreathHold,
}


def rule_to_table(rule: Rule) -> dict[str, Any]:
    return {"rule": next(name for name, kind in RULES.items() if type(rule) is kind), **vars(rule)}


def rule_from_table(table: Mapping[str, Any]) -> Rule:
    settings = dict(table)
    name = settings.pop("rule", "amplitude")
    if not isinstance(name, str) or name not in RULES:
        raise InputError(f"rule is one of {', '.join(RULES)}, not {name!r:.60}")
    known = {field.name: field.default for field in fields(RULES[name])}
    for key in settings.keys() - known.keys():
        raise InputError(f"the {name} rule takes {', '.join(known)}, not {key!r:.60}")
    for key in (key for key in known if known[key] is MISSING and key not in settings):
        raise InputError(f"the {name} rule needs {key}")
    return RULES[name](**settings)
