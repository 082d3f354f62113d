"""What each NI-DAQmx error means for us. The codes are those of `nidaqmx.error_codes`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nidaqmx import errors

from ...configs.errors import UserError
from ..source import SourceLost

OVERRUN = (-200279, -200361)
TIMEOUT = -200284
WATCHDOG_EXPIRED = (-201478, -201434, -200678, -200644)
NO_WATCHDOG = -200662
_CHASSIS_BUSY = -201477
_LOST = (-88705, -88708, -88709, -88710, -88717, -200045, -200088, -201003, -50405, -50808)
_UNREACHABLE = (-201250, -201251, -201252, -201253, -201390, -201401, -201423)
_RESERVED = (-50103, -200022, -200587, -89137, -201105, -201476)
_OTHER_HOST = (-201388, -201420)
_UNKNOWN_INPUT = (-200220, -200170)
_SEPARATE_DEVICES = (-200558, -201207, -201426)
_UNSUPPORTED = (-200197, -200452)


class ChassisBusy(SourceLost):
    """A chassis cannot start its watchdog while any other task runs on it."""


def error_code(error: Exception) -> int | None:
    return getattr(error, "error_code", None)


@contextmanager
def if_supported() -> Iterator[None]:
    """Skip the rest of the block if the device, the driver or the server lacks a property."""
    try:
        yield
    except errors.Error as error:
        lacking = isinstance(error, errors.DaqFunctionNotSupportedError) or error_code(error) in _UNSUPPORTED
        if not lacking and not (
            isinstance(error, errors.RpcError) and error.rpc_code.name == "UNIMPLEMENTED"
        ):
            raise


@contextmanager
def if_possible() -> Iterator[None]:
    """The same for what we can do without, whatever the driver has against it.

    Devices refuse in many ways: the short-circuit flag, for one, is an error while IEPE is off. A device
    that is gone shows at the next call that matters.
    """
    with if_supported(), suppress(errors.DaqError):
        yield


@contextmanager
def ignoring(*codes: int) -> Iterator[None]:
    """Skip the rest of the block on these errors."""
    try:
        yield
    except errors.DaqError as error:
        if error_code(error) not in codes:
            raise


@contextmanager
def explained(server: str | None, *, has_run: bool = False) -> Iterator[None]:
    """Turn the driver's errors into `UserError` or `SourceLost`.

    Once the bench `has_run`, an unknown device is one that was unplugged, and no longer a typing mistake.
    """
    try:
        yield
    except errors.Error as error:
        raise explain(error, server, has_run=has_run) from None


def explain(error: Exception, server: str | None, *, has_run: bool) -> UserError | SourceLost:
    code, said = error_code(error), " ".join(str(error).split())
    if isinstance(error, errors.DaqNotFoundError):
        return UserError(
            "The NI-DAQmx driver is not installed: run `python -m nidaqmx installdriver`, or get it from "
            "ni.com/downloads. For a DAQ on another computer, set source.server, or give `init` --server."
        )
    if isinstance(error, errors.DaqNotSupportedError):
        return UserError(
            "NI-DAQmx runs only on Windows and Linux: install the NI gRPC Device Server on such a computer, "
            "and set source.server"
        )
    if isinstance(error, errors.RpcError):
        return SourceLost(
            f"The NI gRPC Device Server at {server} does not answer ({said}): "
            "check that it runs, that its port is open, and that its own address setting is not [::1]"
        )
    if code in _RESERVED:
        return SourceLost(
            "Another program is using the DAQ, or its chassis has no task left: stop that program, and give "
            f"the benches of one chassis the same rate_hz. NI-DAQmx says: {said}"
        )
    if code == _CHASSIS_BUSY:
        return ChassisBusy(
            "The chassis cannot start its watchdog while another program uses it: stop that program. "
            f"NI-DAQmx says: {said}"
        )
    if code in _OTHER_HOST:
        return SourceLost(
            f"The chassis is not reserved for this computer: reserve it in NI MAX. NI-DAQmx says: {said}"
        )
    if code in _UNREACHABLE:
        return SourceLost(f"The chassis does not answer: check its network and power. NI-DAQmx says: {said}")
    if code in WATCHDOG_EXPIRED:
        return SourceLost(
            "The DAQ's watchdog has expired: `run` and `check` clear it if the bench has its [output], "
            f"or else reset the device in NI MAX. NI-DAQmx says: {said}"
        )
    if code in _LOST or (has_run and code in _UNKNOWN_INPUT):
        return SourceLost(f"The DAQ is gone: check its cable and power. NI-DAQmx says: {said}")
    if code in _UNKNOWN_INPUT:
        return UserError(
            "The DAQ has no such input or line: plug the device in, or correct the channel's name "
            f"(`rotorwatch check` lists them). NI-DAQmx says: {said}"
        )
    if code in _SEPARATE_DEVICES:
        return UserError(
            "These devices cannot share a clock: put all of a bench's inputs in one chassis. "
            f"NI-DAQmx says: {said}"
        )
    return UserError(f"The DAQ refuses these settings: correct the bench file. NI-DAQmx says: {said}")
