import random
import threading
from itertools import permutations

import pytest
from scripted_stages import ROUTES, Dice, Down, Guesser, Oracle, traffic

from routing_lib import Decision, HybridRouter, InputError, KeywordRouter, Route, RoutingFailedError
from routing_lib.folds import text_hash

NEW_QUERIES, NEW_LABELS = traffic(3000, seed=99)


def accuracy(decisions, labels=NEW_LABELS):
    pairs = list(zip(decisions, labels, strict=True))
    return sum(decision.routes == [label] for decision, label in pairs) / len(pairs)


def share_in_doubt(hybrid, queries=NEW_QUERIES):
    return sum(float(query.split()[3]) < hybrid.threshold for query in queries) / len(queries)


@pytest.mark.parametrize("budget", [0.1, 0.3])
def test_the_budget_holds_on_new_rows_for_nearly_every_training_set(budget):
    fits = [HybridRouter([Guesser()], budget=budget).fit(*traffic(200, s)) for s in range(20)]
    assert sum(share_in_doubt(hybrid) > budget for hybrid in fits) <= 2
    assert sum(map(share_in_doubt, fits)) / len(fits) > budget / 2


def test_the_budget_allows_for_more_out_of_scope_traffic_than_the_training_rows_have():
    rows, (live, _) = traffic(3000, out_of_scope=0.01), traffic(3000, 1, out_of_scope=0.3)
    warned = Guesser()
    warned.expected_share = 0.3
    assert share_in_doubt(HybridRouter([Guesser()], budget=0.1).fit(*rows), live) > 0.12
    assert share_in_doubt(HybridRouter([warned], budget=0.1).fit(*rows), live) <= 0.10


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
    calls = [len(stage.asked) for stage in stages if stage.costly]
    assert set(calls) == {40} and sum(calls) == hybrid.report.llm_calls


class Student(Oracle):
    def fit(self, queries, labels):
        self.studied = set(queries)
        return self


def test_a_stage_that_knows_its_examples_is_tried_as_fitted_on_the_first_rows_by_hash():
    class Prompted(Student):
        def has_seen(self, query):
            return query.startswith("0-1")

    queries, labels = traffic(3000)
    hybrid = HybridRouter([Guesser(), Prompted()]).fit([*queries, *queries], labels * 2)
    expected = [query for query in sorted(queries, key=text_hash) if not query.startswith("0-1")]
    assert [query for query, _ in hybrid.stages[1].asked] == expected[:40]


@pytest.mark.parametrize("rows", [24, 200])
def test_any_other_costly_stage_is_tried_only_on_rows_that_it_was_not_fitted_on(rows):
    seen = []

    class Watched(Student):
        def answer(self, query):
            seen.append(query in self.studied)
            return super().answer(query)

    hybrid = HybridRouter([Guesser(), Watched()]).fit(*traffic(rows))
    assert seen and not any(seen)
    assert len(hybrid.stages[1].studied) == rows


def test_a_large_set_costs_one_extra_fit_and_each_fit_gets_the_unlabelled_rows():
    inboxes = []

    class Curious(Guesser):
        def fit(self, queries, labels, *, unlabelled=None):
            inboxes.append(unlabelled)

    HybridRouter([Curious(), Student()]).fit(*traffic(2600), unlabelled=iter(["hello"]))
    assert inboxes == [["hello"]] * 2


def test_an_outage_during_fit_is_an_error_and_changes_nothing():
    hybrid = HybridRouter([Guesser(), Down()])
    with pytest.raises(RoutingFailedError, match="no route to host"):
        hybrid.fit(*traffic(300))
    assert hybrid.report is None


def scripted(skill, claim=None, is_costly=True):
    """Knows the answer to a share `skill` of queries, guesses the rest, and states `claim`."""

    class Scripted(Dice):
        costly = is_costly

        def choose(self, query, context):
            knows = random.Random(query + "?").random() < skill
            routes = Oracle.answer(self, query) if knows else self.answer(query)
            return Decision(routes, confidence=claim, llm_calls=int(is_costly))

    return Scripted()


@pytest.mark.parametrize("claim", [None, 0.99, 0.2])
@pytest.mark.parametrize(
    ("skill", "costly"), [(0, True), (0.5, True), (0, False), (0.7, False), (1, False)]
)
def test_a_hybrid_is_as_good_as_its_best_part_in_any_order(skill, costly, claim):
    queries, labels = NEW_QUERIES[:1000], NEW_LABELS[:1000]
    keywords = KeywordRouter([Route("billing", keywords=["billing billing"])])
    for parts in permutations([Guesser(), scripted(skill, claim, costly)]):
        best = max(accuracy(part.decide_batch(queries), labels) for part in parts)
        for stages in parts, [keywords, *parts]:
            hybrid = HybridRouter(stages).fit(*traffic(300))
            assert accuracy(hybrid.decide_batch(queries), labels) >= best - 0.01


def test_sure_answers_skip_a_stage_only_once_enough_rows_vouch_for_them():
    for rows, calls in (20, 1), (500, 0):
        hybrid = HybridRouter([Guesser(), Oracle()]).fit(*traffic(rows))
        assert hybrid.decide("1 billing billing 0.99").llm_calls == calls


def test_a_better_costly_stage_is_asked_more_often():
    fits = [HybridRouter([Guesser(), scripted(skill)]).fit(*traffic(500)) for skill in (0.4, 1)]
    weak, strong = (sum(d.llm_calls for d in hybrid.decide_batch(NEW_QUERIES)) for hybrid in fits)
    assert 0 < weak < strong < 0.6 * len(NEW_QUERIES)
    assert accuracy(fits[1].decide_batch(NEW_QUERIES)) > 0.98


def test_a_budget_limits_the_calls_even_behind_a_stage_whose_answers_tie():
    keywords = KeywordRouter([Route("billing", keywords=["billing billing"]), *ROUTES[1:]])

    def padded(queries):
        return [query + " x" * (number % 50) for number, query in enumerate(queries)]

    queries, labels = traffic(1000)
    hybrid = HybridRouter([keywords, Oracle()], budget=0.2).fit(padded(queries), labels)
    calls = sum(decision.llm_calls for decision in hybrid.decide_batch(padded(NEW_QUERIES)))
    assert 0.1 < calls / len(NEW_QUERIES) <= 0.2


def test_the_confidence_is_the_chance_of_being_right():
    hybrid = HybridRouter([Guesser(), scripted(0.6, 0.99, False)]).fit(*traffic(10_000))
    scored = list(zip(hybrid.decide_batch(NEW_QUERIES), NEW_LABELS, strict=True))
    for low, high in (0, 0.9), (0.9, 1):
        pairs = [pair for pair in scored if low < pair[0].confidence <= high]
        stated = sum(decision.confidence for decision, _ in pairs) / len(pairs)
        assert accuracy(*zip(*pairs, strict=True)) == pytest.approx(stated, abs=0.04)


def test_a_costly_stage_that_does_not_help_is_left_out():
    dice = Dice()
    hybrid = HybridRouter([Guesser(), dice]).fit(*traffic(1000))
    dice.asked.clear()
    hybrid.decide_batch(NEW_QUERIES)
    assert (hybrid.report.left_out, dice.asked) == (["dice"], [])


def test_luck_seldom_keeps_a_useless_stage():
    fits = [HybridRouter([Guesser(), Dice()]).fit(*traffic(500, seed)) for seed in range(30)]
    assert sum(hybrid.report.left_out == ["dice"] for hybrid in fits) >= 27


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
