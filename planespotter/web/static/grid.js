// Many crops at once: the reviewer marks the wrong ones, and the rest are accepted.

import * as boxes from "./boxes.js";
import { element, make, number } from "./page.js";
import { url } from "./server.js";

const CELL_PX = 144;
const CONTEXT = 1.6;
const MOST = 100;
let cells = [];

export const isOpen = () => !element("grid").hidden;
export const close = () => (element("grid").hidden = true);

// Only as many as fit on the screen, so that none is accepted unseen.
export function capacity() {
  element("grid").hidden = false;
  element("crops").replaceChildren();
  const { clientWidth: width, clientHeight: height } = element("crops");
  return Math.min(MOST, Math.max(1, Math.floor(width / CELL_PX) * Math.floor(height / CELL_PX)));
}

export async function show(aircraft, left) {
  cells = aircraft.toSorted((one, other) => other.score - one.score).map(cell);
  element("crops").replaceChildren(...cells.map(({ button }) => button));
  element("grid-title").textContent = left
    ? `Click those that are not aircraft. These are ${cells.length} of the ${number(left)} left at this place, on all dates.`
    : "None left to review at this place.";
  await Promise.allSettled(cells.map(({ image }) => image.decode()));
}

export function choices() {
  return cells
    .filter(({ image }) => image.naturalWidth)
    .map(({ aircraft, button }) => ({ id: aircraft.id, seen: aircraft.decision, accept: button.ariaPressed !== "true" }));
}

function cell(aircraft) {
  const [lon, lat] = boxes.centre(aircraft.corners);
  const src = url("crop", { acquisition: aircraft.acquisition, lon, lat, side_m: CONTEXT * boxes.sizeOf(aircraft.corners) });
  const image = make("img", { src, alt: "Its scene cannot be read, so it is left undecided." });
  const button = make("button", { ariaPressed: "false", title: aircraft.scene }, image, make("span", {}, aircraft.score.toFixed(2)));
  button.onclick = () => (button.ariaPressed = button.ariaPressed !== "true");
  return { aircraft, button, image };
}
