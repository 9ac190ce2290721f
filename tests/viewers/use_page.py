"""usage: use_page.py PAGE TOUR...

Uses a report as a person would, and prints what was on show at each step, as JSON.
"""

import json
import sys
from pathlib import Path

from browser import opened

CHART = "#chart canvas"
LEDGER = """() => Object.fromEntries([...document.querySelectorAll("#ledger tr")].map(
    (row) => [row.cells[0].childNodes[1]?.data ?? "capacity", row.cells[1].textContent]))"""
# How far up the chart a stage's colour reaches, in percent of the dashed line's height.
REACH = """(stage) => {
    const canvas = document.querySelector("#chart canvas"), { width, height } = canvas;
    const pixels = canvas.getContext("2d").getImageData(0, 0, width, height).data;
    const colour = getComputedStyle(canvas).getPropertyValue(`--${stage}`);
    const wanted = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
    let at = 0;
    while (at < pixels.length && wanted.some((value, i) => pixels[at + i] !== value)) at += 4;
    const y = Math.floor(at / 4 / width), bottom = height - AXES.bottom;
    return Math.round((100 * (bottom - y)) / (bottom - AXES.top));
}"""
# Where the chart shows the time just before the KV cache took its last size.
REST = """() => {
    const { times, rows } = timeline.card, kv = rows.get("kv_cache"), end = kv.indexOf(kv.at(-1));
    const canvas = document.querySelector("#chart canvas"), box = canvas.getBoundingClientRect();
    const x = frameOf(canvas, timeline.view, false).x(times[end] - 250000);
    return [box.x + x, box.y + box.height / 2];
}"""


def look(page):
    chart = page.locator(CHART)
    ends = [float(chart.get_attribute(f"aria-value{end}")) for end in ("min", "max")]
    return {
        "moment": page.text_content("#ledger caption"),
        "ledger": page.evaluate(LEDGER),
        "span": int(ends[1] - ends[0]),
    }


def at_share(page, share):
    box = page.locator(CHART).bounding_box()
    return box["x"] + box["width"] * share, box["y"] + box["height"] / 2


def pointer(page):
    seen = {"start": look(page), "reach": page.evaluate(REACH, "kv_cache")}
    page.mouse.move(*page.evaluate(REST))
    seen["hover"] = look(page)
    page.mouse.move(0, 0)
    seen["left"] = look(page)
    page.mouse.click(*page.evaluate(REST))
    page.mouse.move(0, 0)
    seen["clicked"] = look(page)
    page.mouse.move(*at_share(page, 0.4))
    page.mouse.down()
    page.mouse.move(*at_share(page, 0.6))
    page.mouse.up()
    seen["dragged"] = look(page)
    for button in ("zoom-all", "zoom-in"):
        page.click(f"#{button}")
        seen[button] = look(page)
    return seen


def keyboard(page):
    page.reload()
    for _ in range(5):  # the theme, three zoom buttons, the chart
        page.keyboard.press("Tab")
    seen = {}
    for key in ("p", "ArrowRight", "+", "Home", "Escape"):
        page.keyboard.press(key)
        seen[key] = look(page)
    page.focus("#flame button[tabindex='0']")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    seen["holder"] = page.text_content("#holder")
    page.keyboard.press("Enter")
    seen["zoomed"] = page.text_content("#flame")
    page.check("#every-frame")
    seen["every_frame"] = page.text_content("#flame")
    return seen


def appearance(page):
    background = "getComputedStyle(document.body).backgroundColor"
    seen = {"light": page.evaluate(background)}
    page.click("#theme")
    seen["switched"] = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    page.reload()
    seen["preferred"] = page.evaluate(background)
    return seen | contents(page)


def ranks(page):
    seen = {"cards": page.locator("#cards button").all_text_contents()}
    page.click("#cards button:last-child")
    return seen | look(page) | {"flame": page.text_content("#flame")}


def contents(page):
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    return {
        "text": page.inner_text("main"),
        "width": page.evaluate("document.documentElement.scrollWidth"),
        "images": page.locator("img").count(),
    }


with opened(Path(sys.argv[1]), viewport={"width": 1200, "height": 900}) as (page, trouble):
    seen = {tour: globals()[tour](page) for tour in sys.argv[2:]}
    print(json.dumps(seen | {"trouble": trouble}))
