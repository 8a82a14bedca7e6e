// Wire the keys, the controls and the address to the airports, the review and the grid.

import { showAirports } from "./airports.js";
import * as boxes from "./boxes.js";
import * as grid from "./grid.js";
import { address, element, inTurn, isBusy, make, tell, warn } from "./page.js";
import { Review } from "./review.js";
import { download, get } from "./server.js";

const POLL_MS = 2000;
const DOUBLE_CLICK_MS = 400;
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, 1], arrowdown: [0, -1] };

const state = await get("state");
const review = new Review(state);
const { view } = review;

const ANYWHERE = { g: () => review.toggleGrid(), u: () => review.undo(false), y: () => review.undo(true) };
const IN_GRID = { ...ANYWHERE, enter: () => review.acceptGrid(), escape: ANYWHERE.g };
const ON_MAP = {
  ...ANYWHERE,
  ...Object.fromEntries([null, ...state.kinds].map((kind, key) => [key, () => review.decide({ accept: true, kind })])),
  a: () => review.decide({ accept: true }),
  r: () => review.decide({ accept: false }),
  delete: () => review.decide({ accept: false }),
  v: () => review.decide({ accept: false, never: true }),
  s: () => review.skip(1),
  b: () => review.skip(-1),
  n: () => review.add(boxes.square(view.spot, review.lastSize)),
  d: () => review.onward(),
  x: () => review.flip(),
  "[": () => review.step(-1),
  "]": () => review.step(1),
  h: () => element("map").classList.toggle("bare"),
  f: () => view.fit(),
  escape: () => review.select(null),
  "+": () => view.map.zoomIn(),
  "=": () => view.map.zoomIn(),
  "-": () => view.map.zoomOut(),
};

function act(action) {
  inTurn(() => {
    tell(null);
    warn(review.place && view.acquisition?.problem);
    return action();
  });
}
const press = (key) => act(() => (grid.isOpen() ? IN_GRID : ON_MAP)[key]?.());

async function route() {
  review.place = address.get("place");
  [element("home").hidden, element("place").hidden] = [Boolean(review.place), !review.place];
  await (review.place ? review.enter() : showAirports());
}

// Pick up new results and others' decisions.
async function poll() {
  const now = await get("state").catch(() => state);
  const [results, records] = ["results", "records"].map((name) => now[name] !== state[name]);
  if (!isBusy() && (results || records)) {
    Object.assign(state, now);
    inTurn(async () => {
      if (!review.place) return showAirports();
      if (results) await review.listDates().then(() => review.open(address.get("date")));
      await review.update();
    });
  }
  setTimeout(poll, POLL_MS);
}

document.addEventListener("keydown", (event) => {
  let key = event.key.toLowerCase();
  if (event.target.matches("select, input:not([type=checkbox], [type=range])")) {
    if (key === "escape" || key === "enter") event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey) key = { z: event.shiftKey ? "y" : "u", y: "y" }[key];
  const arrow = !grid.isOpen() && !event.target.matches("[type=range]") && ARROWS[key];
  if (!review.place || event.altKey || !(arrow || key in ON_MAP || (key === "enter" && grid.isOpen()))) return;
  event.preventDefault();
  // A held key must not decide on aircraft that nobody has seen, nor run on after its release.
  if (arrow && !(event.repeat && isBusy())) act(() => review.nudge(arrow, event.shiftKey));
  else if (!arrow && !event.repeat && !(key === "enter" && isBusy())) press(key);
});

let clicked = -Infinity;
for (const button of document.querySelectorAll("button[data-key]")) {
  button.onclick = ({ detail, timeStamp }) => {
    // The second half of a double click would decide the next aircraft unseen.
    if (detail < 2 || timeStamp - clicked > DOUBLE_CLICK_MS) press(button.dataset.key);
    clicked = timeStamp;
  };
}
for (const button of document.querySelectorAll("button[data-export]")) {
  button.onclick = () => act(async () => warn(await download(button.dataset.export)));
}
element("date").onchange = ({ target }) => (target.blur(), act(() => review.browse(target.value)));
element("other").onchange = ({ target }) => (target.blur(), act(() => review.compare(target.value)));
element("swipe").oninput = ({ target }) => review.swipe(target.value);
for (const id of ["everything", "precision"]) {
  element(id).onchange = () => {
    address.set({ everything: element("everything").checked && "1", precision: element("precision").value });
    review.skipped = 0;
    act(async () => (await review.takeStock(), grid.isOpen() && review.fillGrid()));
  };
}

element("folder").textContent = state.name;
for (const [label, borderColor, borderStyle] of view.legend) {
  const key = make("i");
  Object.assign(key.style, { borderColor, borderStyle });
  element("legend").append(make("li", {}, key, label));
}
window.addEventListener("hashchange", () => act(route));
act(route);
setTimeout(poll, POLL_MS);
