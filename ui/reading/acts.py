"""What each act of the table of keys, and of the page's buttons, does on the open study."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Lesion
from cadx.ui.reading import finding_keys, links, priors, regrouping, report_keys
from cadx.ui.reading.calipers import Calipers
from cadx.ui.reading.navigator import Navigator
from cadx.ui.reading.scale import ask_for_scale
from cadx.ui.reading.viewer.panes import LAYOUTS, TOOLS

if TYPE_CHECKING:
    from cadx.ui.reading.page import ReadingPage

Writing = Callable[[Navigator], str]


class Acts:
    def __init__(self, page: "ReadingPage", navigator: Navigator) -> None:
        self._page, self._navigator = page, navigator
        viewer, study = page.viewer, navigator.draft.study.id
        self._writing: dict[str, Writing] = {
            "accept": finding_keys.accept,
            "dismiss": finding_keys.dismiss,
            "restore": finding_keys.restore,
            "split": regrouping.split,
            "merge": regrouping.merge,
            "lesion": report_keys.new_lesion,
            "link": links.link,
            "echo": partial(report_keys.step_descriptor, name="echo_pattern", first="hypoechoic"),
            "posterior": partial(report_keys.step_descriptor, name="posterior", first="none"),
            "key_image": report_keys.add_key_image,
            "dimension": Calipers().use,
        }
        for act, name in (("cyst", "simple cyst"), ("fibroadenoma", "fibroadenoma")):
            accept = partial(finding_keys.accept_as, act=act, template=partial(self._fill, name))
            self._writing |= {act: accept, f"{act}_anyway": partial(accept, anyway=True)}
        self._others: dict[str, Callable[[], object]] = {
            "next_finding": partial(self._go, partial(navigator.step, 1), "The list has no finding."),
            "previous_finding": partial(self._go, partial(navigator.step, -1), "The list has no finding."),
            "faint": partial(self._go, navigator.step_faint, "The AI has no faint mark here."),
            "read": navigator.annotations.feed.read,
            "normal": self._call_normal,
            "undo": partial(self._step_history, forward=False),
            "redo": partial(self._step_history, forward=True),
            "sign": self._sign,
            "copy": page.bar.copy,
            "print": page.bar.print,
            "skip": self._skip,
            "next_image": partial(viewer.step_image, 1),
            "previous_image": partial(viewer.step_image, -1),
            "next_page": partial(viewer.step_page, 1),
            "previous_page": partial(viewer.step_page, -1),
            "unviewed": viewer.show_unviewed,
            "panes": self._step_panes,
            "prior": self._toggle_prior,
            "find_priors": lambda: priors.offer_priors(
                page, navigator.annotations, page.say, lambda: page.study_changed(study)
            ),
            "read_prior": lambda: priors.offer_to_read(page, navigator.annotations, lambda: page.open(study)),
            "full_screen": viewer.toggle_full_screen,
            "second_screen": viewer.toggle_second_screen,
            "play": lambda: viewer.active.toggle_play(),
            "next_frame": lambda: viewer.active.step_frame(1),
            "previous_frame": lambda: viewer.active.step_frame(-1),
            "reset": viewer.reset_view,
            "delete": self._delete_mark,
            "scale": lambda: ask_for_scale(viewer.active, page.say, page.complain),
            "heat": viewer.toggle_heat,
            "bare": viewer.toggle_drawings,
            **{tool: partial(viewer.use, tool) for tool in TOOLS},
        }

    def carry_out(self, name: str, place: int) -> None:
        self._navigator.touch()
        self._navigator.draft.end_typing()
        if name in self._others:
            self._others[name]()
            return
        change = partial(report_keys.choose_category, digit=place) if name == "category" else self._writing[name]
        if self.write(change):
            self._page.report.show_lesion()

    def write(self, change: Writing) -> bool:
        """Change the report or the findings, if they may be changed now. Says what was done, or why nothing was."""
        page, draft, annotations = self._page, self._navigator.draft, self._navigator.annotations
        selected = draft.lesion and draft.lesion.track
        try:
            if draft.busy:
                return False
            if draft.study.for_comparison:
                raise BadInputError("This study is a prior, held for comparison. It is not there to be reported.")
            if not draft.editable:
                locked = "This report is signed: start an addendum."
                raise BadInputError(locked if draft.state.locked else "Only a radiologist reports.")
            if annotations.feed.is_behind:
                raise BadInputError("Nothing was changed: the list is still taking in your last change. Press again.")
            page.say(change(self._navigator))
        except BadInputError as error:
            page.complain(str(error))
            return False
        if selected != (draft.lesion and draft.lesion.track):
            # What is typed next must not fall into the same field of another lesion.
            page.viewer.setFocus()
        return True

    def _fill(self, template: str, lesion: Lesion) -> Lesion:
        """A site can replace the templates that have keys."""
        return self._page.report.phrasebook.template(template).fill(lesion)

    def _go(self, step: Callable[[], bool], otherwise: str) -> None:
        self._page.viewer.setFocus()
        if step():
            self._page.say("")
            self._page.report.show_lesion()
        else:
            self._page.say(otherwise)

    def _call_normal(self) -> None:
        if self.write(report_keys.normal):
            self._page.viewer.leave_full_screen()
            self._page.report.show_text()

    def _sign(self) -> None:
        self._page.viewer.leave_full_screen()
        self._page.bar.sign()

    def _step_history(self, *, forward: bool) -> None:
        navigator, history = self._navigator, self._navigator.annotations.history
        if navigator.draft.busy:
            return
        if not (history.canRedo() if forward else history.canUndo()):
            self._page.say(f"There is nothing to {'redo' if forward else 'undo'}.")
            return
        said = f"Redid {history.redoText()}." if forward else f"Undid {history.undoText()}."
        with navigator.showing_what_changes():
            history.redo() if forward else history.undo()
        self._page.say(said)

    def _delete_mark(self) -> None:
        pane = self._page.viewer.active
        if not (pane.selected and (mark := pane.selected.mark)):
            self._page.say("No mark of yours is selected.")
        elif mark.kind == "dismissal" and not pane.is_prior:
            self.write(partial(finding_keys.restore, mark=mark))
        else:
            pane.delete_selected()

    def _step_panes(self) -> None:
        viewer, finding = self._page.viewer, self._navigator.current
        viewer.split(LAYOUTS[(LAYOUTS.index(viewer.count) + 1) % len(LAYOUTS)])
        if finding and viewer.count > 1 and not any(pane.is_prior for pane in viewer.panes):
            self._navigator.show(finding)

    def _skip(self) -> None:
        self._page.keyboard.begin_rest()
        self._page.finished.emit(self._navigator.draft.study.id)

    def _toggle_prior(self) -> None:
        page, viewer = self._page, self._page.viewer
        if not self._navigator.annotations.opened.priors:
            page.say("This workspace holds no earlier study of this patient. Try Priors on the PACS.")
        elif viewer.count == 2 and viewer.panes[1].is_prior:
            viewer.split(1)
        else:
            viewer.show_beside(*links.prior_to_show(self._navigator))
