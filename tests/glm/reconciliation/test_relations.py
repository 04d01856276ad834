import pickle
from dataclasses import replace

import numpy as np
import pytest

import glmrasch as gr
from glmrasch.base.limits import Limit
from glmrasch.glm.form import GlmForm
from glmrasch.glm.reconciliation import relations
from glmrasch.glm.reconciliation.gaps import judged
from tests.glm.cases import ORDERED, case
from tests.support import GNM, close, matrix, melted, reference, simulated

# del Pino et al., Table 3: score, estimate, s.e.(gamma), s.e.(theta), quotient.
TABLE_3 = """
2 -3.856 .799 .799 1.000    3 -3.319 .688 .688 1.000    6 -2.211 .283 .558 1.972
7 -1.914 .313 .537 1.719    8 -1.636 .303 .521 1.722    9 -1.373 .295 .508 1.723
10 -1.122 .205 .497 2.422   11 -0.880 .220 .489 2.218   12 -0.646 .184 .482 2.615
13 -0.417 .276 .477 1.726   14 -0.192 .238 .473 1.988   15 0.030 .160 .471 2.953
16 0.251 .169 .471 2.788    17 0.472 .213 .472 2.216    18 0.695 .182 .475 2.609
19 0.922 .184 .480 2.606    20 1.154 .283 .487 1.722    21 1.394 .225 .496 2.209
22 1.645 .296 .509 1.720    23 1.909 .266 .525 1.977    24 2.193 .318 .546 1.717
25 2.504 .575 .575 1.000    26 2.854 .617 .617 1.000    27 3.267 .347 .681 1.965
"""
# The last seven columns of the paper's inverse information: persons 8 to 10, items 1 to 4.
FRAGMENT = [
    [-0.002, -0.160, -0.160, 0.140, 0.083, 0.206, -0.095],
    *[[0.016, -0.114, -0.114, 0.112, 0.109, 0.086, -0.028]] * 5,
    [0.031, -0.005, -0.005, 0.004, 0.046, -0.052, 0.108],
    [1.470, -0.005, -0.005, 0.004, 0.046, -0.052, 0.108],
    [-0.005, 2.175, 0.197, -0.174, -0.134, -0.225, 0.106],
    [-0.005, 0.197, 2.175, -0.174, -0.134, -0.225, 0.106],
    [0.004, -0.174, -0.174, 0.557, -0.029, -0.048, -0.129],
    [0.046, -0.134, -0.134, -0.029, 0.511, -0.054, -0.108],
    [-0.052, -0.225, -0.225, -0.048, -0.054, 0.668, -0.168],
    [0.108, 0.106, 0.106, -0.129, -0.108, -0.168, 0.590],
]


@pytest.mark.parametrize("engine", ["statsmodels", "block"])
def test_table_2_and_the_inverse_information(engine):
    rec = gr.reconcile(matrix("del_pino_10x5"), engine=engine)
    printed = {
        "n": [1, 5, 2, 2],
        "information": [0.665, 4.097, 1.389, 1.011],
        "group_variance": [1.636, 0.317, 0.750, 1.186],
        "added_variance": [0.000, 0.976, 0.720, 0.989],
        "person_variance": [1.636, 1.293, 1.470, 2.175],
    }
    assert rec.scores[list(printed)].round(3).to_dict("list") == printed
    close(rec.scores["quotient"], [1, 2.0196, 1.4, 1.3542], 1e-3)
    assert rec.fits[1].estimates.cov_params().to_numpy()[:14, 7:14].round(3).tolist() == FRAGMENT


def test_table_3():
    scores = gr.reconcile(matrix("del_pino_100x30")).scores.reset_index()
    errors = np.sqrt(scores[["group_variance", "person_variance"]])
    found = np.column_stack([scores[["score", "ability"]], errors, scores["quotient"]])
    close(found, np.array(TABLE_3.split(), float).reshape(-1, 5), 1e-3)


@pytest.mark.parametrize("name", reference("conditional")["jmle"])
def test_every_data_set_reconciles_and_matches_gnm_and_the_fast_path(name):
    rec, fast = gr.reconcile(matrix(name)), gr.Rasch(matrix(name)).fit("jmle")
    assert rec.ok, rec.checks
    expected = reference("conditional")["jmle"][name]
    for fit in rec.fits.values():
        assert fit.engine == "statsmodels"
        for found, key in ((fit.difficulty, "difficulty"), (fit.coefficient_cov, "cov")):
            close(found, expected[key], GNM)
        close(fit.difficulty, fast.params)
        close(fit.coefficient_cov, fast.cov_params())
    close(rec.fits[1].ability_se, fast.persons.loc[rec.fits[1].units, "se"])


@pytest.mark.parametrize(
    "options",
    [{}, {"restriction": "S1DoCurse"}, {"anchors": {"S1DoCurse": 1, "S2DoShout": 2}},
     {"difficulty": "btype + situ"}, {"difficulty": "btype + btype:gender"}],
)  # fmt: skip
def test_the_two_engines_agree(options):
    verbal = gr.datasets.load("verbal_aggression")
    wide = matrix("verbal_aggression_holes").iloc[:60]
    data = gr.Responses(wide, verbal.person_covariates, verbal.item_covariates)
    assert_engines_agree(data, **options)


@pytest.mark.parametrize("name", ORDERED)
def test_the_two_engines_agree_on_ordered_categories(name):
    data, options = case(name)
    assert_engines_agree(data, **options)


def test_the_tables_know_their_scale_and_show_the_thresholds():
    data, options = case("rating scale")
    rec, expected = gr.reconcile(data, **options), gr.Rasch(data, **options).fit("jmle").thresholds
    close(rec.thresholds[["threshold_3", "se_3"]], expected[["threshold", "se"]])
    assert "threshold_3" in rec.summary()
    fit = rec.fits[2]
    tables = rec.items, rec.thresholds, fit.difficulty, fit.items, fit.thresholds
    for table in (*tables, rec.items["difficulty_1"], fit.estimates.thresholds):
        assert table.attrs["method"] == "jmle"


def test_the_two_families_agree_on_right_wrong_data():
    wide = simulated(40, 5, missing=0.1)
    assert_engines_agree(wide, family="poisson")
    binomial, poisson = gr.reconcile(wide), gr.reconcile(wide, family="poisson")
    close(poisson.scores, binomial.scores)
    close(poisson.models[["deviance"]], binomial.models[["deviance"]])
    assert "Poisson family" in poisson.independence


def assert_engines_agree(data, **options):
    dense, block = (gr.reconcile(data, engine=e, **options) for e in ("statsmodels", "block"))
    assert dense.ok and block.ok, [rec.checks.query("not ok") for rec in (dense, block)]
    assert block.fits[2].glm is None
    close(block.models.select_dtypes("number"), dense.models.select_dtypes("number"))
    assert block.models["formula"].equals(dense.models["formula"])
    for model in (1, 2, 3):
        close(block.fits[model].estimates.params, dense.fits[model].estimates.params)
        close(
            block.fits[model].estimates.cov_params().to_numpy(),
            dense.fits[model].estimates.cov_params().to_numpy(),
        )


@pytest.mark.parametrize("missing", [0, 0.9])
def test_large_data_mix_the_engines(missing):
    data = gr.Responses.from_long(melted(simulated(4000, 60, missing=missing)))
    rec = gr.reconcile(data)
    assert rec.ok and rec.fits[1].engine == "block solver"
    assert "seeded sample" in pickle.loads(pickle.dumps(rec)).summary()


def test_auto_falls_back_where_statsmodels_does_not_converge(monkeypatch):
    def fail(form):
        raise gr.errors.ConvergenceError("statsmodels did not converge")

    monkeypatch.setattr(GlmForm, "fit", fail)
    rec = gr.reconcile(matrix("del_pino_10x5"))
    assert rec.ok and set(rec.models["engine"]) == {"block solver"}
    with pytest.raises(gr.RaschError, match="did not converge"):
        gr.reconcile(matrix("del_pino_10x5"), engine="statsmodels")


def test_the_summary_shows_the_formulas_with_no_frame_built(monkeypatch):
    monkeypatch.setattr("glmrasch.base.limits.FRAME_ROWS", Limit(0, "rows", ""))
    summary = gr.reconcile(matrix("lsat6_holes"), engine="block").summary()
    assert "Model (1)  response ~ 0 + C(person) + C(item, Sum)\n" in summary
    assert "Model (2)  response ~ 0 + C(group) + C(item, Sum)\n" in summary
    assert "Model (3)  correct + incorrect ~ 0 + C(group) + C(item, Sum)\n" in summary
    assert "block solver fitted all three" in summary and "Binomial family" in summary


@pytest.fixture(scope="module", params=["right/wrong", "ordered"])
def parts(request):
    rec = gr.reconcile(
        case("missing")[0] if request.param == "ordered" else matrix("del_pino_10x5")
    )
    return rec, rec.grouping.group_of, rec.fits[1].problem.kept_counts().merge(rec.grouping)


PLANTED = [
    ("JMLE = SSBE: difficulties", "coefficients", (1, 2, 3)),
    ("JMLE = SSBE: abilities", "levels", (1, 2, 3)),
    ("(4) information: abilities", "level_information", (1, 2, 3)),
    ("(4) information: items", "item_information", (1, 2, 3)),
    ("(4) information: abilities with items", "cross_information", (1, 2, 3)),
    ("(5) covariance of the difficulties", "coefficient_cov", (1, 2, 3)),
    ("(6) variances of the abilities", "level_variance", (1, 2, 3)),
    ("(7) bounds on the quotient", "level_variance", (1,)),
    ("inverse information of (1) from (3)", "inverse", (1, 3)),
    ("log-likelihood: (2) = (1)", "llf", (1, 2)),
    ("log-likelihood: (3) = (1) + constant", "llf", (1, 3)),
    ("deviance: (2) = (1)", "deviance", (1, 2)),
    ("deviance: (3) = (1) + constant", "deviance", (1, 3)),
    ("degrees of freedom", "df_resid", (1, 2, 3)),
]


@pytest.mark.parametrize(("check", "field", "models"), PLANTED)
@pytest.mark.parametrize("factor", [1 + 1e-6, np.nan])
def test_a_planted_error_fails_its_check(parts, check, field, models, factor):
    rec, group_of, table = parts
    for model in models:
        value = getattr(rec.fits[model], field)
        wrong = (lambda units, f=value: f(units) * factor) if callable(value) else value * factor
        fits = {**rec.fits, model: replace(rec.fits[model], **{field: wrong})}
        constants = relations.table_constants(table, rec.fits[1].family)
        checks = judged(relations.between_models(fits, group_of, table, constants))
        assert list(checks.index) == [name for name, *_ in PLANTED]
        assert not checks.loc[check, "ok"]
        assert "FAIL" in replace(rec, checks=checks).summary()
