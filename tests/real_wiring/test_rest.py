"""FlyWire's brain, balanced."""

import pytest

import drosim


@pytest.mark.slow
def test_it_rests_shows_inhibition_and_returns_after_what_storms_the_plain_model(flywire):
    balanced = drosim.balance(flywire)
    assert balanced.record["balance"]["near_aim"] > 0.95
    keys = {"profile": balanced.profile, "duration": "500ms"}
    assert not drosim.run(flywire, drive={"olfactory": 50}, **keys).stormed
    result = drosim.run(flywire, drive={"PVLP010": 100}, trials=10, **keys)
    giant_fibre = result.rates("DNp01", by="type").iloc[0]
    assert giant_fibre["rate"] < giant_fibre["baseline"] / 2
