// The review: keys become decisions, one at a time and in order, and the panel says where it stands.

import * as boxes from "./boxes.js";
import { AircraftMap } from "./map.js";
import { download, get, post } from "./server.js";

const NEW_BOX_M = 30;
const STEP_PX = 2; // of the imagery, for each press of an arrow
const PAN_PX = 120;
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, 1], arrowdown: [0, -1] };

const element = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

function say(text) {
  Object.assign(element("message"), { textContent: text ?? "", hidden: !text });
}

// A key pressed while the last is still being saved waits its turn, so it meets the right aircraft.
let turn = Promise.resolve();
let waiting = 0;
function inTurn(action) {
  document.body.ariaBusy = ++waiting > 0;
  turn = turn
    .then(() => say(view.acquisition?.problem))
    .then(action)
    .catch((error) => say(error.message))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

const run = await get("run");
const view = new AircraftMap(run, {
  select: (aircraft) => inTurn(() => select(aircraft)),
  reshape: (corners) => inTurn(() => decide(true, corners)),
  draw: (corners) => inTurn(() => add(corners)),
  fail: (error) => say(error.message),
});
let skipped = 0;
let lastSize = NEW_BOX_M;

function select(aircraft) {
  view.select(aircraft);
  if (!aircraft) {
    element("verdict").textContent = "Nothing selected";
    element("facts").textContent = "Click an aircraft, or press S for the next in the queue.";
    return;
  }
  const { score, review, length_m: length, wingspan_m: span, heading_deg: heading } = aircraft;
  lastSize = boxes.sizeOf(aircraft.corners);
  const standing = review ?? (score >= run.threshold ? "counted" : "not counted");
  element("verdict").textContent = score === null ? `New aircraft, ${standing}` : `Score ${score.toFixed(2)}, ${standing}`;
  element("facts").textContent = [
    length ? `${length} m long, ${span} m span, heading ${Math.round(heading)}°` : `Box of ${Math.round(lastSize)} m`,
    aircraft.truncated && "Cut by the scene's edge",
    aircraft.scene.split("/").at(-1),
  ].filter(Boolean).join("\n");
}

async function open(name) {
  if (view.acquisition?.name === name) return;
  const acquisition = await get("acquisition", { name });
  const list = element("acquisition");
  if (![...list.options].some((option) => option.value === name)) list.add(new Option(acquisition.label, name));
  list.value = name;
  view.show(acquisition);
  say(acquisition.problem);
}

async function goTo(aircraft) {
  if (aircraft) {
    await open(aircraft.acquisition);
    view.centreOn(aircraft);
  }
  select(aircraft);
}

// Refresh the panel's figures, and return the next aircraft in the queue.
async function takeStock() {
  const percent = element("precision");
  const { next, left, tally, unseen } = await get("queue", {
    acquisition: element("only").checked ? view.acquisition.name : null,
    precision: percent.value && percent.checkValidity() ? percent.value / 100 : null,
    skip: skipped,
  });
  const done = Object.entries(tally).map(([verdict, count]) => `${number(count)} ${verdict}`);
  element("progress").textContent = `${left ? number(left) : "None"} left to review. ${done.length ? `Saved: ${done.join(", ")}.` : ""}`;
  element("unseen").textContent = unseen ? advice(unseen) : percent.validationMessage || "Give one to learn which scores need no review.";
  return next;
}

function advice({ from_score: score, accepted, left, decisions }) {
  const basis = `An estimate from the model's calibration${decisions ? ` and ${number(decisions)} of your decisions` : " alone"}.`;
  if (score === null) return `No score is sure enough to accept unseen. ${basis}`;
  const share = Math.round((100 * left) / (accepted + left));
  return `Accept the ${number(accepted)} with scores from ${score} unseen. That leaves ${share}% to review. ${basis}`;
}

async function decide(accept, corners = null) {
  if (!view.selected) return;
  const { id } = view.selected;
  const decided = await post("decide", { id, accept, corners }).catch((error) => {
    select(view.selected); // put a dragged box back
    throw error;
  });
  const next = await takeStock();
  await (corners ? select(decided) : goTo(next));
  await view.refresh();
}

async function add(corners) {
  select(await post("add", { acquisition: view.acquisition.name, corners }));
  await Promise.all([takeStock(), view.refresh()]);
}

async function undo() {
  await goTo((await post("undo")).aircraft);
  await Promise.all([takeStock(), view.refresh()]);
}

async function skip(by) {
  if (view.selected && !view.selected.review) skipped += by;
  await goTo(await takeStock());
}

function nudge([east, north], resizing) {
  if (!view.selected) return view.map.panBy([east * PAN_PX, -north * PAN_PX], { animate: false });
  const metres = [east, north].map((sign) => sign * STEP_PX * view.acquisition.gsd_m);
  return decide(true, (resizing ? boxes.resized : boxes.moved)(view.selected.corners, metres));
}

async function listAcquisitions() {
  const { listed, total } = await get("acquisitions", { containing: element("filter").value });
  const list = element("acquisition");
  list.replaceChildren(...listed.map(({ name, label }) => new Option(label, name)));
  if (total > listed.length) list.add(Object.assign(new Option(`Filter to see ${number(total - listed.length)} more`), { disabled: true }));
  if (listed.length) await browse(listed[0].name);
  return listed.length;
}

async function browse(name) {
  await open(name);
  select(null);
  view.fit();
  skipped = 0;
  await Promise.all([takeStock(), view.refresh()]);
}

const KEYS = {
  a: () => decide(true),
  r: () => decide(false),
  delete: () => decide(false),
  s: () => skip(1),
  b: () => skip(-1),
  u: undo,
  n: () => add(boxes.square(view.spot, lastSize)),
  h: () => element("map").classList.toggle("bare"),
  f: () => view.fit(),
  escape: () => select(null),
  "+": () => view.map.zoomIn(),
  "=": () => view.map.zoomIn(),
  "-": () => view.map.zoomOut(),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("select, input:not([type=checkbox])")) {
    if (key === "escape" || key === "enter") event.target.blur();
    return;
  }
  const command = event.ctrlKey || event.metaKey || event.altKey;
  const action = command ? key === "z" && undo : ARROWS[key] ? () => nudge(ARROWS[key], event.shiftKey) : KEYS[key];
  if (!action) return;
  event.preventDefault();
  // A held key must not decide on aircraft that nobody has seen, nor run on after its release.
  if (!event.repeat || (ARROWS[key] && !waiting)) inTurn(action);
});

for (const button of document.querySelectorAll("button")) {
  const { key, export: name } = button.dataset;
  button.onclick = () => inTurn(key ? KEYS[key] : () => download(name));
}
element("acquisition").onchange = ({ target }) => {
  target.blur();
  inTurn(() => browse(target.value));
};
element("filter").oninput = () => inTurn(listAcquisitions);
for (const id of ["only", "precision"]) {
  element(id).onchange = () => inTurn(async () => ((skipped = 0), goTo(await takeStock())));
}

element("folder").textContent = run.name;
for (const [label, colour, line] of view.legend) {
  const [item, key] = ["li", "i"].map((tag) => document.createElement(tag));
  Object.assign(key.style, { borderColor: colour, borderStyle: line });
  item.append(key, label);
  element("legend").append(item);
}
inTurn(async () => {
  if (await listAcquisitions()) await goTo(await takeStock());
  else say("No scene has been searched here, or none is within the dates and area chosen.");
});
