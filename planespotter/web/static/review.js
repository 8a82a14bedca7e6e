// One place on one date: the queue, the selected aircraft, and the decisions made about it.

import * as boxes from "./boxes.js";
import * as grid from "./grid.js";
import { AircraftMap } from "./map.js";
import { address, element, inTurn, make, number, tell, warn } from "./page.js";
import { get, post } from "./server.js";

const NEW_BOX_M = 30;
const STEP_PX = 2; // of the imagery, for each press of an arrow
const PAN_PX = 120;
const kindName = (kind) => kind?.replace("_body", "-body").replace("_", " ") ?? "kind unknown";

export class Review {
  constructor(state) {
    Object.assign(this, { state, place: null, dates: [], skipped: 0, lastSize: NEW_BOX_M });
    this.view = new AircraftMap(state, {
      select: (aircraft) => inTurn(() => this.select(aircraft)),
      reshape: (corners) => inTurn(() => this.decide({ accept: true, corners })),
      draw: (corners) => inTurn(() => this.add(corners)),
      move: (at) => this.place && address.set({ at }),
      fail: (error) => warn(error.message),
    });
    state.kinds.forEach((kind, index) => {
      const button = make("button", { value: kind }, `${kindName(kind)} `, make("kbd", {}, index + 1));
      element("kinds").append(Object.assign(button, { ariaPressed: false }));
      button.dataset.key = index + 1;
    });
  }

  // Show what the address names.
  async enter() {
    const at = address.get("at");
    this.place = address.get("place");
    element("title").textContent = this.place === "*" ? "All imagery" : this.place;
    element("everything").checked = Boolean(address.get("everything"));
    element("precision").value = address.get("precision") ?? "";
    grid.close();
    await this.listDates();
    await this.open(address.get("date") ?? this.dates[0]?.name);
    this.view.fit(at);
    this.select(null);
    await this.update();
    if (address.get("grid")) await this.fillGrid();
  }

  async listDates() {
    this.dates = await get("dates", { place: this.place });
    const options = () => this.dates.map(({ name, label, left }) => new Option(left ? `${label} · ${left} to review` : label, name));
    element("date").replaceChildren(...options());
    element("other").replaceChildren(new Option("no other date", ""), ...options());
    element("date").value = address.get("date");
    element("other").value = address.get("other") ?? "";
  }

  async open(date) {
    this.skipped = 0;
    this.view.show(await get("view", { place: this.place, acquisition: date }));
    address.set({ date: (element("date").value = date) });
    warn(this.view.acquisition.problem);
    await this.compare(address.get("other"));
  }

  // The map stays where it is, so that stepping through dates shows one stand.
  async browse(date) {
    if (!date) return;
    await this.listDates();
    await this.open(date);
    if (!this.view.showsGround()) this.view.fit();
    this.select(null);
    await this.update();
  }

  step(by) {
    return this.browse(this.dates[this.dates.findIndex(({ name }) => name === address.get("date")) - by]?.name);
  }

  async onward() {
    await this.listDates();
    await this.browse(this.dates.find(({ name, left }) => left && name !== address.get("date"))?.name);
    await this.goTo(await this.takeStock());
  }

  async compare(other) {
    address.set({ other });
    const date = address.get("date");
    const offset = other && (await get("offset", { place: this.place, acquisition: date, other }));
    this.view.compare(other, offset);
    element("comparing").hidden = element("sides").hidden = !other;
    element("aligned").textContent = offset ? `Aligned by ${Math.hypot(...offset).toFixed(1)} m.` : "They could not be aligned.";
    const labels = [other, date].map((name) => this.dates.find((each) => each.name === name)?.label.split(" · ")[0]);
    element("sides").querySelectorAll("b").forEach((side, index) => (side.textContent = labels[index]));
    this.swipe(element("swipe").value);
  }

  swipe(percent) {
    element("sides").style.setProperty("--split", `${(element("swipe").value = percent)}%`);
    this.view.split(percent / 100);
  }

  async flip() {
    const index = this.dates.findIndex(({ name }) => name === address.get("date"));
    if (!address.get("other")) await this.compare((element("other").value = (this.dates[index + 1] ?? this.dates[index - 1])?.name ?? ""));
    this.swipe(element("swipe").value < 100 ? 100 : 0);
  }

  select(aircraft) {
    this.view.select(aircraft);
    for (const button of element("kinds").children) button.ariaPressed = button.value === aircraft?.kind;
    if (!aircraft) {
      element("verdict").textContent = "Nothing selected";
      element("facts").textContent = "Click an aircraft, or press S for the next in the queue.";
      return;
    }
    const { score, review, kind, length_m: length, wingspan_m: span, heading_deg: heading } = aircraft;
    this.lastSize = boxes.sizeOf(aircraft.corners);
    const standing = review ?? (score >= this.state.threshold ? "counted" : "not counted");
    const size = length ? `${length} m long, ${span} m span, heading ${Math.round(heading)}°` : `Box of ${Math.round(this.lastSize)} m`;
    element("verdict").textContent = score === null ? `New aircraft, ${standing}` : `Score ${score.toFixed(2)}, ${standing}`;
    element("facts").textContent = `${size}${aircraft.truncated ? ", cut by the edge" : ""}\n${aircraft.scene.split("/").at(-1)}`;
    element("facts").title = kindName(kind);
  }

  async goTo(aircraft) {
    if (aircraft) this.view.centreOn(aircraft);
    this.select(aircraft ?? null);
  }

  #queue(more) {
    const percent = element("precision");
    const precision = percent.value && percent.checkValidity() ? percent.value / 100 : null;
    return get("queue", { place: this.place, everything: element("everything").checked, precision, ...more });
  }

  // Refresh the panel's figures, and return the next aircraft in the queue.
  async takeStock() {
    const stock = await this.#queue({ acquisition: address.get("date"), skip: this.skipped });
    const { limits } = this.view.acquisition;
    const done = Object.entries(stock.tally).map(([verdict, count]) => `${number(count)} ${verdict}`);
    const others = this.dates.some(({ name, left }) => left && name !== address.get("date"));
    this.state.records = stock.records;
    element("counted").textContent = limits.length
      ? `At least ${number(stock.counted)} aircraft. Partial view: ${limits.join(", ")}.`
      : `${number(stock.counted)} aircraft counted.`;
    element("progress").textContent = `${stock.left ? number(stock.left) : "None"} left to review on this date.${done.length ? ` Saved: ${done.join(", ")}.` : ""}`;
    element("unseen").textContent = element("precision").validationMessage || advice(stock);
    element("onward").hidden = stock.left > 0 || !others;
    return stock.next[0];
  }

  update() {
    return Promise.all([this.takeStock(), this.view.refresh()]);
  }

  async decide(choice) {
    const { selected } = this.view;
    if (!selected) return;
    const decided = await post("decide", [{ id: selected.id, seen: selected.decision, ...choice }]).catch(async (error) => {
      this.select("aircraft" in error ? error.aircraft : selected); // or put a dragged box back
      if ("aircraft" in error) await this.update();
      throw error;
    });
    const next = await this.takeStock();
    await (choice.corners ? this.select(decided) : this.goTo(next));
    await this.view.refresh();
  }

  async add(corners) {
    this.select(await post("add", { acquisition: address.get("date"), corners }));
    await this.update();
  }

  async undo(again) {
    const was = await post("undo", {}, { again });
    tell(`${again ? "Redid" : "Undid"}: ${was.count > 1 ? `${was.count} decisions from the grid` : `this aircraft, ${was.verdict}`}.`);
    if (grid.isOpen()) return Promise.all([this.fillGrid(), this.update()]);
    if (was.acquisition !== address.get("date")) await this.open(was.acquisition);
    this.view.centreOn(was);
    this.select(was.aircraft);
    await this.update();
  }

  async skip(by) {
    if (this.view.selected && !this.view.selected.review) this.skipped += by;
    await this.goTo(await this.takeStock());
  }

  nudge([east, north], resizing) {
    const { selected, map, acquisition } = this.view;
    if (!selected) return map.panBy([east * PAN_PX, -north * PAN_PX], { animate: false });
    const metres = [east, north].map((sign) => sign * STEP_PX * acquisition.gsd_m);
    return this.decide({ accept: true, corners: (resizing ? boxes.resized : boxes.moved)(selected.corners, metres) });
  }

  async toggleGrid() {
    address.set({ grid: !grid.isOpen() && "1" });
    this.select(null);
    await (grid.isOpen() ? grid.close() : this.fillGrid());
  }

  async fillGrid() {
    const { next, left } = await this.#queue({ count: grid.capacity() });
    await grid.show(next, left);
  }

  async acceptGrid() {
    const choices = grid.choices();
    try {
      if (choices.length) await post("decide", choices);
    } finally {
      await this.listDates();
      await Promise.all([this.fillGrid(), this.update()]);
    }
  }
}

function advice({ unreviewed, from_score: score, estimate, left }) {
  if (score === null) return estimate ? "No score is sure enough to accept unseen." : "";
  const plain = `${number(unreviewed)} with scores from ${score} are counted without review.`;
  if (!estimate) return plain;
  const basis = estimate.decisions ? ` and ${number(estimate.decisions)} of your decisions` : " alone";
  return `${plain} That leaves ${Math.round((100 * left) / (unreviewed + left))}% to review, by the model's calibration${basis}.`;
}
