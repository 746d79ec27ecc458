"""A small archive in memory, on loopback, for the demo."""

import socket
from collections.abc import Iterator
from typing import Any, Self

from pydicom import Dataset
from pynetdicom import evt

from cadx.dicom_services.contexts import FIND, MOVE, VERIFICATION, accept_storage, plain_context
from cadx.dicom_services.matching import loosely_fits
from cadx.dicom_services.sending import storage_contexts
from cadx.dicom_services.transport import Caller, Listener
from cadx.domain.errors import ArchiveError
from cadx.imaging.dicom_file import text

_LEVEL_KEYS = {"STUDY": "StudyInstanceUID", "SERIES": "SeriesInstanceUID", "IMAGE": "SOPInstanceUID"}
_MATCHED = ("PatientName", "PatientID", "AccessionNumber", *_LEVEL_KEYS.values())
_PENDING = 0xFF00


class EmbeddedArchive:
    aet = "DEMOPACS"

    def __init__(self, datasets: list[Dataset], receiver: tuple[str, int], port: int = 0) -> None:
        """Hold the datasets to serve.

        `receiver` is the AE title and loopback port of the one destination that it moves to.
        """
        self.datasets, self.port = list(datasets), port
        self._receiver = receiver

    def __enter__(self) -> Self:
        handlers = [
            (evt.EVT_REQUESTED, self._on_request),
            (evt.EVT_C_FIND, self._on_find),
            (evt.EVT_C_MOVE, self._on_move),
            (evt.EVT_C_STORE, self._on_store),
        ]
        entity = Caller(self.aet, lambda: socket.create_connection(("127.0.0.1", self._receiver[1])))
        try:
            self._listener = Listener(entity, ("127.0.0.1", self.port), handlers)
        except OSError as error:
            raise ArchiveError(f"The demo archive cannot listen on port {self.port}: {error.strerror}.") from None
        self.port = self._listener.server_address[1]
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.close()

    def _on_request(self, event: evt.Event) -> None:
        assert event.assoc.requestor.primitive is not None
        storage = accept_storage(event.assoc.requestor.primitive.presentation_context_definition_list)
        event.assoc.acceptor.supported_contexts = storage + [plain_context(one) for one in (VERIFICATION, FIND, MOVE)]

    def _matching(self, keys: Dataset) -> list[Dataset]:
        since, dash, until = text(keys, "StudyDate").partition("-")
        until = (until if dash else since) or "99999999"
        return [
            dataset
            for dataset in self.datasets
            if all(loosely_fits(text(dataset, keyword), text(keys, keyword)) for keyword in _MATCHED)
            and since <= text(dataset, "StudyDate") <= until
        ]

    def _on_find(self, event: evt.Event) -> Iterator[tuple[int, Dataset]]:
        keys = event.identifier
        groups: dict[str, list[Dataset]] = {}
        for dataset in self._matching(keys):
            groups.setdefault(text(dataset, _LEVEL_KEYS[keys.QueryRetrieveLevel]), []).append(dataset)
        for group in groups.values():
            answer = Dataset()
            for key in keys:
                answer.add_new(key.tag, key.VR, text(group[0], key.keyword))
            answer.SpecificCharacterSet, answer.QueryRetrieveLevel = "ISO_IR 192", keys.QueryRetrieveLevel
            if keys.QueryRetrieveLevel == "STUDY":
                answer.ModalitiesInStudy = sorted({text(dataset, "Modality") for dataset in group})
                answer.NumberOfStudyRelatedInstances = len(group)
            yield _PENDING, answer

    def _on_move(self, event: evt.Event) -> Iterator[Any]:
        title, port = self._receiver
        if (event.move_destination or "").strip() != title:
            yield None, None
            return
        datasets = self._matching(event.identifier)
        handlers = [(evt.EVT_CONN_CLOSE, lambda closed: setattr(closed.assoc, "is_established", False))]
        yield "127.0.0.1", port, {"contexts": storage_contexts(datasets), "evt_handlers": handlers}
        yield len(datasets)
        for dataset in datasets:
            yield _PENDING, dataset

    def _on_store(self, event: evt.Event) -> int:
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        self.datasets[:] = [*(one for one in self.datasets if one.SOPInstanceUID != dataset.SOPInstanceUID), dataset]
        return 0
