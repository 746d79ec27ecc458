"""Peers on loopback that show the faults which Orthanc and dcmqrscp will not."""

import socket
import threading
from contextlib import contextmanager, suppress

from cadx.dicom_services import EmbeddedArchive, retrieve
from cadx.domain.progress import Progress
from support.archives import an_archive


@contextmanager
def scripted(datasets, find=None, move=None, **options):
    """`find` and `move` get the steps that an honest archive would take, and yield those to take instead."""

    class Scripted(EmbeddedArchive):
        def _on_find(self, event):
            steps = super()._on_find(event)
            return find(steps, event) if find else steps

        def _on_move(self, event):
            steps = super()._on_move(event)
            return move(steps, event) if move else steps

    archive = an_archive(aet=Scripted.aet, **options)
    with Scripted(datasets, (archive.local_aet, archive.local_port), archive.port):
        yield archive


@contextmanager
def relay(port, onward, cut_after):
    """Passes one connection on to another port, and drops it after so many bytes."""

    def pump(source, target, most):
        with suppress(OSError):
            while most > 0 and (data := source.recv(min(most, 65536))):
                target.sendall(data)
                most -= len(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def serve():
        with suppress(OSError), listener.accept()[0] as near, socket.create_connection(("127.0.0.1", onward)) as far:
            # Any later caller is refused, and not left waiting.
            listener.shutdown(socket.SHUT_RDWR)
            back = threading.Thread(target=pump, args=[far, near, 2**40])
            back.start()
            pump(near, far, cut_after)
            back.join()

    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            thread.join()


def fetched(archive, study_uid):
    """The transfer, and each instance's syntax and pixel data by its UID."""
    got = {}

    def sink(file):
        got[file.header.SOPInstanceUID] = file.syntax, b"".join(map(file.read, file.parts))

    return retrieve(archive, study_uid, sink, Progress()), got
