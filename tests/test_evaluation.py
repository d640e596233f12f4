import math
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score, precision_score, recall_score
from sklearn.preprocessing import MultiLabelBinarizer

from routing_lib import Decision, InputError, Router, RouteTable, SetupError, compare
from routing_lib.evaluation import (
    COLOURS,
    CommonestRouter,
    ScikitLearnRouter,
    add_split,
    colours_of,
    cross_validate,
    format_seconds,
    interval,
    suspect_labels,
)
from routing_lib.folds import duplicate_key


class Scripted(Router):
    """Answers from a dict, and remembers what it was asked."""

    def __init__(self, answers, routes="abc", default="general", **spent):
        super().__init__(list(routes), default=default)
        self.answers, self.spent, self.asked = answers, spent, []

    def choose(self, query, context):
        self.asked.append(query)
        return Decision(list(self.answers.get(query, "")), **self.spent)


def table(labels, **columns):
    routes = [list(names) or ["general"] for names in labels.values()]
    return pd.DataFrame({"query": list(labels), "routes": routes, **columns})


LABELS = {"q1": "a", "q2": "ab", "q3": "", "q4": "c", "q5": ""}
ANSWERS = {"q1": "ab", "q2": "ba", "q3": "", "q4": "a", "q5": "c"}
SPLIT = table(LABELS, split=["train", "Val", "validation", "test", " TEST"])


def test_measures_on_a_worked_example():
    result = compare({"r": Scripted(ANSWERS)}, table(LABELS, kind=list("xxyyy")))
    scores = result.scores.loc["r"]
    assert scores["exact"] == 2 / 5
    assert scores["out_of_scope_recall"] == 1 / 2
    assert scores["needless_fan_outs"] == 1 / 5
    assert result.by_kind.to_dict("list") == {"rows": [2, 3], "r": [1 / 2, 1 / 3]}
    assert list(result.mistakes("r")["query"]) == ["q1", "q4", "q5"]
    assert result.confusions("r").to_numpy().tolist() == [
        ["(none)", "b", 1],
        ["c", "a", 1],
        ["general", "c", 1],
    ]


def test_f1_precision_and_recall_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    labels, answers = (
        {f"q{n}": [r for r in "abc" if random.random() < 0.4] for n in range(200)} for _ in "12"
    )
    data, router = table(labels), Scripted(answers)
    result = compare({"r": router}, data)
    encode = MultiLabelBinarizer().fit(data["routes"]).transform
    pair = encode(data["routes"]), encode(router.classify_batch(data["query"]))
    for average in ("micro", "macro"):
        assert result.scores[f"{average}_f1"]["r"] == pytest.approx(
            f1_score(*pair, average=average)
        )
    for column, measure in (("precision", precision_score), ("recall", recall_score)):
        assert list(result.per_route("r")[column]) == pytest.approx(measure(*pair, average=None))


def test_the_interval_is_that_of_resampling():
    resampled = np.random.default_rng(0).choice([1] * 340 + [0] * 60, (5000, 400)).mean(axis=1)
    assert interval(340, 400) == pytest.approx(np.quantile(resampled, [0.025, 0.975]), abs=0.003)


def test_five_right_out_of_five_is_not_certainty():
    assert interval(5, 5) == pytest.approx((0.478, 1), abs=0.001)
    assert interval(0, 5) == pytest.approx((0, 0.522), abs=0.001)


def test_the_paired_test_counts_only_disagreements():
    labels = {f"q{n}": "a" for n in range(100)}
    first = Scripted({f"q{n}": "a" for n in range(90)})
    second = Scripted({f"q{n}": "a" for n in range(12, 92)})
    result = compare({"first": first, "second": second}, table(labels))
    test = result.paired_test("first", "second")
    assert (test.only_first, test.only_second, test.difference) == (12, 2, 0.1)
    assert test.p_value == pytest.approx(binomtest(2, 14).pvalue)
    assert 0 < test.interval[0] < 0.1 < test.interval[1] < 0.2
    assert result.paired_test("first", "first").p_value == 1


def test_only_test_rows_are_reported_and_only_validation_rows_choose():
    good_on_test, good_on_validation = Scripted({"q4": "c"}), Scripted({"q2": "ab"})
    result = compare({"test": good_on_test, "validation": good_on_validation}, SPLIT)
    assert good_on_test.asked == ["q4", "q5"]
    assert result.scores["exact"].idxmax() == "test"
    assert result.winner() == "validation"
    assert good_on_test.asked == ["q4", "q5", "q2", "q3"]


def test_training_rows_are_scored_only_on_request():
    with pytest.raises(InputError, match="no validation rows"):
        compare({"r": Scripted({})}, SPLIT[:1])
    assert list(compare({"r": Scripted({})}, SPLIT, split="train").rows["query"]) == ["q1"]


@pytest.mark.parametrize("data", [table(LABELS), SPLIT[3:]])
def test_there_is_no_winner_without_validation_rows(data):
    with pytest.raises(InputError, match="no validation rows"):
        compare({"r": Scripted({})}, data).winner()


@pytest.mark.parametrize(
    "budget",
    ["max_median_seconds", "max_p95_seconds", "max_cost_per_1000", "max_llm_calls_per_1000"],
)
def test_the_winner_keeps_to_its_budget(budget):
    dear = Scripted(LABELS, seconds=2.0, cost=0.002, llm_calls=1)
    result = compare({"dear": dear, "cheap": Scripted({}, seconds=0.001)}, SPLIT)
    assert result.winner(**{budget: 1000}) == "dear"
    assert result.winner(**{budget: 1}) == "cheap"
    with pytest.raises(InputError, match="dear is over"):
        result.winner(**{budget: -1})


def test_a_tie_goes_to_fewer_llm_calls_and_then_to_order_not_speed():
    routers = {
        "llm": Scripted(LABELS, llm_calls=1),
        "slow": Scripted(LABELS, seconds=1.0),
        "quick": Scripted(LABELS, seconds=0.1),
    }
    assert compare(routers, SPLIT).winner() == "slow"


def test_unknown_cost_is_not_zero():
    result = compare({"llm": Scripted(LABELS, llm_calls=1, cost=None, input_tokens=None)}, SPLIT)
    assert math.isnan(result.usage["cost"]["llm"])
    assert str(result).count("unknown") == 2
    with pytest.raises(InputError, match="cost of llm is unknown"):
        result.winner(max_cost_per_1000=5)


def test_a_failure_is_wrong_even_on_an_out_of_scope_row():
    result = compare({"r": Scripted({}, outcome="failed", error="timeout")}, table(LABELS))
    assert result.scores.loc["r", ["exact", "out_of_scope_recall", "failures"]].tolist() == [
        0,
        0,
        5,
    ]


def test_a_failure_behind_a_fallback_is_counted_and_its_answer_scored():
    result = compare({"r": Scripted(LABELS, error="timeout")}, table(LABELS))
    assert result.scores.loc["r", ["exact", "failures"]].tolist() == [1, 5]


def test_a_set_up_mistake_is_not_a_score():
    class WrongKey(Router):
        def choose(self, query, context):
            raise SetupError("wrong key")

    with pytest.raises(SetupError):
        compare({"r": WrongKey(list("abc"))}, SPLIT)


def test_a_router_with_no_default_is_right_to_choose_nothing():
    assert compare({"r": Scripted(LABELS, default=None)}, table(LABELS)).scores["exact"]["r"] == 1


def test_llm_rows_keep_their_order_across_batches_and_a_repeated_index():
    labels = {f"q{n}": "abc"[n % 3] for n in range(150)}
    router = Scripted(labels, llm_calls=1, input_tokens=7)
    result = compare({"r": router}, table(labels, kind="k").set_axis([0] * 150))
    assert router.asked == list(labels)
    assert result.scores["exact"]["r"] == result.by_kind["r"]["k"] == 1
    assert result.usage.loc["r"].tolist() == [1000, 7000, 0, 0]


def test_displays_name_the_model_and_escape_text():
    router = Scripted(LABELS, llm_calls=1, seconds=1.5)
    router.model = SimpleNamespace(model_name="<tiny>")
    result = compare({"<b>": router}, SPLIT)
    assert "LLM in <b>: <tiny>" in str(result)
    assert "1.50 s" in str(result)
    assert "&lt;tiny&gt;" in result._repr_html_()
    assert "<b>" not in result._repr_html_()


@pytest.mark.parametrize(
    ("routers", "data", "cause"),
    [
        ([Scripted({})], SPLIT, "must be a dict"),
        ({"r": len}, SPLIT, "must be a Router"),
        ({"r": Scripted({})}, SPLIT[["query"]], "query and routes"),
        ({"r": Scripted({})}, table({"q": "z"}), "'z'"),
        ({"r": Scripted({})}, table({"q": "a"}, split="holdout"), "'holdout'"),
        ({"r": Scripted({})}, table({"q": "a"}, split=None), "not train, validation or test"),
    ],
)
def test_bad_input_names_its_cause(routers, data, cause):
    with pytest.raises(InputError, match=cause):
        compare(routers, data)


def test_cross_validation_scores_each_row_once_by_routers_that_never_saw_it():
    labels = {form.format(n): "abc"[n % 3] for n in range(30) for form in ("q {}", "Q {}!")}
    data = table(labels, source=["asked", "inferred"] * 15 + ["web"] * 30)

    def fit(rows):
        seen = set(rows["query"].map(duplicate_key))
        return {
            "unseen": Scripted({q: r for q, r in labels.items() if duplicate_key(q) not in seen})
        }

    result = cross_validate(fit, data)
    assert list(result.rows.index) == list(data.index[data["source"] != "inferred"])
    assert (result.scores["exact"]["unseen"], result.winner()) == (1, "unseen")


def test_a_large_table_is_fitted_once():
    data, sizes = table({f"q{n}": "a" for n in range(5000)}), []
    result = cross_validate(lambda rows: sizes.append(len(rows)) or {"r": Scripted({})}, data)
    assert (sizes, len(result.rows)) == ([4000], 1000)


def test_inferred_rows_are_never_scored_nor_set_aside():
    data = table({f"q{n}": "a" for n in range(20)}, source=["inferred", None] * 10)
    assert list(compare({"r": Scripted({})}, data).rows.index) == list(range(1, 20, 2))
    assert set(add_split(data)["split"][::2]) == {"train"}


def test_a_route_that_no_row_has_is_not_listed():
    result = compare({"r": Scripted({"q1": "a"})}, table({"q1": "a", "q2": "a"}))
    assert list(result.per_route("r").index) == ["a"]
    assert result.confusions("r").to_numpy().tolist() == [["a", "(none)", 1]]
    assert result.scores["micro_f1"]["r"] == 0.5


def test_the_baselines():
    queries, labels = ["red hat", "red cap", "blue sky", "no"], ["a", "a", ["b", "c"], []]
    assert CommonestRouter(list("abc")).fit(queries, labels).classify("blue") == ["a"]
    plain = ScikitLearnRouter(list("abc")).fit(queries, labels)
    assert plain.classify_batch(["red", "blue sky", "no"]) == [["a"], ["b", "c"], ["general"]]
    assert plain.fit(["?"], ["b"]).classify("red") == ["b"]


def test_the_label_check_lists_a_wrong_label_unless_it_is_inferred():
    words = {"a": "refund", "b": "parcel", "c": "password"}
    labels = {f"{word} {n}": route for route, word in words.items() for n in range(15)}
    data = table(labels | {"refund": "b", "parcel": "c"}, source=["asked"] * 46 + ["inferred"])
    found = suspect_labels(data, RouteTable())
    assert found["predicted"].to_dict() == {45: ["a"]}
    assert suspect_labels(table({"only": "a"}), RouteTable()).empty


def test_times_are_a_number_a_space_and_a_unit():
    shown = [format_seconds(s) for s in (4.8e-5, 0.0009999, 0.25, 1.254, 4000)]
    assert shown == ["48.0 µs", "1.00 ms", "250 ms", "1.25 s", "4000 s"]


def test_a_made_split_is_stratified_and_ignores_the_order_of_rows():
    data = table({f"query {n}": "a" if n < 100 else "b" if n < 110 else "c" for n in range(111)})
    split = add_split(data)
    counts = pd.crosstab(split["routes"].str[0], split["split"])[["train", "validation", "test"]]
    assert counts.to_numpy().tolist() == [[60, 20, 20], [6, 2, 2], [1, 0, 0]]
    assert add_split(data[::-1]).sort_index().equals(split)


def test_a_made_split_keeps_duplicates_on_one_side_whatever_their_labels():
    forms = {"help {}": "a", "HELP  {}!": "a", " Help, {}": "b"}
    split = add_split(table({f.format(n): r for n in range(30) for f, r in forms.items()}))
    assert set(split["split"]) == {"train", "validation", "test"}
    assert split.groupby(split["query"].map(duplicate_key))["split"].nunique().tolist() == [1] * 30


def test_missing_validation_rows_come_from_training_rows():
    data = table({f"q{n}": "a" for n in range(60)}, split=["train"] * 50 + ["test"] * 10)
    splits = add_split(data)["split"]
    assert splits[:50].value_counts().to_dict() == {"train": 40, "validation": 10}
    assert set(splits[50:]) == {"test"}


@pytest.mark.parametrize("count", [3, 500])
def test_charts_draw_any_names_and_leave_the_style_alone(count):
    routes = [f"$\\route_{n}$" for n in range(count)]
    labels = {f"q{n}": [route] for n, route in enumerate(routes)}
    routers = {
        "tfidf": Scripted(labels, routes),
        "$\\off$": Scripted({f"q{n}": [routes[n - 1]] for n in range(count)}, routes, llm_calls=1),
    }
    style = dict(matplotlib.rcParams.copy())
    result = compare(routers, table(labels))
    confusion = result.plot_confusion("$\\off$")
    assert len(confusion.axes[0].get_xticks()) == min(count, 12)
    for chart in (result.plot_scores(), result.plot_latency(), result.plot_cost(), confusion):
        assert chart._repr_png_().startswith(b"\x89PNG")
    assert result.plot_cost().get_suptitle() == "tfidf scores highest, and costs nothing"
    assert result.plot_confusion("tfidf").get_suptitle() == "tfidf made no mistakes"
    assert dict(matplotlib.rcParams.copy()) == style


def test_a_router_keeps_its_colour():
    colours = colours_of(["mine", "TF-IDF", "keywords"])
    assert (colours["TF-IDF"], colours["keywords"]) == (COLOURS["tfidf"], COLOURS["keyword"])
    assert colours["mine"] not in COLOURS.values()


def test_routes_with_two_rows_are_tested_and_still_trained():
    split = add_split(table({f"q{n}": [f"route {n // 2}"] for n in range(100)}))
    assert split["split"].value_counts().to_dict() == {"train": 60, "validation": 20, "test": 20}
    assert split[split["split"] == "train"]["routes"].str[0].nunique() == 50
