import html
import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from plain import blobs
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from rareclass import compare, diagnose, report

TAG, MATHS, LONG = '"><b>bold</b>', "$x$ 金額", "W" * 70
WIDTHS = (360, 830)  # a phone, and the least width at which wide tables stay tables
BROKEN = {"broken": LogisticRegression(C=-1)}

# Each report is framed at each width, and a notebook's fragment sits beside a copy of its elements.
HARNESS = """<!DOCTYPE html><meta charset="utf-8">%s<pre id="result"></pre><script>
const styles = doc => [...doc.querySelectorAll("#neighbour *, body")].map(element => {
  const style = doc.defaultView.getComputedStyle(element);
  return ["color", "font", "margin", "padding", "border", "background"].map(name => style[name]);
});
const measure = ({contentDocument: doc}) => ({
  width: doc.documentElement.scrollWidth,
  text: doc.body.innerText,
  tags: [...new Set([...doc.querySelectorAll("*")].map(element => element.localName))],
  links: [...doc.querySelectorAll("[src], [href]")].map(each => each.src || each.href),
  drawn: [...doc.images].map(image => image.naturalWidth > 0),
  styles: styles(doc),
});
onload = () => document.getElementById("result").textContent = JSON.stringify(Object.fromEntries(
  [...document.querySelectorAll("iframe")].map(frame => [frame.name, measure(frame)])));
</script>"""
NEIGHBOUR = """<div id="neighbour"><h1>a</h1><h2>a</h2><p class="note">a</p><pre>a</pre>
<ul><li>a</ul><table class="wide"><tr><th>a<td class="figure">a</table><figure></figure></div>"""


@pytest.fixture(scope="module")
def results():
    X, y = blobs((270, 30), width=3)
    X = X + 2 * y[:, None]
    frame = pd.DataFrame(X, columns=[TAG, MATHS, LONG]).assign(leak=np.where(y, LONG, TAG))
    noise = np.random.default_rng(0).permutation(y)
    classifiers = {TAG: LogisticRegression(), MATHS: LinearSVC(), LONG: "nb"}
    wordy = {
        "LogisticRegression": "logistic",
        "DecisionTreeModel": "cart",
        "GaussianNaiveBayes": "nb",
    }
    quick = {"methods": ["rus"], "cv": 3, "n_jobs": 1}
    sets = {TAG: (X, y), MATHS: (X[::2], y[::2]), LONG: (X, noise)}
    return {
        "diagnosis": diagnose(frame, np.where(y, MATHS, TAG)),
        "one": compare(X, y, classifiers=classifiers | BROKEN, **quick),
        "many": compare(sets, classifiers=wordy, **quick),
        "noise": compare(X, noise, classifiers=["logistic"], **quick),
        "failed": compare(X, y, classifiers=BROKEN, **quick),
    }


@pytest.fixture(scope="module")
def pages(results):
    return {name: report.render(result) for name, result in results.items()}


@pytest.fixture(scope="module")
def seen(results, pages, tmp_path_factory):
    """What Chromium makes of each page."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    frames = [(f"{name} {width}", width, page) for name, page in pages.items() for width in WIDTHS]
    frames += [("bare", 900, NEIGHBOUR)]
    frames += [("notebook", 900, NEIGHBOUR + results["diagnosis"]._repr_html_())]
    framed = [
        f'<iframe name="{name}" width="{width}" srcdoc="{html.escape(page)}"></iframe>'
        for name, width, page in frames
    ]
    folder = tmp_path_factory.mktemp("browser")
    (harness := folder / "harness.html").write_text(HARNESS % "".join(framed), "utf-8")
    flags = ["headless", "dump-dom", "hide-scrollbars", "no-first-run", f"user-data-dir={folder}/u"]
    unwanted = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags += [f"disable-{each}" for each in unwanted]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [chromium, *(f"--{flag}" for flag in flags), harness.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, check=True)
    return json.loads(html.unescape(re.search('<pre id="result">(.*?)</pre>', done.stdout)[1]))


def pictures(page):
    return [b64decode(each).decode() for each in re.findall(r'base64,([^"]*)"', page)]


def words(page):
    body = page.split("</style>")[-1]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_no_page_scrolls_sideways(pages, seen):
    for name in pages:
        assert [seen[f"{name} {width}"]["width"] for width in WIDTHS] == list(WIDTHS), name


def test_pages_refer_to_nothing_outside_themselves(pages, seen):
    for name, page in pages.items():
        view = seen[f"{name} 360"]
        assert all(link.startswith("data:image/svg+xml") for link in view["links"])
        assert view["drawn"] == [True] * len(pictures(page))
        assert not {"script", "link", "iframe", "object"} & set(view["tags"])
        assert not re.search(r"url\(|@import", page)
        assert not re.search(r'href="[^#]|url\([^#]', "".join(pictures(page)))
    assert [len(pictures(page)) for page in pages.values()] == [1, 4, 3, 4, 0]


@pytest.mark.parametrize("name", ["diagnosis", "one", "many"])
def test_names_stay_text_on_the_page(name, seen):
    view = seen[f"{name} 360"]
    assert "b" not in view["tags"]
    assert TAG in view["text"]
    assert MATHS in view["text"]


def test_the_command_can_be_copied(results, seen):
    assert results["diagnosis"].command() in seen["diagnosis 360"]["text"]


def test_names_stay_text_in_plots(pages):
    drawing = ElementTree.fromstring(pictures(pages["one"])[0])
    texts = [each.text for each in drawing.findall(".//{*}text")]
    assert {f"rus + {TAG}", f"rus + {MATHS}"} <= set(texts)


def test_a_notebook_keeps_its_own_styles(seen):
    assert seen["notebook"]["drawn"] == [True]
    assert seen["notebook"]["styles"] == seen["bare"]["styles"]


def test_the_conclusion_comes_first(results, pages):
    for name, result in results.items():
        sentences = result.overview() if name == "diagnosis" else result.conclusion()
        assert " ".join(sentences) in words(pages[name].split("<section")[0])
    assert "better than chance" in results["noise"].conclusion()[0]


@pytest.mark.parametrize("name", ["one", "many", "noise"])
def test_the_advised_pair_is_marked_with_its_score(name, results, pages):
    result = results[name]
    marked = re.search('<tr class="marked">(.*?)</tr>', pages[name], re.DOTALL)[1]
    mean = result.leaderboard().loc[result.best, "mean"]
    assert words(marked).startswith(f"{' + '.join(result.best)} {mean:.3f} ")


@pytest.mark.parametrize("name", ["one", "failed"])
def test_a_failure_is_shown_with_its_reason_and_no_score(name, results, pages):
    assert results[name].failures()["error"][0] in words(pages[name])
    assert "rus + broken" in pages[name]
    assert "+ broken</td>" not in pages[name]


def test_several_classes_and_a_classifier_without_probabilities():
    X, y = blobs((120, 30, 60), width=2)
    only = {"methods": ["rus"], "classifiers": [LinearSVC()], "baselines": False}
    result = compare(X, y, cv=2, n_jobs=1, **only)
    assert "by G-mean" in result.by("g_mean").to_html()
    assert "none of these classifiers gives any" in result.by("brier").to_html()


def test_the_users_plot_style_is_neither_used_nor_changed(results, pages):
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        assert results["diagnosis"].to_html() == pages["diagnosis"]
        assert matplotlib.rcParams["text.usetex"]


def test_writing_replaces_a_report_but_never_an_input(results, pages, tmp_path):
    (path := tmp_path / "out.html").write_text("earlier")
    with pytest.raises(ValueError, match="is the input"):
        report.write(results["diagnosis"], path, inputs=[path])
    with pytest.raises(TypeError, match="not str"):
        report.write("text", path)
    assert path.read_text() == "earlier"
    results["diagnosis"].to_html(path)
    assert path.read_text("utf-8") == pages["diagnosis"]
    assert list(tmp_path.iterdir()) == [path]
