import shutil

import pytest
from support import sh, tree

import evidence


@pytest.fixture
def packets(project):
    """A run's packet, then copies under earlier dates: newest first."""
    project.write({"a.txt": "a\n"})
    project.commit()
    project.write({"a.txt": "b\n"})
    made = evidence.try_change(
        project=project.root, scope="**", proofs=[sh("true")], base="main", isolation="copy"
    ).packet
    names = (f"packet-{year}0101T000000Z-{made.name[-12:]}" for year in (2003, 2002, 2001))
    return [made, *(shutil.copytree(made, made.with_name(name)) for name in names)]


def test_the_newest_and_the_latest_stay(project, packets):
    def doomed(**options):
        return list(evidence.prune(project=project.root, dry_run=True, **options).removed)

    before = tree(project.root / "build")
    assert doomed() == doomed(keep=0) == doomed(older_than=1) == packets[1:]
    assert doomed(keep=3) == packets[3:]
    assert doomed(keep=9) == doomed(older_than=10**30) == []
    assert "Would delete 3 packets" in project.evidence("prune", "--dry-run").stdout
    assert tree(project.root / "build") == before

    latest = project.root / "build/latest"
    latest.unlink()
    latest.symlink_to(packets[3].name)
    assert project.json("prune")["removed"] == [str(path) for path in packets[1:3]]
    left = {path.name for path in latest.parent.iterdir()}
    assert left == {".gitignore", "latest", packets[0].name, packets[3].name}
    assert evidence.verify(project=project.root).view.packet == packets[3]


def test_only_a_packet_is_deleted(project, packets, tmp_path):
    _, annotated, tracked, plain = packets
    (annotated / "notes.txt").write_text("mine")
    project.git("add", "-f", tracked)
    shutil.copytree(plain, plain.with_name("keep-this"))
    linked = plain.with_name(plain.name.replace("2001", "1999", 1))
    linked.symlink_to(shutil.copytree(plain, tmp_path / "elsewhere"))
    project.write({"build/lib/x.py": "", "build/packet-19980101T000000Z-000000000000/x": ""})
    before = set(plain.parent.iterdir())
    pruned = evidence.prune(project=project.root)
    assert before - set(plain.parent.iterdir()) == {plain}
    assert (linked / "envelope.json").exists()
    reasons = {remark.file: remark.message for remark in pruned.skipped}
    assert "notes.txt" in reasons[annotated.name] and "Git" in reasons[tracked.name]


def test_no_output_folder_and_bad_options(project):
    assert "nothing to delete" in project.evidence("prune").stdout
    assert not (project.root / "build").exists()
    for options in ({"keep": -1}, {"older_than": -1}, {"out_dir": project.root / "typo"}):
        with pytest.raises(evidence.InvalidInput):
            evidence.prune(project=project.root, **options)
