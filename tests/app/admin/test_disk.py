import json
from datetime import date

from cadx.app.admin import disk
from cadx.app.reporting import documents
from cadx.app.studies import archives
from cadx.domain.lesion import KeyImage, Lesion
from cadx.domain.progress import Progress
from cadx.domain.report import Report
from cadx.storage.records import images, studies
from support.samples import a_study, an_image
from support.scripted import scripted
from support.workspaces import contents, imported, signed

OLD = date(2020, 1, 1)


def test_only_what_the_archive_still_lists_is_dropped_and_a_retrieve_brings_it_back(session, tmp_path, cadx):
    old, unsigned, recent, refiled = a_study(day=OLD), a_study(day=OLD), a_study(day=date.today()), a_study(day=OLD)
    datasets = [an_image(old, number) for number in (1, 2, 3, 4)] + [
        an_image(one) for one in (unsigned, recent, refiled)
    ]
    hidden = set()

    def forgetful(steps, _):
        return (step for step in steps if step[1].get("SOPInstanceUID") not in hidden)

    def files():
        return [image.file is not None for image in images.of_study(session.store, 1)]

    with scripted(datasets, find=forgetful) as archive:
        archives.save_archive(session, archive)
        archives.retrieve(session, "pacs", [one.uid for one in (old, unsigned, recent, refiled)], Progress())
        signed(session, 1, Report(lesions=(Lesion(track="a", category="2", key_images=(KeyImage(image=1),)),)))
        for study in (3, 4, imported(session, tmp_path, a_study(day=OLD))[0]):
            signed(session, study)
        before, text = contents(session.store), documents.render(session, 1, "txt")
        hidden.add(datasets[1].SOPInstanceUID)
        datasets[-1].PatientID, datasets[-1].PatientName, datasets[-1].PatientBirthDate = "9", "Other^Olga", "19500101"

        assert "Would drop 2 images of 1 studies" in cadx("disk", "drop", "--older-than", 365, "--dry-run").out
        assert all(files())
        done = cadx("disk", "drop", "--older-than", 365)
        assert (done.code, files()) == (1, [True, True, False, False])
        assert ("Study 1:" in done.err, "Study 4:" in done.err) == (True, True)
        used = json.loads(cadx("disk", "use", "--json").out)
        assert (used["images"], used["dropped_images"]) == (7, 2)
        assert len(list(session.store.vault.folder.glob("*/*"))) == 7
        assert documents.render(session, 1, "txt") == text

        hidden.clear()
        assert archives.retrieve(session, "pacs", [old.uid], Progress()).failures == []
        assert studies.get(session.store, 1) in [study for study, *_ in before]
        assert all(files())

    unreachable = disk.drop_old_images(session, date.today(), Progress())
    assert (unreachable.images, len(unreachable.failures), all(files())) == (0, 1, True)
