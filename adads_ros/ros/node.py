"""The lifecycle node: wiring, and nothing else."""

from collections.abc import Callable
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from adads_ros.errors import AdadsError
from adads_ros.inference.estimate import AnyModel
from adads_ros.ros.diagnostics import Diagnostics
from adads_ros.ros.parameters import Parameters
from adads_ros.ros.session import TICK_S, Session
from adads_ros.settings import Settings

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class AdadsNode(LifecycleNode):
    """Loads the model on configure, and subscribes on activate. With `autostart` it does both at once."""

    def __init__(self, load_model: Callable[[Settings], AnyModel]) -> None:
        super().__init__("adads")
        self._load_model = load_model
        self._session: Session | None = None
        self._refusal = ""
        self._diagnostics = Diagnostics(self)
        self._options = Parameters(self, lambda settings: self._session.apply(settings) if self._session else None)
        _refuse_impossible_transitions(self)

        steady = Clock(clock_type=ClockType.STEADY_TIME)  # the node's own clock stops when /clock does
        self.create_timer(1.0, lambda: self._diagnostics.publish(self._session, self._refusal), clock=steady)
        self.create_timer(TICK_S, lambda: self._session.tick() if self._session else None, clock=steady)
        if self._options.settings.autostart:
            self._start()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._configure, undo=self._close)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._session
        outcome = self._attempt(self._session.activate, undo=self._session.deactivate)
        return super().on_activate(state) if outcome == SUCCESS else outcome

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._session
        self._session.deactivate()
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._close()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self._close()
        super().destroy_node()

    def _configure(self) -> None:
        settings = self._options.settings
        model: Any = self._load_model(settings)
        self._session = Session(self, settings, model, self._diagnostics.warn)
        self._session.publishers.open()
        pairer = self._session.intake.pairer.name
        later = "; a multizone sensor's first frame loads the model zones" if settings.model == "auto" else ""
        self.get_logger().info(
            f"model {model.name} on {model.device} through {model.backend}, paired by {pairer}{later}"
        )

    def _start(self) -> None:
        if self.trigger_configure() != SUCCESS or self.trigger_activate() != SUCCESS:
            self._close()
            raise AdadsError(f"cannot start: {self._refusal}")

    def _close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    def _attempt(self, step: Callable[[], None], undo: Callable[[], None]) -> TransitionCallbackReturn:
        """rclpy swallows a transition's exception without a word."""
        self._refusal = ""
        try:
            step()
        except Exception as error:
            self._refusal = " ".join(str(error).split()) or type(error).__name__
            self.get_logger().error(self._refusal)
            undo()
        return FAILURE if self._refusal else SUCCESS


def _refuse_impossible_transitions(node: LifecycleNode) -> None:
    """rclpy answers a request for a transition that the state lacks, given by its id, by ending the process."""
    (service,) = (service for service in node.services if service.srv_type is ChangeState)
    change_state = service.callback

    def guarded(request: Any, response: Any) -> Any:
        try:
            return change_state(request, response)
        except RuntimeError:
            return ChangeState.Response(success=False)

    service.callback = guarded
