import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from routing_lib import TfidfRouter, read_queries

ROOT = Path(__file__).parents[1]


def test_the_dask_recipe_routes_like_one_process(tmp_path):
    """Runs the page's own script, which starts two worker processes on loopback."""
    data = read_queries(ROOT / "datasets/support.csv").query("split == 'train'").head(200)
    (tmp_path / "datasets").mkdir()
    rows = data.assign(routes=data["routes"].str.join("|"))
    rows.to_csv(tmp_path / "datasets/support.csv", index=False)
    awkward = ["NA", "0042", "", "My parcel\nis late", "refund " * 20_000]
    rows.head(5).assign(query=awkward).to_csv(tmp_path / "datasets/more.csv", index=False)
    [script] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/scaling.md").read_text(), re.S)
    (tmp_path / "recipe.py").write_text(script)

    subprocess.run([sys.executable, "recipe.py"], cwd=tmp_path, check=True, timeout=300)

    routed = pd.read_parquet(tmp_path / "routed")
    assert sorted(routed["query"]) == sorted([*data["query"], *awkward])
    router = TfidfRouter().fit(data["query"], data["routes"])
    expected = router.classify_batch(routed["query"].str[:100_000])
    assert routed["routed_to"].str.split("|").tolist() == expected
    assert routed["confidence"].notna().sum() >= len(data)
