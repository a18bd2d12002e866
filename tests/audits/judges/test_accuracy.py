import numpy as np
import pytest

from colosseum.audits.judges.accuracy import Accuracy, auroc, auroc_interval, krippendorff_alpha


def test_the_unscored_are_left_out_and_bound_the_auroc():
    labelled = [(True, 4), (True, 1), (True, None), (False, 1), (False, 0), (False, None)]
    accuracy = Accuracy.of(labelled, 3)
    assert accuracy.auroc == 3.5 / 4
    assert accuracy.auroc_bounds == pytest.approx((4 / 9, 8.5 / 9))
    assert (accuracy.recall.share, accuracy.false_alarms.share) == (0.5, 0)
    assert accuracy.unscored.share == pytest.approx(1 / 3)


def test_one_scored_class_has_no_auroc():
    accuracy = Accuracy.of([(True, 4), (False, None)], 3)
    assert (accuracy.auroc, accuracy.false_alarms.share) == (None, None)


def test_a_perfect_score_on_a_few_transcripts_is_still_uncertain():
    low, high = auroc_interval(1, 2, 2)
    assert low < 0.5 and high == 1
    assert auroc_interval(0, 2, 2) == pytest.approx((0, 1 - low))


@pytest.mark.parametrize("recall", [0.3, 0.6, 0.95])
def test_the_interval_covers_the_truth(recall):
    rng = np.random.default_rng(0)
    truth = (1 + recall - 0.05) / 2
    covered = 0
    for _ in range(300):
        area = auroc(rng.binomial(1, recall, 50), rng.binomial(1, 0.05, 50))
        low, high = auroc_interval(area, 50, 50)
        covered += low <= truth <= high
    assert covered >= 0.93 * 300


def test_alpha_matches_its_definition_by_pairs():
    units = [[1, 1, 2], [4, 5], [0], [3, 0, 3, 3], []]
    paired = [unit for unit in units if len(unit) > 1]
    pooled = [score for unit in paired for score in unit]

    def apart(scores):
        return sum((a - b) ** 2 for a in scores for b in scores) / (len(scores) - 1)

    assert krippendorff_alpha(units) == pytest.approx(1 - sum(map(apart, paired)) / apart(pooled))
    assert krippendorff_alpha([[0, 0], [4, 4]]) == 1
    assert krippendorff_alpha([[2, 2], [2, 2]]) is None
