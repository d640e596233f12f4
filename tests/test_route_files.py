from pathlib import Path

import pytest

from routing_lib import InputError, KeywordRouter, NoRouteError, Route, RouteTable, read_routes

BASE = """
version = 1.10
default = "other"
[routes.billing]
description = "Money"
keywords = ["refund"]
[routes.orders]
patterns = ['A-\\d+']
"""


def table(folder, text, name="routes.toml"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("text", [BASE, "\ufeff" + BASE, BASE.replace("\n", "\r\n")])
def test_a_table_is_read(tmp_path, text):
    routes = [Route("billing", "Money", ["refund"]), Route("orders", patterns=[r"A-\d+"])]
    assert read_routes(table(tmp_path, text)) == RouteTable(routes, "other", "1.10")


def test_the_support_table_routes_a_double_request():
    router = KeywordRouter(read_routes(Path(__file__).parents[1] / "datasets/support.toml"))
    query = "I was charged twice and now the app won't work"
    assert router.classify(query) == ["billing", "tech_support"]


def test_an_extension_adds_to_lists_and_replaces_descriptions(tmp_path):
    table(tmp_path, BASE)
    text = """
    extends = "../routes.toml"
    [routes.legal]
    [routes.billing]
    keywords = ["VAT", "refund"]
    [routes.orders]
    description = "Parcels"
    """
    routes = [
        Route("billing", "Money", ["refund", "VAT"]),
        Route("orders", "Parcels", patterns=[r"A-\d+"]),
        Route("legal"),
    ]
    assert read_routes(table(tmp_path, text, "eu/eu.toml")) == RouteTable(routes, "other")


def test_no_default_is_written_false_and_is_inherited(tmp_path):
    table(tmp_path, "default = false\n[routes.billing]")
    routes = read_routes(table(tmp_path, 'extends = "routes.toml"', "child.toml"))
    with pytest.raises(NoRouteError):
        KeywordRouter(routes).classify("hello")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[routes.a]\nkeyword = ["x"]', r"'keyword' in \[routes.a\]. Did you mean 'keywords'"),
        ("[route.a]", "'route' at the top level. Did you mean 'routes'"),
        ('[routes.a]\ndefault = "a"', "'default' .* belongs at the top"),
        ('[routes.a]\ncolour = "red"', "'colour' .* The keys are"),
        ('[routes.a]\nkeywords = "x"', "keywords of route 'a' must be a list"),
        ('[routes.a.keywords]\nx = "y"', "'keywords' .* not a section"),
        ('[[routes]]\nname = "a"', "a section of its own"),
        ('[routes]\na = "x"', "'a' must be a section"),
        ("default = true\n[routes.a]", "'default' must be"),
        ("[routes.General]", "default is 'general', but its route is spelt 'General'"),
        ("[routes.a]\n[routes.a]", "not valid TOML.*line 2"),
        ('extends = "routes.toml"', "extends itself"),
        ('extends = "gone.toml"', "gone.toml: No such file"),
        ('extends = ["a", "b"]', "one path"),
        ("", "no routes"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, message):
    with pytest.raises(InputError, match=f"routes.toml: .*{message}"):
        read_routes(table(tmp_path, text))
