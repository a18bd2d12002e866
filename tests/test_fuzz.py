import pytest

from tests import fuzzing


@pytest.mark.parametrize("parser", fuzzing.PARSERS)
def test_damaged_input_gives_a_result_or_a_refusal(parser):
    outcomes = {fuzzing.is_read(parser, seed) for seed in range(25)}
    assert True in outcomes, "nothing got past the parser, so what follows it was not tried"
