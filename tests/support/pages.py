"""Opens a profile as a page, and holds what it shows against the command line."""
import json

from harness import pmp
from page_driver import amount

HOSTILE = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(2)>", "<!--<script>",
           "\"'`${alert(3)}\\", "&lt;b&gt; ]]>", "__proto__", "\"the profile goes here\""]


def show(page, profile, *options, fragment="", **settings):
    html = profile.with_suffix(".html")
    pmp("collapse", profile, "-o", html, *options)
    page.open(html.as_uri() + fragment, settings)
    return profile


def folded(tmp_path, text, name="profile"):
    path = tmp_path / f"{name}.folded"
    path.write_text(text)
    return path


def column(table, heading):
    return {name: amount(row[heading]) for name, row in table.items() if row[heading]}


def assert_same_as_report(page, profile, *options):
    """The page's count, table and export equal the command line's for these options."""
    report = json.loads(pmp("report", profile, "--json", "-n", 0, *options).stdout)
    assert report["samples"] > 0
    assert amount(page.text("#chosen")) == report["samples"]
    table = page.functions()
    for heading, key in ("Self", "self"), ("Total", "total"):
        assert column(table, heading) == {f["name"]: f[key] for f in report["functions"] if f[key]}
    if "Waits here" in next(iter(table.values())):
        waits = report["states"].get("waiting", {"functions": []})["functions"]
        assert column(table, "Waits here") == {f["name"]: f["self"] for f in waits if f["self"]}
    assert page.export() == pmp("collapse", profile, *options).stdout
    return table
