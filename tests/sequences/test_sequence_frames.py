import pytest

from pcqa.errors import InputError
from pcqa.sequences.frames import find_frames, parse_frames, require_same_frames


def folder_of(path, *stems):
    path.mkdir(exist_ok=True)
    for stem in stems:
        (path / f"{stem}.ply").touch()
    return path


@pytest.mark.parametrize(
    "pattern", ["{}", "frame{:04}", "longdress_vox10_{}", "S26C03_{:03}_r3", "take 2.{}.dec"]
)
def test_frames_come_in_numeric_order_whatever_else_the_names_hold(tmp_path, pattern):
    stems = {number: pattern.format(number) for number in (8, 9, 10, 11)}
    (tmp_path / "log_12.txt").touch()
    frames = find_frames(folder_of(tmp_path, *stems.values()))
    assert [(number, file.stem) for number, file in frames.items()] == list(stems.items())


def test_every_tenth_frame_is_a_sequence_too(tmp_path):
    assert list(find_frames(folder_of(tmp_path, "f0", "f10", "f20"))) == [0, 10, 20]


@pytest.mark.parametrize(
    ("stems", "message"),
    [
        (["f1", "f2", "f5"], "gap between frames 2 and 5; it holds 1-2, 5"),
        (["f1", "f01", "f2"], "f01.ply and f1.ply are both frame 1"),
        (["r1_1", "r1_2", "r2_1", "r2_2"], "r1_1.ply and r2_1.ply are both frame 1"),
        (["f1", "preview"], "preview.ply: has no frame number"),
        ([], "holds no clouds"),
    ],
)
def test_unclear_folders_are_refused(tmp_path, stems, message):
    with pytest.raises(InputError, match=message):
        find_frames(folder_of(tmp_path, *stems))


def test_a_selection_may_avoid_a_gap_but_not_span_it(tmp_path):
    folder_of(tmp_path, "f1", "f2", "f3", "f5")
    assert list(find_frames(tmp_path, parse_frames("2-3"))) == [2, 3]
    assert list(find_frames(tmp_path, parse_frames("1-5:2"))) == [1, 3, 5]
    with pytest.raises(InputError, match="holds frames 1-3, 5, so not all of 1 to 5"):
        find_frames(tmp_path, parse_frames("1-5"))


@pytest.mark.parametrize("text", ["", "7", "5-1", "1-5:0", "a-b"])
def test_a_malformed_selection_is_refused(text):
    with pytest.raises(InputError, match="FIRST-LAST"):
        parse_frames(text)


def test_frames_are_never_matched_by_position(tmp_path):
    reference = find_frames(folder_of(tmp_path / "a", "f1051", "f1052", "f1053"))
    renumbered = folder_of(tmp_path / "b", "f0", "f1", "f2")
    with pytest.raises(InputError, match=r"holds frames 0-2, .* 1051-1053. .* add 1051"):
        require_same_frames(reference, find_frames(renumbered))
    assert find_frames(renumbered, offset=1051).keys() == reference.keys()
    with pytest.raises(InputError, match=r"holds frames 1051-1052, .* Add the missing"):
        require_same_frames(reference, find_frames(folder_of(tmp_path / "c", "1051", "1052")))
