// The report's data, and what every part of the page uses.
// Text from a trace is a stranger's: it reaches the page only as text nodes, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const report = data.report;
const verdict = report.verdict;
const UNKNOWN = -1;
const MIB = 2 ** 20;
const GIB = 2 ** 30;

const $ = (selector) => document.querySelector(selector);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const colourName = (row) => `--${row.replaceAll(" ", "-")}`;

// element("p.quiet", "text", child); children that are null or false are left out.
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  return fill(made, ...children);
}

function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
  return parent;
}

function swatch(row) {
  const made = element("span.swatch");
  made.style.background = `var(${colourName(row)})`;
  return made;
}

function size(bytes) {
  if (bytes === null || bytes === UNKNOWN) return "unknown";
  if (bytes >= GIB) return `${(bytes / GIB).toFixed(2)} GiB`;
  if (bytes >= MIB) return `${(bytes / MIB).toFixed(0)} MiB`;
  if (bytes >= 1024) return `${(bytes / 1024).toFixed(0)} KiB`;
  return bytes ? plural(bytes, "byte") : "0";
}

// A time since the run began, with enough digits to tell apart times `step` microseconds apart.
function clock(microseconds, step = 10000) {
  const digits = clamp(Math.ceil(6 - Math.log10(step) - 1e-9), 0, 6);
  const [whole, fraction] = (microseconds / 1e6).toFixed(digits).split(".");
  const rest = fraction ? `.${fraction}` : "";
  if (whole < 120) return `${whole}${rest} s`;
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  return `${Math.floor(whole / 3600)}:${two((whole / 60) % 60)}:${two(whole % 60)}${rest}`;
}

function runningTotals(differences) {
  let total = 0;
  return differences.map((difference) => (total += difference));
}

// A point is a card's whole ledger, from its time until the next point's.
function readCard(card, position) {
  const times = runningTotals(card.times);
  const rows = new Map(
    Object.entries(card.rows).map(([row, steps]) => [row, runningTotals(steps)]),
  );
  const stacked = data.timeline.stacking.filter((row) => rows.has(row));
  const used = times.map((_, point) =>
    stacked.reduce((sum, row) => sum + Math.max(rows.get(row)[point], 0), 0),
  );
  const cache = rows.get("allocator cache") ?? [];
  const device = report.devices[position];
  return {
    ...card,
    position,
    device,
    times,
    rows,
    stacked,
    used,
    live: used.map((bytes, point) => bytes - (cache[point] ?? 0)),
    last: times.length - 1,
    ceiling: used.reduce((a, b) => Math.max(a, b), device.total_bytes ?? 1),
  };
}

const cards = data.timeline.cards.map(readCard).filter((card) => card.times.length);

// The point in force at `time`, or -1 before the first.
function pointAt(card, time) {
  let low = 0;
  let high = card.times.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (card.times[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

// The fullest point in force at any time from `from` to `to`, so that no peak falls between pixels.
function fullestPoint(card, from, to) {
  let best = pointAt(card, from);
  for (let point = best + 1; point <= card.last && card.times[point] <= to; point++) {
    const more = card.used[point] - card.used[best] || card.live[point] - card.live[best];
    if (best < 0 || more > 0) best = point;
  }
  return best;
}

const fine = verdict.outcome === "ok" || verdict.outcome === "running";
const momentName =
  { oom: "the failure", refused: "the refusal", ok: "the last allocation" }[verdict.outcome] ??
  "the last record";
