import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from mriseg.cluster import CredalEnsemble, HardEnsemble
from mriseg.cluster.evidential.credal import CredalPartition, focal_sets
from mriseg.cluster.evidential.ensemble import credal_consensus, fuzzy_consensus, hard_consensus
from mriseg.cluster.evidential.label_fusion import fuse_labels
from mriseg.cluster.evidential.pair_evidence import combine

RULES = ["average", "dempster", "conjunctive"]
LABELS = np.random.default_rng(0).integers(3, size=(5, 24))
HARD = [CredalPartition.from_labels(labels) for labels in LABELS]
CREDAL = [
    CredalPartition(np.random.default_rng(count).dirichlet(np.full(count + 2, 0.3), 24), focal_sets(count))
    for count in (2, 3, 4)
]


def test_trusted_averaging_is_evidence_accumulation():
    assert combine(HARD).same == pytest.approx((LABELS[:, :, None] == LABELS[:, None]).mean(axis=0))


def test_dempsters_rule_on_one_vote_each_way():
    evidence = combine([CredalPartition.from_labels(labels) for labels in ([0, 0], [0, 1])], "dempster", 0.8, 0.5)
    assert (evidence.same[0, 1], evidence.different[0, 1]) == pytest.approx((0.4 / 0.6, 0.1 / 0.6))


@pytest.mark.parametrize("rule", RULES)
def test_no_trust_is_vacuous(rule):
    evidence = combine(HARD, rule, 0.0)
    assert np.array_equal(evidence.same, np.eye(24))
    assert not evidence.different.any()


@pytest.mark.parametrize("rule", RULES)
def test_order_and_numbering_do_not_matter(rule):
    shuffled = [CredalPartition.from_labels((labels + 1) % 3) for labels in LABELS[::-1]]
    assert combine(shuffled, rule, 0.7).same == pytest.approx(combine(HARD, rule, 0.7).same)


@pytest.mark.parametrize("rule", RULES)
def test_identical_partitions_are_returned(rule):
    copies, rng = HARD[:1] * 3, np.random.default_rng(0)
    evidence = combine(copies, rule, 0.9)
    for labels in (
        hard_consensus(evidence, 3),
        hard_consensus(evidence, None, matrix="plausibility", linkage="single", t_norm="product"),
        fuzzy_consensus(evidence, 3, rng).labels,
        fuzzy_consensus(combine(copies, rule, 0.9, 0.0), 3, rng, ending="fcm").labels,
        credal_consensus(copies, focal_sets(3), rng, rule=rule).labels,
    ):
        assert adjusted_rand_score(LABELS[0], labels) == 1


@pytest.mark.parametrize("t_norm", ["min", "product", "lukasiewicz"])
def test_closure_keeps_a_mass_function_and_is_idempotent(t_norm):
    evidence = combine(CREDAL)
    closed = evidence.closed(t_norm)
    assert (closed.same >= evidence.same - 1e-12).all()
    assert (closed.different <= evidence.different + 1e-12).all()
    assert (closed.same + closed.different <= 1 + 1e-12).all()
    assert closed.closed(t_norm).same == pytest.approx(closed.same)


def test_credal_consensus_gives_back_the_mass_of_none():
    masses = credal_consensus(CREDAL, focal_sets(2), np.random.default_rng(0)).masses
    assert masses[:, 0] == pytest.approx(np.mean([partition.masses[:, 0] for partition in CREDAL], axis=0))
    assert masses.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("model", [HardEnsemble(2, linkage="single"), CredalEnsemble(2)])
def test_closure_follows_curved_clusters(model):
    points, truth = make_moons(200, noise=0.05, random_state=0)
    assert adjusted_rand_score(truth, model.fit_predict(points)) == 1


def test_fusion_keeps_a_small_class_that_noise_outnumbers():
    rng = np.random.default_rng(0)
    truth = rng.choice(4, 50_000, p=[0.85, 0.01, 0.08, 0.06])
    copies = [np.where(rng.random(len(truth)) < 0.15, rng.integers(4, size=len(truth)), truth) for _ in range(5)]
    fused = fuse_labels([copies[0], *(rng.permutation(4)[copy] for copy in copies[1:])]).labels
    assert np.mean(fused == truth) > 0.99
    assert np.mean(fused[truth == 1] == 1) > 0.9


def test_fusion_takes_finer_labels_and_discounts_nonsense():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=5000)
    finer = truth * 10 + rng.integers(4, size=len(truth))
    found = fuse_labels([truth, finer, rng.integers(3, size=len(truth))])
    assert np.array_equal(found.labels, truth)
    assert found.reliabilities[2] < 0.05 < found.reliabilities[1]
    assert not fuse_labels([truth, finer]).dissent.any()
