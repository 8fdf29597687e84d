"""`streamgate control`."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from streamgate.cli import keys
from streamgate.cli.targeting import Radius, parse_target
from streamgate.data import InputError, Target
from streamgate.gating.rules import rule_from_table, rule_to_table
from streamgate.live.clients.control import Control
from streamgate.protocols import wire


def command(
    words: Annotated[list[str], typer.Argument(metavar="COMMAND", show_default=False)],
    results: Annotated[
        str, typer.Option(metavar="URL", help="Names the service, by its --results.")
    ] = wire.RESULTS_URL,
    control: Annotated[
        str | None, typer.Option(metavar="URL", help="Or by its control socket.")
    ] = None,
    radius: Radius = Target.radius,
    key: keys.Key = None,
    server: keys.Server = None,
) -> None:
    """Command a running service.

    \b
    hold                        keep the gate closed
    resume                      end a hold
    retrain VIEW...             learn these views, or all, from a new window
    recentre                    take the present end-exhale as the zero
    mark TARGET                 such as: mark tumour=liver:84,61.5@40
                                or: mark tumour=mask.nii.gz
    unmark NAME                 stop tracking a target
    confirm VIEW                take its guess of which end is inhale as right
    flip VIEW                   take the opposite as right
    resync VIEW...              accept the present delay of these views, or all
    save FILE.npz               save the reference
    window KEY=VALUE...         such as: window low=-0.2 high=0.4
                                or: window rule=duty-cycle share=0.3
                                or: window rule=target target=tumour margin=3
    frame VIEW INDEX FILE.npy   save the pixels of a match
    status                      print the status message as JSON
    """
    connect = Control if control else Control.of
    with connect(control or results, key=key, server=server) as service:
        print(_obey(service, words, radius))


def _obey(service: Control, words: list[str], radius: float) -> str:
    match words:
        case ["hold"]:
            service.hold()
            return "The gate is held closed"
        case ["resume"]:
            service.resume()
            return "The gate follows the breath"
        case ["retrain", *views]:
            service.retrain(*views)
            return "Training again; the old reference gates until the new one is tied to it"
        case ["recentre"]:
            return service.recentre()["detail"]
        case ["mark", text]:
            name, spec = parse_target(text, radius)
            views = service.describe()["views"]
            if not views:
                raise InputError("there is no reference yet: the service is still training")
            target = spec.target({view: (v["shape"], v["affine"]) for view, v in views.items()})
            service.mark(name, target)
            return f"Tracking {name}, as marked in frame {target.frame} of {target.view}"
        case ["unmark", name]:
            service.mark(name, None)
            return f"{name} is no longer tracked"
        case ["confirm" | "flip" as command, view]:
            getattr(service, command)(view)
            return f"The polarity of {view} is settled"
        case ["resync", *views]:
            service.resync(*views)
            return "The present delay is taken as the least; allow for it in the latency"
        case ["save", path]:
            service.save(path)
            return f"Saved {path}"
        case ["window", *settings]:
            table, old = dict(map(_setting, settings)), rule_to_table(service.rule)
            same_rule = table.get("rule", old["rule"]) == old["rule"]
            if same_rule and (strays := table.keys() - old.keys()):
                raise InputError(
                    f"the rule {old['rule']} has {', '.join([*old][1:])}, and no {min(strays)}; "
                    "to change to another, give rule=NAME too"
                )
            service.rule = rule_from_table(old | table if same_rule else table)
            return f"The rule is {service.rule}"
        case ["frame", view, index, path] if index.isdecimal():
            pixels = service.frame(view, int(index))
            with Path(path).open("xb") as file:
                np.save(file, pixels)
            return f"Saved {path}"
        case ["status"]:
            return json.dumps(service.status(), indent=2)
    raise InputError(f"{' '.join(words)!r} is not a command; streamgate control --help lists them")


def _setting(word: str) -> tuple[str, Any]:
    key, _, value = word.partition("=")
    try:
        if key in ("rule", "target"):
            return key, value
        return key, tuple(map(float, value.split(","))) if "," in value else float(value)
    except ValueError:
        raise InputError(f"a setting is KEY=NUMBER, such as high=0.4, not {word!r}") from None
