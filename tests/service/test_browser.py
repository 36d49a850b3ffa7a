"""The pages, in headless Chromium. With SCREENSHOTS set to a folder, each screen is saved there."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import GENES, calls
from playwright.sync_api import expect, sync_playwright
from service_client import PASSWORD
from viewer_client import ONLY_LOOPBACK

LISTER = Path(os.environ.get("ONCOSCALE_TEST_DATA", "../shared/data"), "methylation/lister_chr21")
expect.set_options(timeout=60_000)


@pytest.fixture
def page(lab, ada, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD")
    if not shutil.which("chromium") and not os.environ.get("ONCOSCALE_REQUIRE_SERVERS"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=ONLY_LOOPBACK)
        made = browser.new_page(viewport={"width": 1280, "height": 860})
        made.set_default_timeout(60_000)
        faults = []
        made.on("pageerror", lambda error: faults.append(error.message))
        made.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        made.goto(f"http://127.0.0.1:{lab.server.port}/")
        yield made
        browser.close()
    assert faults == []


def look(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def type_in(page, password):
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.type("ada")
    page.keyboard.press("Tab")
    page.keyboard.type(f"{password}\n")


def tab_to(page, locator):
    for _ in range(80):
        if locator.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {locator}")


@pytest.mark.skipif(not LISTER.is_dir(), reason="needs the real data")
def test_from_sign_in_to_a_downloaded_result(page):
    expect(page.get_by_label("Name")).to_be_visible()
    look(page, "sign-in")
    type_in(page, PASSWORD)
    expect(page.get_by_text("No samples yet")).to_be_visible()
    look(page, "empty")
    for group, prefix in (("IMR90", "imr90"), ("H1", "h1")):
        page.get_by_label("Group", exact=True).fill(group)
        page.locator("[name=samples]").set_input_files(sorted(LISTER.glob(f"{prefix}*.cov.gz")))
    expect(page.get_by_text("Ready", exact=True)).to_have_count(4)
    look(page, "samples")

    page.get_by_role("link", name="New analysis").first.click()
    expect(page.get_by_text("2 cases against 2 controls.")).to_be_visible()
    expect(page.get_by_role("heading", name="Parameters", exact=True)).to_be_visible()
    look(page, "parameters")
    page.get_by_role("button", name="Find regions").click()
    rows = page.locator(".regions tbody tr")
    expect(rows).to_have_count(15)
    expect(page.get_by_text("single CpGs.")).to_be_visible()
    look(page, "result")
    total = int(page.locator(".figures strong").first.inner_text().replace(",", ""))

    page.get_by_role("button", name="CpGs").click()
    expect(page.locator("[aria-sort=descending]")).to_have_text("CpGs")
    sizes = [int(text) for text in rows.locator("td:nth-child(3)").all_inner_texts()]
    assert sizes == sorted(sizes, reverse=True)
    page.get_by_label("Fewest CpGs").fill(str(sizes[0]))
    expect(rows).to_have_count(sizes.count(sizes[0]))

    with page.expect_download() as download:
        page.get_by_role("link", name="Table").click()
    header, *lines = Path(download.value.path()).read_text().splitlines()
    assert header.startswith("chrom\tstart\tend")
    assert len(lines) == total
    assert max(int(line.split("\t")[4]) for line in lines) == sizes[0]

    page.get_by_role("link", name="Explore").click()
    expect(page.get_by_text("Mb at level 16")).to_be_visible()
    look(page, "explore")
    page.get_by_label("Wavelet level").select_option("20")
    expect(page.get_by_text("windows of 1.05 Mb")).to_be_visible()
    for name in ("Analyses", "ada"):
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name.replace("ada", "Account"))
        look(page, name)


def test_pairs_are_typed_in_and_a_wrong_one_is_named(ada, page):
    for i in range(6):
        ada.wait(ada.upload(calls(i, i < 3), f"s{i}.cov", group="tumour" if i < 3 else "normal"))
    type_in(page, PASSWORD)
    page.get_by_role("link", name="New analysis").first.click()
    page.get_by_role("button", name="Add a column").click()
    for i, patient in enumerate("abcabd"):
        page.get_by_label(f"column 1 of s{i}").fill(patient)
    page.get_by_role("button", name="Find regions").click()
    expect(page.get_by_role("alert")).to_contain_text("'patient' as s2, s5")
    look(page, "design")
    page.get_by_label("column 1 of s5").fill("c")
    page.get_by_role("button", name="Find regions").click()
    expect(page.get_by_text("paired by patient")).to_be_visible()
    expect(page.locator(".regions tbody tr").first).to_be_visible()


def test_the_keyboard_is_enough_and_users_text_stays_text(lab, ada, page):
    markup = '<img src=x onerror="alert(1)">'
    for i in range(4):
        ada.upload(calls(i, i < 2), f"{markup}{i}.cov", group="control" if i >= 2 else markup)
    ada.upload(markup.encode(), markup)
    ada.upload(GENES, markup, "annotations")
    type_in(page, "the wrong password")
    expect(page.get_by_role("alert")).to_contain_text("password")
    page.reload()
    type_in(page, PASSWORD)
    expect(page.locator("td .problem")).to_contain_text(markup)
    look(page, "failed-upload")

    def press(locator, key="Enter"):
        expect(locator).to_be_visible()
        assert page.locator("main img").count() == 0
        tab_to(page, locator)
        page.keyboard.press(key)

    press(page.locator("main").get_by_role("link", name="New analysis"))
    press(page.get_by_label("Genes"), "ArrowDown")
    press(page.get_by_role("button", name="Find regions"))
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{markup} against control")
    expect(page.locator(".regions tbody tr").first).to_contain_text("<b>ONE")
    position = page.get_by_label("Position")
    for key in ("+", "ArrowRight", "-"):
        before = position.input_value()
        press(page.locator("canvas"), key)
        expect(position).not_to_have_value(before)
    before = position.input_value()
    press(page.locator(".regions tbody button").nth(1))
    expect(position).not_to_have_value(before)
    press(page.get_by_role("button", name="Delete"))
    look(page, "delete")
    press(page.get_by_role("dialog").get_by_role("button", name="Delete"))
    expect(page.get_by_text("There is no such analysis")).to_be_visible()
    press(page.get_by_role("button", name="Sign out"))
    expect(page.get_by_label("Password")).to_be_visible()


def test_progress_is_live_and_a_job_can_be_cancelled(lab, ada, page):
    ids = [ada.upload(calls(i))["id"] for i in range(2)]
    hold = lab.hold(ada, {"cases": ids[:1], "controls": ids[1:]})
    type_in(page, PASSWORD)
    page.get_by_role("link", name="Analyses").click()
    expect(page.get_by_text("No analyses yet")).to_be_visible()
    ada.call("POST", "/analyses", hold.request)
    expect(page.get_by_role("progressbar", name="starting")).to_be_visible()
    look(page, "running")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled")).to_be_visible()
