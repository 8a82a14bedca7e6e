// What every part of the page shares: elements, messages, the address, and taking turns.

export const element = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en");

export function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const show = (id) => (text) => Object.assign(element(id), { textContent: text ?? "", hidden: !text });
export const warn = show("message");
export const tell = show("notice");

// The place, the date and the settings live in the address, so a reload or a link keeps them.
export const address = {
  get: (name) => new URLSearchParams(location.hash.slice(1)).get(name),
  set(changes) {
    const values = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(changes)) value ? values.set(name, value) : values.delete(name);
    history.replaceState(null, "", `#${values}`);
  },
};

// A key pressed while the last is still being saved waits its turn, so it meets the right aircraft.
let turn = Promise.resolve();
let waiting = 0;
export const isBusy = () => waiting > 0;
export function inTurn(action) {
  document.body.ariaBusy = ++waiting > 0;
  turn = turn
    .then(action)
    .catch((error) => warn(error.message))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}
