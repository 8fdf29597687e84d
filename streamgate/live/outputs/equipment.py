"""The outputs that switch something, which all follow one gate."""

from collections.abc import Iterable
from contextlib import ExitStack

from streamgate.data.expiry import Decision
from streamgate.live.network.sockets import Closing
from streamgate.live.outputs.serial import SerialOutput


class Equipment(Closing):
    def __init__(self, urls: Iterable[str]) -> None:
        with ExitStack() as stack:
            self._outputs = [stack.enter_context(SerialOutput(url)) for url in urls]
            self._stack = stack.pop_all()

    @property
    def states(self) -> dict[str, str]:
        return {output.name: output.state for output in self._outputs}

    @property
    def fault(self) -> str | None:
        """What is wrong with the first output that has failed."""
        for output in self._outputs:
            if fault := output.fault:
                return f"{output.name} is {fault}"
        return None

    def follow(self, decision: Decision) -> None:
        """While one output has failed, the others are closed too."""
        if decision.open and self.fault:
            decision = Decision()
        for output in self._outputs:
            output.follow(decision)

    def close(self) -> None:
        self.follow(Decision())  # all at once, as closing a port can take a while
        self._stack.close()
