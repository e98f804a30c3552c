"""`exclude` and `disk` as people write them. A refresh shows what an exclude covers."""
import json

import pytest

FILES = ["/etc/fstab", "/home/ann/.cache/a", "/home/ann/photo.jpg", "/home/bob/my files/b",
         "/home/bob/c:/etc/c", "/srv/d", "/var/a, b/e", "/var/a/f", "/var/real/g"]


def under(*folders):
    return {path for path in FILES if path.startswith(folders)}


@pytest.fixture
def root(bootwarm, tmp_path):
    for path in FILES:
        (tmp_path / f"root{path}").parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"root{path}").write_bytes(b"x" * 4096)
    (tmp_path / "root/link").symlink_to("/var/real")
    bootwarm("build", "-", "--root", tmp_path / "root", "-o", tmp_path / "list",
             input="\n".join(FILES))
    return tmp_path / "root"


@pytest.fixture
def with_settings(bootwarm, root, tmp_path):
    def run(text, verb, *options, **kwargs):
        (root / "etc/bootwarm.conf").write_text(text, encoding="utf-8")
        return bootwarm(verb, tmp_path / "list", "--root", root, *options, **kwargs)
    return run


@pytest.mark.parametrize("value, excluded", [
    *((value, under("/home/", "/srv/")) for value in (
        "/home /srv", "/home,/srv", "/home/, //srv/,", "/home:/srv", '"/home /srv" # /etc',
        "\"/home\" '/srv' # not /etc", "/{home,srv}", "/home srv", "/home/* /srv/**",
        "/home\xa0/srv\xa0", "/home /srv# private")),
    ("/home/*/.cache/", under("/home/ann/.cache/")),
    ("/home/**/*.jpg", under("/home/ann/photo.jpg")),
    ("/srv, ~/.cache *.jpg", under("/srv/", "/home/ann/")),
    ("/home/$USER/my\\ files", under("/home/bob/my files/")),
    ('"/home/bob/my files"/*', under("/home/bob/my files/")),
    ("/home/bob/my files /srv", under("/home/bob/my files/", "/srv/")),
    ("/var/a, b", under("/var/a, b/")),
    ("/home/bob/c:/etc", under("/home/bob/c:/")),
    ("/link/*", under("/var/real/")),
])
def test_refresh_drops_what_an_exclude_means(with_settings, tmp_path, value, excluded):
    assert with_settings(f"exclude = {value}\n", "refresh").stderr == ""
    listed = (tmp_path / "list").read_bytes()
    assert {path for path in FILES if path.encode() not in listed} == excluded


def test_verify_names_what_is_excluded_until_a_refresh(with_settings, tmp_path):
    result = with_settings("exclude = /srv", "verify", "--json", status=3)
    stale = json.loads(result.stdout)["stale"]
    assert [(entry["path"], entry["cause"], entry["listed_bytes"]) for entry in stale] == [
        ("/srv/d", "excluded", 4096)]
    with_settings("exclude = /srv", "refresh")
    assert b"/srv" not in (tmp_path / "list").read_bytes()
    with_settings("exclude = /srv", "verify")


def test_endless_braces_are_refused(with_settings):
    assert "fewer braces" in with_settings("exclude = /" + "{a,b}" * 50, "refresh", status=1).stderr


@pytest.mark.parametrize("word, model", [("ssd", "ssd"), ("emmc", "emmc"), ("flash", "ssd")])
def test_the_setting_and_simulate_take_the_same_disks(with_settings, word, model):
    result = with_settings(f"disk = {word}", "simulate", "--json", "--disk", word)
    assert (result.stderr, json.loads(result.stdout)["model"]["name"]) == ("", model)
