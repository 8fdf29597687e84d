"""Mark the config's targets, each as soon as its view is learned."""

from collections.abc import Mapping

from streamgate.data import InputError
from streamgate.files.target_spec import TargetSpec
from streamgate.gating.targets import fusion
from streamgate.reference.model import Reference
from streamgate.reference.targets.marking import mark


class ConfiguredTargets:
    def __init__(self, specs: Mapping[str, TargetSpec]) -> None:
        self.waiting = dict(specs)
        self.failures: dict[str, str] = {}

    def marked(self, reference: Reference) -> Reference:
        """With the waiting targets whose view it has. One that is refused is noted."""
        for name, spec in self.waiting.copy().items():
            if spec.view in reference.views:
                try:
                    reference = mark(reference, {name: spec.target(reference.geometry)})
                except InputError as error:
                    self.failures = self.failures | {name: str(error)}
                fusion.prepare()  # here, so that no frame waits for it
        return reference

    def settle(self, reference: Reference) -> None:
        """The service has taken this reference. A target is marked once, and then carried over."""
        self.failures = {n: why for n, why in self.failures.items() if n not in reference.targets}
        done = reference.targets.keys() | self.failures.keys()
        self.waiting = {name: spec for name, spec in self.waiting.items() if name not in done}

    @property
    def unmarked(self) -> dict[str, str]:
        """Why each of them is not tracked."""
        return dict.fromkeys(self.waiting, "it waits for its view to be learned") | self.failures
