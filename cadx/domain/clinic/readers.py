"""Tell readers apart by account: a renamed account is one reader, and two accounts with one name are two."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from cadx.domain.errors import BadInputError
from cadx.domain.names import folded

ALL_READERS = "All readers"
# A login, which is empty where the report names no account, and the name that was signed.
Signature = tuple[str, str]


class Readers:
    def __init__(self, signatures: Iterable[Signature], accounts: Mapping[str, str]) -> None:
        """`accounts` gives each login's name today."""
        signed = sorted(set(signatures))
        names = {login: accounts.get(login, name) for login, name in signed if login}
        known_as: dict[str, set[str]] = defaultdict(set)
        for login, name in (*(one for one in signed if one[0]), *accounts.items()):
            known_as[folded(name)].add(login)
        # A table of past reports may spell one name in several ways.
        typed = {folded(name): name for login, name in reversed(signed) if not login}

        def person(login: str, name: str) -> Signature:
            # A report with no account is that of the one account which has had its name.
            if not login:
                name = typed[folded(name)]
                if len(known_as[folded(name)]) == 1:
                    (login,) = known_as[folded(name)]
            return login, accounts.get(login) or names.get(login, name)

        people = {signature: person(*signature) for signature in signed}
        sharing = Counter([ALL_READERS, *(name for _, name in {*people.values(), *accounts.items()})])
        self._labels = {
            signature: f"{name} ({login or 'no account'})" if sharing[name] > 1 else name
            for signature, (login, name) in people.items()
        }
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for signature, label in self._labels.items():
            for spelling in filter(None, {signature[1], *people[signature]}):
                self._spellings[spelling].add(label)

    @property
    def labels(self) -> list[str]:
        return sorted(set(self._labels.values()))

    def label(self, login: str, name: str) -> str:
        """Give the reader's name today, with her login after it if she shares it."""
        return self._labels[login, name]

    def called(self, words: str) -> str:
        """Give the label of the one reader who has this label, name, earlier name or login."""
        fitting = [words] if words in self.labels else sorted(self._spellings.get(words, ()))
        if len(fitting) > 1:
            raise BadInputError(f"{len(fitting)} readers are called {words}. Choose from: {', '.join(fitting)}.")
        if not fitting:
            raise BadInputError(f"No reader is called {words}. Choose from: {', '.join(self.labels) or 'nobody yet'}.")
        return fitting[0]
