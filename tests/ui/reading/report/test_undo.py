"""Every change to a report can be undone and redone, up to its signature."""

from cadx.app.reporting import drafts
from support.reading import a_lesion, drafted, signed
from support.report_form import ask, choose, dictate, turn_to


def stored(session, study):
    return drafts.report_state(session, study).draft


def test_each_change_is_undone_named_shown_and_redone(user, session, study):
    drafted(session, study, a_lesion(), a_lesion(clock=4, category="5"))
    user.open(study)
    panel = user.reading.report
    form = panel.lesion_form

    def remark():
        user.click(panel.study_form.remarks)
        dictate(user, "a remark")

    implants = next(action for action in panel.phrases.entries.actions() if action.text() == "Implants")
    changes = [
        (2, lambda: user.click(form.category.buttons["4B"]), "the change to lesion 2's category"),
        (1, lambda: user.type(form.sizes[0], "25"), "the change to lesion 1's size"),
        (1, lambda: choose(user, form.place, 7), "the change to lesion 1's place"),
        (2, lambda: user.click(form.remove), "removing lesion 2"),
        (0, implants.trigger, "the change to the benign findings"),
        (0, remark, "the change to the remarks"),
    ]
    reports = [stored(session, study)]
    for tab, change, _ in changes:
        turn_to(user, tab)
        change()
        user.settle()
        reports.append(stored(session, study))
        assert reports[-1] != reports[-2]
    for (tab, _, words), before in reversed(list(zip(changes, reports, strict=False))):
        user.press("Ctrl+Z")
        assert (stored(session, study), panel.tabs.currentIndex()) == (before, tab)
        assert f"Undid {words}." in user.message
    user.press(*["Ctrl+Y"] * len(changes))
    assert stored(session, study) == reports[-1]


def test_undoing_the_first_change_leaves_the_study_unread(user, session, study):
    user.open(study)
    user.click(user.reading.report.study_form.category.buttons["2"])
    user.press("Ctrl+Z")
    assert (drafts.report_state(session, study).status, user.reading.bar.state.text()) == ("unread", "Unread")


def test_a_deleted_addendum_comes_back_and_nothing_is_undone_past_a_signature(user, session, study):
    signed(session, study, a_lesion())
    user.open(study)
    bar = user.reading.bar
    user.click(bar.addendum)
    user.press("Ctrl+5")
    user.click(ask(user, bar.acts["delete"].trigger).yes)
    assert (stored(session, study), bar.overall.text()) == (None, "BI-RADS 3")
    user.press("Ctrl+Z")
    assert (stored(session, study).overall, bar.overall.text()) == ("5", "BI-RADS 5")

    user.press("Ctrl+Return")
    bar.sheet.reason.setText("Looked again")
    bar.sheet.override.setText("As agreed")
    user.press("Ctrl+Return", "Ctrl+Z", "Ctrl+Z")
    state = drafts.report_state(session, study)
    assert (state.locked, state.latest.report.overall, bar.overall.text()) == (True, "5", "BI-RADS 5")
