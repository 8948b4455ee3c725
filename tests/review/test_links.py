"""No link in `.evidence/` is followed, to read or to write."""

import shutil

import pytest
from support import tree

import evidence
from evidence.history.project import Project
from evidence.model.errors import Refused

LINK = "is a symbolic link"


@pytest.fixture
def promoted(site):
    site.advance()
    return site


def move_out(path, outside):
    """Put a link in a path's place, to what was there."""
    outside.mkdir(exist_ok=True)
    path.symlink_to(shutil.move(path, outside / "moved"))


def problems(site):
    found = evidence.audit(site.root).problems
    return {one.file: " ".join(p.message for p in found if p.file == one.file) for one in found}


def test_a_linked_pending_folder_is_not_emptied_and_hides_no_edit(site, tmp_path):
    entry, outside = site.advance().entry, tmp_path / "outside"
    site.run()
    outside.mkdir()
    shutil.copy(site.store / "baselines/s.json", outside)
    site.write({".evidence/baselines/s.json": "{}"})
    (site.store / "pending").mkdir()
    (site.store / "pending" / entry).symlink_to(outside)
    site.refuses(LINK, site.review)
    assert (outside / "s.json").exists()
    found = problems(site)
    assert LINK in found[f"pending/{entry}"]
    assert "edited" in found["baselines/s.json"]


def test_every_command_refuses_a_link_wherever_it_is(promoted, tmp_path):
    site, outside = promoted, tmp_path / "outside"
    packet, here = site.run().packet, {"project": promoted.root}
    site.write({".evidence/allowed_signers": "# nobody\n", ".evidence/pending/x/s.json": "{}"})
    (site.store / "build").mkdir()
    commands = [
        site.run,
        site.show,
        site.review,
        site.promote,
        lambda: evidence.verify(packet, **here),
        lambda: evidence.log(**here),
        lambda: evidence.compare(packet, packet, **here),
        lambda: evidence.archive(packet, to=tmp_path / "out.zip", **here),
        lambda: evidence.signers.list(**here),
        lambda: evidence.signers.add("me", role="review", **here),
        lambda: evidence.signers.retire("me", **here),
    ]
    for path in [site.store, *site.store.rglob("*")]:
        move_out(path, outside)
        before = tree(outside), tree(site.root)
        for command in commands:
            with pytest.raises(Refused, match=f"{path.name} {LINK}"):
                command()
        assert LINK in problems(site)[path.relative_to(site.store).as_posix()]
        assert (tree(outside), tree(site.root)) == before
        path.unlink()
        shutil.move(outside / "moved", path)


def test_a_dangling_link_is_not_written_through(site, tmp_path):
    site.store.mkdir()
    (site.store / "allowed_signers").symlink_to(tmp_path / "elsewhere")
    site.refuses(LINK, evidence.signers.add, "me", role="review", project=site.root)
    assert not (tmp_path / "elsewhere").exists()


def test_latest_may_name_only_a_packet_beside_it(site, tmp_path):
    site.write({"build": "a file, so packets go to .evidence/build"})
    view = site.run()
    assert site.advance().baselines
    latest = site.store / "build/latest"
    latest.unlink()
    latest.symlink_to(shutil.copytree(view.packet, tmp_path / "outside"))
    site.refuses(LINK, site.review)


def test_a_link_inside_a_packet_in_the_store_is_refused(site, tmp_path):
    site.write({"build": "a file, so packets go to .evidence/build"})
    move_out(site.run().packet / "run.json", tmp_path / "outside")
    site.refuses("run.json", site.review)


@pytest.mark.parametrize("name", [".evidence", ".evidence/allowed_signers"])
def test_a_link_in_the_base_commit_does_not_mean_no_signers(site, name):
    site.write({".evidence/allowed_signers": "# nobody\n"})
    move_out(site.root / name, site.root / "kept")
    commit = site.commit()
    with pytest.raises(Refused, match=f"{name} at {commit[:12]} {LINK}"):
        Project(site.root).file_at(commit, ".evidence/allowed_signers")
