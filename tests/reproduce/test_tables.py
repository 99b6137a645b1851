import numpy as np
import pytest

import howhard


def test_every_regression_row_is_measured_on_the_same_photographs(small_data, mean_colour_network):
    networks = dict.fromkeys(("vgg_f", "vgg_16"), mean_colour_network("N, 3, 32, 32"))
    regression, cross_class = howhard.reproduce_paper(small_data, ["regression", "cross-class"], **networks).tables
    taus = {row[0]: row[2] for row in regression.rows if row[2]}
    assert len(taus) == 10
    assert len({tau.n for tau in taus.values()}) == 1
    # Mean colour knows next to nothing, so the real models must beat it.
    assert min(taus["howhard fast"].value, taus["howhard accurate"].value) > taus["VGG-16 + ν-SVR"].value
    assert regression.rows[0][3].value == pytest.approx(taus["howhard fast"].value - taus["VGG-f + KRR"].value)
    assert np.isfinite([row[2].value for row in cross_class.rows]).all()


def test_the_papers_recipe_scores_from_its_folder_as_it_did_in_training(small_data, mean_colour_network):
    networks = dict.fromkeys(("vgg_f", "vgg_16"), mean_colour_network("N, 3, 32, 32"))
    (table,) = howhard.reproduce_paper(small_data, ["trained-model"], photographs=45, **networks).tables
    (_, reported, error), (_, scored, scored_error) = table.rows
    assert (scored.value, scored.n, scored_error) == pytest.approx((reported.value, reported.n, error), abs=0.02)


def test_the_command_prints_markdown_into_a_pipe(run, small_data):
    outcome = run("reproduce", small_data, "--table", "properties", "--table", "classes")
    assert "| number of objects | 0.320 | " in outcome.out
    assert "| bird | 3.081 | " in outcome.out


def test_a_wrong_folder_or_table_gets_a_message(run, tmp_path):
    assert "has no VSD_dataset.csv" in run("reproduce", tmp_path).err
    assert run("reproduce", tmp_path, "--table", "seven").status == 2
