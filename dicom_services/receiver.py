"""The storage receiver for C-MOVE. It listens only while a study is awaited, and retrievals share it."""

import ipaddress
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pynetdicom import AE, evt
from pynetdicom.association import Association

from cadx.dicom_services.arrival import Arrival, deliver
from cadx.dicom_services.association import RequestedAssociation, addresses_of
from cadx.dicom_services.contexts import accept_storage
from cadx.dicom_services.tls import tls_context
from cadx.dicom_services.transport import BufferedSocket, Listener, socket_of
from cadx.domain.archive import Archive
from cadx.domain.errors import ArchiveError


def _listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


@dataclass(eq=False)
class Awaited:
    """A study on its way, and who may bring it."""

    archive: Archive
    hosts: set[str]
    arrival: Arrival
    sockets: list[BufferedSocket] = field(default_factory=list)
    # Why the last caller was turned away, in case it was the archive under another name.
    turned_away: str = ""

    def objection(self, association: Association) -> str:
        request, archive = association.requestor.primitive, self.archive
        assert request is not None
        if association.requestor.address not in self.hosts:
            return _unknown_host(association.requestor.address)
        if request.calling_ae_title.strip() not in [archive.aet, *_listed(archive.other_aets)]:
            return f"AE title {request.calling_ae_title} was turned away. If it is the archive's, add it to other AETs."
        if request.called_ae_title.strip() != archive.local_aet:
            return f"The archive called this workstation {request.called_ae_title}, and not {archive.local_aet}."
        return ""

    def last_active(self) -> float:
        return max([self.arrival.last_active(), *(buffered.last_active for buffered in self.sockets)])


def _unknown_host(address: str) -> str:
    return f"A caller from {address} was turned away. If that is the archive, add it to other hosts."


class _Receiver:
    def __init__(self, address: str, archive: Archive) -> None:
        self.setup = _setup(address, archive)
        self.awaited: list[Awaited] = []
        entity = AE(archive.local_aet)
        # Each retrieval times its own silence; this only ends a caller that everyone has forgotten.
        entity.network_timeout = 3600
        handlers = [(evt.EVT_REQUESTED, self._on_request), (evt.EVT_C_STORE, self._on_store)]
        tls = tls_context(archive, ssl.Purpose.CLIENT_AUTH) if archive.tls else None
        try:
            self.listener = Listener(entity, (address, archive.local_port), handlers, self._admits, tls)
        except OSError as error:
            raise ArchiveError(
                f"This workstation cannot listen on port {archive.local_port} ({error.strerror}). Another program, "
                f"or another copy of cadx, may be using it. Try again, or give {archive.name} another local port."
            ) from None

    def _admits(self, address: str) -> bool:
        awaited = self.awaited
        if any(address in one.hosts for one in awaited):
            return True
        for one in awaited:
            one.turned_away = _unknown_host(address)
        return False

    def _on_request(self, event: evt.Event) -> None:
        association, awaited = event.assoc, self.awaited
        welcoming = [one for one in awaited if not one.objection(association)]
        for one in welcoming:
            one.sockets.append(socket_of(association))
        if welcoming:
            assert association.requestor.primitive is not None
            proposed = association.requestor.primitive.presentation_context_definition_list
            association.acceptor.supported_contexts = accept_storage(proposed)
            return
        for one in awaited:
            one.turned_away = one.objection(association)
        # Permanently, by the service user: calling AE title not recognised.
        association.acse.send_reject(1, 1, 3)
        association.kill()

    def _on_store(self, event: evt.Event) -> int:
        welcoming = [one for one in self.awaited if not one.objection(event.assoc)]
        for one in welcoming:
            # An archive may keep one association open for several moves.
            if socket_of(event.assoc) not in one.sockets:
                one.sockets.append(socket_of(event.assoc))
        return deliver(event, [one.arrival for one in welcoming])


def _setup(address: str, archive: Archive) -> tuple[object, ...]:
    return address, archive.tls, archive.ca_file, archive.certificate_file


_receivers: dict[int, _Receiver] = {}
_changed = threading.Condition()


@contextmanager
def awaiting(requested: RequestedAssociation, arrival: Arrival) -> Iterator[Awaited]:
    archive, port = requested.archive, requested.archive.local_port
    hosts = {one for host in [archive.host, *_listed(archive.other_hosts)] for one in addresses_of(archive, host)}
    address = requested.local_address
    if not all(ipaddress.ip_address(host).is_loopback for host in hosts):
        address = "::" if ":" in address else "0.0.0.0"
    awaited = Awaited(archive, hosts, arrival)

    def must_wait() -> bool:
        other = _receivers.get(port)
        return other is not None and (
            other.setup != _setup(address, archive)
            or any(one.arrival.study_uid == arrival.study_uid for one in other.awaited)
        )

    # Waiting for our own port is not the archive's silence.
    requested.active_elsewhere = time.monotonic
    with _changed:
        while must_wait():
            requested.progress.check()
            _changed.wait(0.05)
        receiver = _receivers[port] = _receivers.get(port) or _Receiver(address, archive)
        # The list is replaced and never changed, since the receiver's threads read it without the lock.
        receiver.awaited = [*receiver.awaited, awaited]
        arrival.touch()
    requested.active_elsewhere = awaited.last_active
    try:
        yield awaited
    finally:
        if fault := receiver.listener.handshake_fault:
            awaited.turned_away = f"A caller failed the TLS handshake with this workstation ({fault})."
        with _changed:
            receiver.awaited = [one for one in receiver.awaited if one is not awaited]
            if not receiver.awaited:
                _receivers.pop(port).listener.close()
            _changed.notify_all()
