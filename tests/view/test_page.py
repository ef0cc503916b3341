"""The page in a real browser."""

import dataclasses
import io
import os
import shutil
import time

import numpy as np
import pytest
import torch
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

import pgdet
from pgdet.boxes import Found
from pgdet.io.palette import class_color
from pgdet.view import CastRays, Picture, Spots, TrueBoxes
from pgdet.view.wires import MISSED

MARKUP = '</script><img src=x onerror="document.title=1"><!-- {data} &amp; $x^$'
BOXES = torch.tensor([[1.0, 1, 0.5, 1, 1, 1, 0], [3, 3, 0.5, 1, 1, 1, 0.5]])
BLUE, ANCHOR = (0, 0, 255), (238, 0, 255)


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    quiet = "disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run"
    for flag in (
        "headless",
        "window-size=900,700",
        "enable-unsafe-swiftshader",
        "host-resolver-rules=MAP * ~NOTFOUND",
        *quiet,
    ):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.set_network_conditions(offline=True, latency=0, throughput=0)
        yield browser


@pytest.fixture
def picture():
    floor = torch.rand(20000, 3) * torch.tensor([4, 4, 0])
    return Picture(
        MARKUP,
        torch.cat([floor, floor + torch.tensor([0, 0, 2.6])]),
        torch.tensor([[0.0, 1, 0], [1, 1, 0]]).repeat_interleave(20000, dim=0),
        ("unused", "chair", MARKUP),
        found=Found(BOXES, torch.tensor([0.9, 0.4]), torch.tensor([1, 2])),
        min_score=0.3,
    )


def show(browser, picture, tmp_path):
    picture.save(tmp_path / "page.html")
    browser.get((tmp_path / "page.html").as_uri())
    assert not browser.get_log("browser")


def screen(browser):
    time.sleep(0.1)
    return np.array(Image.open(io.BytesIO(browser.find_element("tag name", "main").screenshot_as_png)))[..., :3].astype(
        int
    )


def count(browser, color, tolerance=12):
    return (np.abs(screen(browser) - color).max(2) <= tolerance).sum()


def toggle(browser, text):
    next(label for label in browser.find_elements("tag name", "label") if label.text.strip() == text).click()


def test_it_draws_and_its_controls_work(browser, picture, tmp_path):
    show(browser, picture, tmp_path)
    floor, ceiling = (0, 242, 0), (242, 242, 0)
    assert count(browser, floor) > 20000 and count(browser, ceiling) == 0
    assert count(browser, class_color(1)) > 200 < count(browser, class_color(2))
    browser.find_element("id", "score").send_keys(Keys.RIGHT * 20)
    assert count(browser, class_color(1)) > 200 and count(browser, class_color(2)) == 0
    toggle(browser, "chair")
    assert count(browser, class_color(1)) == 0
    browser.find_element("id", "cut").send_keys(Keys.END)
    assert count(browser, ceiling) > 20000

    before, canvas = screen(browser), browser.find_element("id", "wires")
    ActionChains(browser).drag_and_drop_by_offset(canvas, 90, 0).perform()
    assert (screen(browser) != before).mean() > 0.02
    covered = count(browser, ceiling)
    ActionChains(browser).move_to_element(canvas).scroll_by_amount(0, 0).perform()
    browser.execute_script(
        "for (let i = 0; i < 4; i++) arguments[0].dispatchEvent(new WheelEvent('wheel', {deltaY: 120}))", canvas
    )
    assert count(browser, ceiling) < covered / 2


def test_markup_stays_text(browser, picture, tmp_path):
    show(browser, picture, tmp_path)
    assert browser.title == browser.find_element("id", "title").text == MARKUP
    assert MARKUP in browser.find_element("id", "classes").text and not browser.find_elements("tag name", "img")


def test_misses_follow_the_slider(browser, picture, tmp_path):
    show(browser, dataclasses.replace(picture, truth=TrueBoxes(BOXES, torch.tensor([1, 2]))), tmp_path)
    assert count(browser, MISSED) == 0
    browser.find_element("id", "score").send_keys(Keys.RIGHT * 20)
    _, columns = np.nonzero(np.abs(screen(browser) - MISSED).max(2) < 12)
    assert len(columns) > 30 and columns.max() < screen(browser).shape[1] / 2


def test_layers_and_rays_come_and_go(browser, picture, tmp_path):
    spots = Spots("Seeds", np.random.default_rng(0).uniform(0, 2, (50, 3)), np.tile(np.uint8(BLUE), (50, 1)))
    rays = [
        CastRays(box[:3].numpy(), box[:3].numpy() + np.eye(3), box[:3].numpy() + np.eye(3)[:n])
        for n, box in zip((1, 3), BOXES, strict=True)
    ]
    show(browser, dataclasses.replace(picture, layers=[spots], rays=rays), tmp_path)
    one_anchor = count(browser, ANCHOR)
    assert count(browser, BLUE) > 500 and one_anchor > 20
    toggle(browser, "Names")
    toggle(browser, "Seeds")
    Select(browser.find_element("id", "rays")).select_by_index(2)
    assert count(browser, BLUE) == 0 and count(browser, ANCHOR) > 2 * one_anchor


def test_point_labels_have_toggles(browser, picture, tmp_path):
    labels = 1 + (picture.pos[:, 0] > 2).long()
    show(browser, dataclasses.replace(picture, found=None, point_labels=labels), tmp_path)
    lit = [0.95 * np.array(class_color(label)) for label in (1, 2)]
    assert min(count(browser, color) for color in lit) > 5000
    toggle(browser, "chair")
    assert count(browser, lit[0]) == 0 < count(browser, lit[1])


def test_a_result_shows_itself_in_a_notebook(browser, tmp_path):
    found = pgdet.load()(pgdet.datasets.SimulatedScans("val")[0].pos)
    (tmp_path / "notebook.html").write_text(found._repr_html_(), "utf-8")
    browser.get((tmp_path / "notebook.html").as_uri())
    browser.switch_to.frame(0)
    assert found.class_names[found.labels[0]] in browser.find_element("id", "classes").text
    browser.switch_to.default_content()
