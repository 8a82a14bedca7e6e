// The first screen: each airport's latest count, its alerts, and what is left to review.

import { address, element, make, number } from "./page.js";
import { get } from "./server.js";

const MOST_ROWS = 500;
let places = [];

export async function showAirports() {
  const answer = await get("places");
  places = answer.places;
  element("summary").textContent = answer.scenes
    ? `${number(answer.scenes)} scenes searched. ${answer.left ? number(answer.left) : "No"} doubtful detections to review.`
    : "No scene has been searched here, or none is within the dates and area chosen.";
  element("filter").value = address.get("filter") ?? "";
  list();
}

function list() {
  const text = element("filter").value.trim().toLowerCase();
  const chosen = places.filter((place) => place.words.toLowerCase().includes(text));
  element("places").replaceChildren(...chosen.slice(0, MOST_ROWS).map(row));
  const more = chosen.length - MOST_ROWS;
  const note = more > 0 ? `Filter to see ${number(more)} more.` : !chosen.length && "No airport matches.";
  if (note) element("places").append(make("tr", {}, make("td", { colSpan: 6 }, note)));
}

function row({ label, name, total, when, dates, alerts, left }) {
  const cell = (className, ...content) => make("td", { className }, ...content);
  const link = dates ? make("a", { href: `#${new URLSearchParams({ place: label })}` }, label) : label;
  return make("tr", {},
    cell("", make("b", {}, link), make("small", {}, name)),
    cell("n", total ?? "–"),
    cell("", when ?? "No imagery"),
    cell("alert", alerts.join("\n")),
    cell("n", number(dates)),
    cell("n", left ? number(left) : "–"),
  );
}

element("filter").oninput = ({ target }) => {
  address.set({ filter: target.value });
  list();
};
