import random
import threading

import pytest
from scripted_stages import Dice, Down, Guesser, Oracle, traffic

from routing_lib import Decision, HybridRouter, InputError, KeywordRouter, Route
from routing_lib.hint import HINT

NEW_QUERIES, NEW_LABELS = traffic(3000, seed=99)


def accuracy(decisions, labels=NEW_LABELS):
    pairs = list(zip(decisions, labels, strict=True))
    return sum(decision.routes == [label] for decision, label in pairs) / len(pairs)


def share_in_doubt(hybrid, queries=NEW_QUERIES):
    return sum(float(query.split()[3]) < hybrid.threshold for query in queries) / len(queries)


def test_a_good_costly_stage_raises_accuracy_within_the_default_budget():
    decisions = HybridRouter([Guesser(), Oracle()]).fit(*traffic(1000)).decide_batch(NEW_QUERIES)
    asked = [(d, label) for d, label in zip(decisions, NEW_LABELS, strict=True) if d.llm_calls]
    assert 0.06 < len(asked) / len(decisions) <= 0.10
    assert accuracy(*zip(*asked, strict=True)) == 1
    assert accuracy(decisions) > accuracy(Guesser().decide_batch(NEW_QUERIES)) + 0.04


@pytest.mark.parametrize("budget", [0.1, 0.3])
def test_the_budget_holds_on_new_rows_for_nearly_every_training_set(budget):
    fits = [HybridRouter([Guesser()], budget=budget).fit(*traffic(200, s)) for s in range(40)]
    assert sum(share_in_doubt(hybrid) > budget for hybrid in fits) <= 4
    assert sum(map(share_in_doubt, fits)) / len(fits) > budget / 2


def test_the_budget_allows_for_more_out_of_scope_traffic_than_the_training_rows_have():
    rows, (live, _) = traffic(3000, out_of_scope=0.01), traffic(3000, 1, out_of_scope=0.3)
    warned = Guesser()
    warned.out_of_scope_share = 0.3
    assert share_in_doubt(HybridRouter([Guesser()]).fit(*rows), live) > 0.12
    assert share_in_doubt(HybridRouter([warned]).fit(*rows), live) <= 0.10


def test_a_budget_of_nothing_makes_no_call():
    oracle = Oracle()
    HybridRouter([Guesser(), oracle], budget=0).fit(*traffic(300)).decide_batch(NEW_QUERIES)
    assert not oracle.asked


def test_a_target_holds_on_the_locally_decided_queries():
    hybrid = HybridRouter([Guesser(), Oracle()], target=0.95).fit(*traffic(1500))
    pairs = zip(hybrid.decide_batch(NEW_QUERIES), NEW_LABELS, strict=True)
    local = [(decision, label) for decision, label in pairs if not decision.llm_calls]
    assert hybrid.report.target_met
    assert accuracy(*zip(*local, strict=True)) >= 0.95
    assert len(local) > len(NEW_QUERIES) / 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"target": 0.999}, "can vouch for"), ({"target": 0.95, "budget": 0.05}, "it would put")],
)
def test_a_target_that_cannot_be_met_is_said_so(settings, cause):
    with pytest.warns(UserWarning, match=f"not met: .*{cause}"):
        hybrid = HybridRouter([Guesser()], **settings).fit(*traffic(500))
    assert hybrid.report.target_met is False
    assert share_in_doubt(hybrid) <= settings.get("budget", 1)


@pytest.mark.parametrize("stages", [[Guesser, Oracle], [Guesser, Oracle, Oracle], [Oracle, Oracle]])
def test_fit_makes_a_bounded_number_of_calls_and_says_how_many(stages):
    stages = [stage() for stage in stages]
    hybrid = HybridRouter(stages).fit(*traffic(1000), max_llm_calls=40)
    calls = sum(len(getattr(stage, "asked", ())) for stage in stages)
    assert 0 < calls == hybrid.report.llm_calls <= 40


def test_fit_never_shows_a_stage_the_answer_to_the_row_that_it_is_tested_on():
    trials = []

    class Student(Oracle):
        def fit(self, queries, labels):
            self.studied = set(queries)

        def choose(self, query, context):
            trials.append((query, self.studied, dict(context[HINT].examples)))

    hybrid = HybridRouter([Guesser(), Student()]).fit(*traffic(200))
    assert trials
    for query, studied, shown in trials:
        assert studied and shown and query not in {*studied, *shown}
    assert len(hybrid.stages[1].studied) == 200


def test_a_costly_stage_that_does_not_help_is_left_out():
    dice = Dice()
    hybrid = HybridRouter([Guesser(), dice]).fit(*traffic(1000))
    dice.asked.clear()
    hybrid.decide_batch(NEW_QUERIES)
    assert (hybrid.report.left_out, dice.asked) == (["dice"], [])


def test_luck_seldom_keeps_a_useless_stage():
    fits = [HybridRouter([Guesser(), Dice()]).fit(*traffic(500, seed)) for seed in range(30)]
    assert sum(hybrid.report.left_out == ["dice"] for hybrid in fits) >= 27


def test_a_mediocre_stage_wins_only_where_the_local_scores_are_close():
    class Mediocre(Dice):
        def answer(self, query):
            knows = random.Random(query + "?").random() < 0.6
            return Oracle.answer(self, query) if knows else super().answer(query)

    hybrid = HybridRouter([Guesser(), Mediocre()]).fit(*traffic(1000))
    hybrid.threshold = 1
    close, clear = ([f"{n} billing sales {c}" for n in range(20)] for c in (0.3, 0.9))
    assert ["billing"] in hybrid.classify_batch(close)
    assert hybrid.classify_batch(clear) == [["sales"]] * 20


def test_a_hesitant_reply_counts_for_less_than_a_sure_one():
    class Hesitant(Oracle):
        def choose(self, query, context):
            return Decision(self.answer(query), confidence=0.1 if "hmm" in query else 0.9)

    hybrid = HybridRouter([Guesser(), Hesitant()]).fit(*traffic(500))
    assert hybrid.classify("1 billing sales 0.35") == ["billing"]
    assert hybrid.classify("1 billing sales 0.35 hmm") == ["sales"]


def test_an_outage_during_fit_does_not_condemn_the_stage():
    report = HybridRouter([Guesser(), Down()]).fit(*traffic(300)).report
    assert report.left_out == []
    assert "no route to host" in str(report)


@pytest.mark.parametrize(("keyword", "routes"), [("yes", ["billing"]), ("no", ["sales"])])
def test_keywords_count_only_if_they_proved_reliable(keyword, routes):
    queries, labels = traffic(600)
    marked = [f"{q} {'yes' if q.split()[1] == 'billing' else 'no'}" for q in queries]
    keywords = KeywordRouter([Route("billing", keywords=[keyword])])
    hybrid = HybridRouter([keywords, Guesser()]).fit(marked, labels)
    assert hybrid.classify(f"1 billing sales 0.5 {keyword}") == routes


def test_stages_are_fitted_as_copies_and_judged_on_rows_that_they_have_not_seen():
    class Memory(Guesser):
        def __init__(self):
            super().__init__()
            self.seen, self.lock = {}, threading.Lock()

        def fit(self, queries, labels):
            self.seen.update(zip(queries, labels, strict=True))
            return self

        def choose(self, query, context):
            return self.seen.get(query) or super().choose(query, context)

    memory, (queries, labels) = Memory(), traffic(200)
    hybrid = HybridRouter([memory]).fit(queries * 2, labels * 2)
    assert memory.seen == {}
    assert len(hybrid.stages[0].seen) == 200
    assert hybrid.report.local_accuracy < 0.95
    assert HybridRouter([memory]).fit(queries, labels, refit=False).stages == [memory]


def test_too_few_rows_leave_the_defaults_and_say_so():
    with pytest.warns(UserWarning, match="Too few rows"):
        hybrid = HybridRouter([Guesser(), Oracle()]).fit(*traffic(4))
    assert hybrid.classify("1 billing sales 0.4") == ["billing"]


def test_a_label_that_is_no_route_is_named_and_changes_nothing():
    hybrid = HybridRouter([Guesser()]).fit(*traffic(100))
    threshold = hybrid.threshold
    with pytest.raises(InputError, match="'biling'"):
        hybrid.fit(["1 billing sales 0.4"], ["biling"])
    assert hybrid.threshold == threshold
