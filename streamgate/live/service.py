"""The service's loop: frames in, results and status out."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from time import monotonic
from typing import Any

import zmq

from streamgate.data import Frame, InputError, Result
from streamgate.data.expiry import Decision
from streamgate.gating.gate import prepare
from streamgate.live.config import Config
from streamgate.live.configured_targets import ConfiguredTargets
from streamgate.live.control_server import Command, ControlServer
from streamgate.live.fitter import Fitter, Outcome
from streamgate.live.network.sockets import Closing, Sockets
from streamgate.live.outputs.equipment import Equipment
from streamgate.live.outputs.recorder import Recorder
from streamgate.live.outputs.sink import Outlet, Sink
from streamgate.live.session.session import Session
from streamgate.live.sources.inbox import Problem
from streamgate.live.sources.sources import Sources
from streamgate.live.status_report import StatusReport
from streamgate.live.volume.output import VolumeOutput
from streamgate.protocols import wire
from streamgate.protocols.wire_target import MAX_REQUEST_BYTES
from streamgate.reference.model import Reference

STATUS_INTERVAL = 0.1  # seconds
# A frame is skipped if a newer one of its view is waiting, and one of these is passed:
MAX_QUEUE = 32  # frames waiting
MAX_WAIT = 0.02  # seconds that it has waited, here or on its way
MAX_UNREAD = 10_000  # messages for each reader, beyond which that reader loses some
_EXHALE_UNKNOWN = (
    "the present end-exhale is not known; recentre after three breaths in sound frames"
)
_MORE = int(zmq.SNDMORE)


class Service(Closing):
    """Everything that `streamgate run` does. `run` blocks until `stop` is called."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._session = session = Session.of(config)
        self._report = StatusReport(session)
        self._delays = {name: view.delay for name, view in config.views.items()}
        self._fit: Future[Outcome] | None = None
        self._fitted_onto: Reference | None = None
        self._stopping, self._changed, self._status_due = False, False, 0.0
        self.outlets: list[Outlet] = []
        self.status: dict[str, Any] = {}
        self._volume: VolumeOutput | None = None
        self._equipment: Equipment | None = None
        self._announced: Reference | None = None  # to the outlets; the gate's may have grown since
        self._targets = ConfiguredTargets(config.targets)
        with ExitStack() as stack:
            self._stack = stack
            self._open(config, stack)
            self._stack = stack.pop_all()

    def _open(self, config: Config, stack: ExitStack) -> None:
        security = config.security
        sockets = stack.enter_context(Sockets(security.key, insecure=security.insecure))
        readers = *security.readers, *security.controllers
        results = sockets.bind(
            zmq.PUB, config.results, readers, sndhwm=MAX_UNREAD, linger=500, maxmsgsize=4096
        )
        self._send = results.send
        control = sockets.bind(
            zmq.ROUTER,
            config.control_url,
            security.controllers,
            maxmsgsize=MAX_REQUEST_BYTES,
            rcvtimeo=0,
        )
        self.results_url = results.getsockopt_string(zmq.LAST_ENDPOINT)
        self.control_url = control.getsockopt_string(zmq.LAST_ENDPOINT)
        roi = {name: view.roi for name, view in config.views.items() if view.roi}
        self._fitter = Fitter(config.method, roi, self._targets.marked)
        stack.callback(self._fitter.close)
        prepare()  # before any source connects, so no frame waits for the compiler
        if config.reference:
            reference = Reference.load(config.reference)
            reference = reference.breathing_freely(*filter(config.breathes_freely, reference.views))
            reference = self._targets.marked(reference)
            for why in self._targets.failures.values():
                raise InputError(why)
            self._swap(reference)
        if ports := [output.url for output in config.outputs if output.is_serial]:
            self._equipment = stack.enter_context(Equipment(ports))
        self._sources = stack.enter_context(
            Sources(config.sources, config.views, sockets, config.breathing)
        )
        if config.volume:
            self._volume = stack.enter_context(VolumeOutput(config, self))
        self._publish_status(monotonic())
        self._control = ControlServer(control, self, self._sources.wake)
        stack.callback(self._control.close)
        for url, peers, name in config.igtl_outputs:
            from streamgate.live.outputs.igtl import IgtlOutput  # needs an extra

            self.attach(IgtlOutput(url, peers, name))
        if config.record:  # last, so that a service that cannot start leaves no file
            self.attach(Recorder(config.record, config, gated=True))

    def attach(self, sink: Sink) -> Outlet:
        """Add an output, before `run`. The service closes it."""
        self.outlets.append(outlet := Outlet(sink))
        self._stack.callback(outlet.close)
        if self.reference:
            outlet.call("on_reference", self.reference)
        return outlet

    @property
    def reference(self) -> Reference | None:
        return self._session.reference

    def newest(self, view: str) -> Frame | None:
        log = self._report.views.get(view)
        return log.frame if log else None

    def results(self) -> list[Result]:
        """Each view's newest, by arrival. Any thread may call this."""
        logs = sorted(self._report.views.copy().values(), key=lambda log: log.arrival)
        return [result for log in logs if (result := log.result)]

    def stop(self) -> None:
        """Any thread, or a signal handler, may call this."""
        self._stopping = True
        self._sources.wake()

    def run(self) -> None:
        if self.reference is None:
            self._fitter.warm_up()
        try:
            while not self._stopping:
                self._step()
        finally:
            self._stopping = True
            self._publish_status(monotonic())

    def _step(self) -> None:
        now = monotonic()
        timeout = self._status_due - now
        if self.status["open"]:
            timeout = min(timeout, self._session.valid_for(now))
        batch = self._sources.receive(max(timeout, 0.0))
        if len(batch) == 1 and isinstance(batch[0], Frame):
            self._take(batch[0], queued=0)
        elif batch:
            self._take_all(batch)
        while self._control.commands:
            self._obey(self._control.commands.popleft())
        if self._fit and self._fit.done():
            self._finish_fit(*self._fit.result())
        now = monotonic()
        if now >= self._status_due:
            self._status_due = max(self._status_due, now - STATUS_INTERVAL / 2) + STATUS_INTERVAL
            self._changed = True
            self._sources.mend()
            self._start_fit(now)
        if self._changed or self._session.is_open(now) != self.status["open"]:
            self._publish_status(now)

    def _take_all(self, batch: Sequence[Frame | Problem]) -> None:
        newest = {item.view: item for item in batch if isinstance(item, Frame)}
        for item in batch:
            if isinstance(item, Frame):
                self._take(item, queued=0 if newest[item.view] is item else len(batch))
            else:
                self._refuse(item)

    def _take(self, frame: Frame, queued: int) -> None:
        """`queued` is 0 for a view's newest frame, and otherwise the length of the backlog."""
        view, arrival, session = frame.view, frame.arrival or 0.0, self._session
        age = session.arrive(frame) + monotonic() - arrival
        result = None
        if queued and (queued > MAX_QUEUE or age > MAX_WAIT) and session.is_learned(view):
            session.skip(frame)
        else:
            result = session.process(frame, age + self._delays.get(view, 0.0))
            if self._equipment:  # first, as it is what the latency counts to
                self._switch(self._equipment, monotonic())
            self._publish(*wire.encode_result(result, monotonic()))
        self._changed |= self._report.count(frame, result, monotonic())
        for outlet in self.outlets:
            outlet.frame(frame, result)
        if frame.breathing == "free" and self._announced:  # which a saved reference may not know
            self._swap(self._announced.breathing_freely(view))

    def _switch(self, equipment: Equipment, now: float) -> None:
        is_open = self._session.is_open(now) and not self._stopping
        equipment.follow(Decision.received(is_open, now, is_open and self._session.valid_for(now)))

    def _refuse(self, problem: Problem) -> None:
        if result := self._apply(problem.event):
            self._publish(*wire.encode_result(result, monotonic()))
        self._changed |= self._report.count_problem(problem, result)

    def _apply(self, event: dict[str, Any]) -> Result | None:
        result = self._session.apply(event)
        if event["kind"] == "recentre":  # the record says by how much
            event = event | self._session.recentres[-1]
        for outlet in self.outlets:
            outlet.event(event)
        return result

    def _obey(self, command: Command) -> None:
        event, change, done = command
        recentres = event["kind"] == "recentre"
        try:
            if (change or recentres) and self.reference is None:
                raise InputError("there is no reference yet: the service is still training")
            if recentres and not self._report.knows_exhale(monotonic()):
                raise InputError(_EXHALE_UNKNOWN)
            if change and self.reference:
                self._swap(change(self.reference))
            self._apply(event)
        except InputError as error:
            return done.set_exception(error)
        if recentres and self.reference:
            self._swap(self.reference)
        self._publish_status(monotonic())
        done.set_result(self._session.recentres[-1] if recentres else {})

    def _start_fit(self, now: float) -> None:
        if views := self._session.training.due(now):
            self._apply({"kind": "fit", "views": views})
            self._submit_fit()

    def _submit_fit(self) -> None:
        windows = {view: w.frames[: w.tried] for view, w in self._session.training.fitting.items()}
        self._fitted_onto = self._announced
        self._fit = self._fitter.fit(self._announced, windows, self._session.exhale)
        self._fit.add_done_callback(lambda _: self._sources.wake())

    def _finish_fit(self, reference: Reference | None, failures: dict[str, Any]) -> None:
        if self._fitted_onto is not self._announced:  # a command has changed it meanwhile
            return self._submit_fit()
        self._fit, self._changed = None, True
        if reference:
            self._swap(reference)
        self._apply({"kind": "fitted", "failures": failures})

    def _swap(self, reference: Reference) -> None:
        if reference is self._announced:
            return
        self._session.swap(reference)
        self._announced = reference
        self._targets.settle(reference)
        for outlet in self.outlets:
            outlet.call("on_reference", reference)

    def _publish_status(self, now: float) -> None:
        if self._equipment:
            if (fault := self._equipment.fault) != self._session.output_fault:
                self._apply({"kind": "output", "fault": fault})
            self._switch(self._equipment, now)
        status = {"v": wire.VERSION, "sent": now, **self._report.status(now)}
        status["latency"], status["control"] = self._config.latency, self.control_url
        status["unmarked"] = self._targets.unmarked
        status["sources"] = self._sources.states
        if self._stopping:
            status.update(open=False, valid_for=0.0, reason="stopped", detail="the service stopped")
        status["outputs"] = {outlet.sink.name: outlet.state for outlet in self.outlets}
        if self._equipment:
            status["outputs"] |= self._equipment.states
        if self._volume:
            status["outputs"]["volume"], status["volume"] = self._volume.state, self._volume.urls
        self._publish(wire.STATUS_TOPIC, wire.pack(status))
        for outlet in self.outlets:
            outlet.status(status)
        self.status, self._changed = status, False

    def _publish(self, topic: bytes, body: bytes) -> None:
        self._send(topic, _MORE)
        self._send(body)

    def close(self) -> None:
        self._stack.close()
