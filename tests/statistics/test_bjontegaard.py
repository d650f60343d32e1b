import json

import numpy as np
import pandas as pd
import pytest

from pcqa.statistics.bjontegaard import Curve, bjontegaard

ANCHOR = Curve(np.array([0.11, 0.29, 0.74, 1.9, 4.4]), np.array([27.3, 30.9, 33.6, 37.8, 40.1]))
CODEC = Curve(np.array([0.08, 0.17, 0.52, 1.1, 3.6]), np.array([28.4, 30.6, 34.9, 37.2, 42.5]))
# BD-rate and BD-PSNR by the PyPI package bjontegaard 1.3.0.
EXPECTED = {
    "pchip": (-41.1132946515, 1.93196330853),
    "akima": (-41.1599460092, 1.93759955031),
    "cubic": (-42.6373504756, 2.04175091975),
}


@pytest.mark.parametrize("interpolation", EXPECTED)
@pytest.mark.parametrize("sign", [1, -1], ids=["higher is better", "lower is better"])
def test_deltas_equal_an_independent_program(interpolation, sign):
    shuffled = [3, 0, 4, 1, 2]
    anchor, codec = (Curve(c.rates[shuffled], sign * c.scores[shuffled]) for c in (ANCHOR, CODEC))
    delta = bjontegaard(anchor, codec, interpolation)
    assert (delta.bd_rate, sign * delta.bd_score) == pytest.approx(EXPECTED[interpolation], 1e-9)
    assert delta.overlap == pytest.approx((40.1 - 28.4) / (42.5 - 27.3))


def test_a_lossless_point_is_left_out():
    lossless = Curve(np.r_[CODEC.rates, 12], np.r_[CODEC.scores, np.inf])
    assert bjontegaard(ANCHOR, lossless) == bjontegaard(ANCHOR, CODEC)


@pytest.mark.parametrize(
    ("rates", "scores", "note"),
    [
        ([1, 2, 3], [30, 35, 34], "does not move one way"),
        ([1, 2, 3], [36, 33, 30], "does not move one way"),
        ([1, 2, 3], [50, 51, 52], "scores do not overlap"),
        ([1, 1, 3], [30, 31, 35], "two scores at one rate"),
        ([1, 2], [30, np.nan], "under 2 finite scores"),
    ],
)
def test_an_undefined_rate_says_why(rates, scores, note):
    delta = bjontegaard(ANCHOR, Curve(np.array(rates, float), np.array(scores, float)))
    assert np.isnan(delta.bd_rate)
    assert note in delta.note


@pytest.fixture
def rates(tmp_path):
    rows = [
        {"content": content, "codec": codec, "qp": 30 - i, "bpp": rate * factor}
        | {"d1_psnr": psnr, "pcqm": 10 ** (-psnr / 20)}
        for content, saving in [("loot", 0.5), ("bag", 0.8)]
        for codec, factor in [("G-PCC", 1), ("_ours $1$", saving)]
        for i, (rate, psnr) in enumerate(zip(*ANCHOR, strict=True))
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "rates.csv", index=False)
    return tmp_path / "rates.csv"


def test_command_gives_each_content_and_the_mean_for_every_score(cli, rates):
    status, out, _ = cli("bd-rate", rates, "--json", "--plot", rates.with_suffix(".svg"))
    assert status == 0
    assert {(row["score"], row["content"]): row["bd_rate"] for row in json.loads(out)} == {
        (score, content): pytest.approx(percent)
        for score in ("d1_psnr", "pcqm")
        for content, percent in [("loot", -50), ("bag", -20), ("(mean)", -35)]
    }
    assert "_ours $1$" in rates.with_suffix(".svg").read_text()


def test_a_mean_of_some_contents_says_so(cli, rates):
    pd.read_csv(rates).iloc[:15].to_csv(rates, index=False)
    rows = json.loads(cli("bd-rate", rates, "--scores", "pcqm", "--json")[1])
    assert rows[1]["bd_rate"] is None
    assert "bd_rate of 1 of 2 contents" in rows[2]["note"]


def test_bad_tables_and_options_are_refused(cli, rates):
    assert "has no codec 'V-PCC'" in cli("bd-rate", rates, "--anchor", "V-PCC")[2]
    assert "has no column named y_psnr" in cli("bd-rate", rates, "--scores", "y_psnr")[2]
    rates.write_text(rates.read_text().replace("0.11", "0"))
    assert "row 2: bpp is '0', not a positive rate" in cli("bd-rate", rates)[2]


def test_contents_are_found_under_another_heading_and_in_another_case(cli, rates):
    expected = cli("bd-rate", rates)[1]
    text = rates.read_text().replace("content", "Cloud").replace("loot,_ours", "LOOT,_Ours")
    rates.write_text(text.replace("_Ours", "_ours", 1))
    assert cli("bd-rate", rates)[1] == expected


def test_contents_under_another_heading_are_not_merged(cli, tmp_path):
    rows = "".join(
        f"{content},{codec},{rate * (1 if codec == 'A' else factor)},{score + offset}\n"
        for content, factor, offset in (("loot", 0.8, 0), ("soldier", 1.2, 1))
        for codec in "AB"
        for rate, score in ((0.1, 58), (0.3, 63), (0.9, 67))
    )
    (tmp_path / "a.csv").write_text(f"Point Cloud,Codec,bpp,d1\n{rows}")
    found = json.loads(cli("bd-rate", tmp_path / "a.csv", "--json")[1])
    assert [row["bd_rate"] for row in found] == pytest.approx([-20, 20, 0], abs=1e-9)
    (tmp_path / "b.csv").write_text(f"Figur,Codec,bpp,d1\n{rows}")
    assert "the column Figur parts a codec's rows" in cli("bd-rate", tmp_path / "b.csv")[2]
