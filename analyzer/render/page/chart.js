// Draws one card's stacked timeline on a canvas. A small one has no axes and no labels.

const AXES = { left: 56, right: 18, top: 52, bottom: 22 };
const NO_AXES = { left: 0, right: 4, top: 6, bottom: 0 };
const BAND_HEIGHT = 20;
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];

function frameOf(canvas, view, small) {
  const margin = small ? NO_AXES : AXES;
  const left = margin.left;
  const width = Math.max(canvas.clientWidth - left - margin.right, 1);
  const perPixel = (view.to - view.from) / width;
  return {
    left,
    width,
    perPixel,
    right: left + width,
    top: margin.top,
    bottom: canvas.clientHeight - margin.bottom,
    x: (time) => left + (time - view.from) / perPixel,
    time: (x) => view.from + (x - left) * perPixel,
  };
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= least);
}

class Chart {
  constructor(canvas, card, view, small) {
    const ratio = window.devicePixelRatio;
    const style = getComputedStyle(canvas);
    canvas.width = canvas.clientWidth * ratio;
    canvas.height = canvas.clientHeight * ratio;
    Object.assign(this, frameOf(canvas, view, small), { card, view, ratio });
    this.colour = (name) => style.getPropertyValue(colourName(name));
    this.ceiling = small ? Math.max(...cards.map((each) => each.ceiling)) : card.ceiling;
    this.pen = canvas.getContext("2d");
    this.pen.scale(ratio, ratio);
    this.pen.font = `12px ${style.fontFamily}`;
    this.pen.textBaseline = "middle";
  }

  y(bytes) {
    return this.bottom - (bytes / this.ceiling) * (this.bottom - this.top);
  }

  box(colour, x, y, width, height) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, width, height);
  }

  label(text, colour, x, y, align) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }

  shows(time) {
    return time >= this.view.from && time <= this.view.to;
  }

  axes() {
    const unit = this.ceiling >= 2 * GIB ? GIB : MIB;
    const step = unit * 2 ** Math.ceil(Math.log2(this.ceiling / unit / 6.5));
    for (let bytes = 0; bytes <= this.ceiling; bytes += step) {
      const y = Math.round(this.y(bytes));
      const text = bytes ? `${bytes / unit} ${unit === GIB ? "GiB" : "MiB"}` : "0";
      this.box("line", this.left, y, this.width, 1);
      this.label(text, "quiet", this.left - 5, y, "right");
    }
    const least = this.perPixel * 95;
    const seconds = least > 1e6 && TIME_STEPS.find((each) => each * 1e6 >= least);
    const tick = seconds ? seconds * 1e6 : roundStep(least);
    for (let time = Math.ceil(this.view.from / tick) * tick; time <= this.view.to; time += tick) {
      const x = Math.round(this.x(time));
      const text = clock(time, tick);
      const half = this.pen.measureText(text).width / 2;
      this.box("quiet", x, this.bottom, 1, 4);
      this.label(
        text,
        "quiet",
        Math.min(x, this.right + AXES.right - half),
        this.bottom + 14,
        "center",
      );
    }
  }

  // The part of a span that is in view, as [x, width].
  extent(from, to) {
    const x = Math.max(this.x(from), this.left);
    return [x, Math.min(this.x(to), this.right) - x];
  }

  phases() {
    this.box("shade", this.left, 0, this.width, BAND_HEIGHT);
    for (const [from, to, name] of this.card.phases) {
      const [x, width] = this.extent(from, to);
      if (width < 3) continue;
      this.box("line", x + 1, 0, width - 1, BAND_HEIGHT);
      if (width > 12) this.box("line", Math.round(x), BAND_HEIGHT, 1, this.bottom - BAND_HEIGHT);
      if (this.pen.measureText(name).width + 6 < width)
        this.label(name, "ink", x + width / 2, BAND_HEIGHT / 2 + 1, "center");
    }
  }

  stages(small) {
    const columns = [];
    for (let x = this.left; x < this.right; x++) {
      const point = fullestPoint(this.card, this.time(x), this.time(x + 1));
      if (columns.at(-1)?.point === point) columns.at(-1).width++;
      else columns.push({ point, x, width: 1, bytes: 0 });
    }
    // What ran out of memory often rose within the last pixel, so the last ledger gets a bar too.
    if (!small && this.shows(this.card.times[this.card.last]))
      columns.push({ point: this.card.last, x: this.right + 6, width: AXES.right - 6, bytes: 0 });
    const snap = (pixels) => Math.round(pixels * this.ratio) / this.ratio;
    for (const row of this.card.stacked) {
      this.pen.fillStyle = this.colour(row);
      for (const column of columns.filter(({ point }) => point >= 0)) {
        const base = snap(this.y(column.bytes));
        column.bytes += Math.max(this.card.rows.get(row)[column.point], 0);
        const [x, y] = [snap(column.x), snap(this.y(column.bytes))];
        this.pen.fillRect(x, y, snap(column.x + column.width) - x, base - y);
      }
    }
  }

  gaps() {
    for (const [from, to] of data.timeline.gaps) {
      const [x, width] = this.extent(from, to);
      if (width <= 0) continue;
      this.pen.globalAlpha = 0.85;
      this.box("shade", x, this.top, width, this.bottom - this.top);
      this.pen.globalAlpha = 1;
      if (width > 80)
        this.label("not recorded", "ink", x + width / 2, (this.top + this.bottom) / 2, "center");
    }
  }

  capacity(small) {
    const total = this.card.device.total_bytes;
    if (total === null) return;
    const y = Math.round(this.y(total)) - 1;
    for (let x = this.left; x < this.right; x += 8)
      this.box("ink", x, y, Math.min(5, this.right - x), 1);
    if (!small) this.label(`capacity ${size(total)}`, "ink", this.left + 5, y - 9, "left");
  }

  failures(small) {
    this.pen.fillStyle = this.colour("bad");
    for (const [point] of this.card.failures) {
      if (!this.shows(this.card.times[point])) continue;
      const x = this.x(this.card.times[point]);
      this.pen.fill(new Path2D(`M${x} ${this.top} l-4 -6 h8 z`));
    }
    const time = this.card.times[this.card.last];
    if (!this.card.at_fault || !verdict.failed_stage || !this.shows(time)) return;
    const x = Math.round(this.x(time));
    const top = small ? 0 : BAND_HEIGHT + 4;
    this.box("bad", x, top, 2, this.bottom - top);
    if (small) return;
    const what = verdict.outcome === "refused" ? "refused" : "out of memory";
    const where = this.width > 420 ? ` in ${verdict.failed_stage}` : "";
    this.pen.font = `bold ${this.pen.font}`;
    this.label(what + where, "bad", x - 7, top + 8, "right");
  }

  cursor(time) {
    if (time === null || !this.shows(time)) return;
    const x = Math.round(this.x(time));
    this.box("panel", x - 1, this.top, 3, this.bottom - this.top);
    this.box("ink", x, this.top, 1, this.bottom - this.top);
  }

  selection([from, to]) {
    const [x, width] = this.extent(from, to);
    this.pen.globalAlpha = 0.25;
    this.box("ink", x, this.top, width, this.bottom - this.top);
    this.pen.globalAlpha = 1;
  }
}

function drawChart(canvas, card, { view, time, selection }, small) {
  const chart = new Chart(canvas, card, view, small);
  if (!small) {
    chart.phases();
    chart.axes();
  }
  chart.stages(small);
  chart.gaps();
  chart.capacity(small);
  chart.failures(small);
  chart.cursor(time);
  if (selection) chart.selection(selection);
}
