// A box is four corners in order, each [longitude, latitude]. It is edited in metres.

const METRES_PER_DEGREE = 111200;
const SMALLEST_M = 2;

const plus = (a, b, times = 1) => [a[0] + b[0] * times, a[1] + b[1] * times];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
const length = (a) => Math.hypot(...a);

export const latLng = ([lon, lat]) => [lat, lon];
export const centre = (box) => box.reduce((sum, corner) => plus(sum, corner, 1 / 4), [0, 0]);

const scale = ([, lat]) => [METRES_PER_DEGREE * Math.cos((lat * Math.PI) / 180), METRES_PER_DEGREE];
const metresFrom = (origin, point) => scale(origin).map((by, axis) => (point[axis] - origin[axis]) * by);
export const shifted = (origin, metres) => scale(origin).map((by, axis) => origin[axis] + metres[axis] / by);

// The two sides from the first corner, in metres.
const sides = (box) => [metresFrom(box[0], box[1]), metresFrom(box[0], box[3])];
export const sizeOf = (box) => Math.max(...sides(box).map(length));

function around(middle, [one, other]) {
  const signs = [[-1, -1], [1, -1], [1, 1], [-1, 1]];
  return signs.map(([a, b]) => shifted(middle, plus(plus([0, 0], one, a / 2), other, b / 2)));
}

const stretched = (side, metres) => plus([0, 0], side, Math.max(metres, SMALLEST_M) / length(side));

export const square = (middle, metres) => around(middle, [[metres, 0], [0, metres]]);
export const moved = (box, metres) => box.map((corner) => shifted(corner, metres));
export const between = (a, b) => [a, [b[0], a[1]], b, [a[0], b[1]]];

// Grow the side that runs most nearly east by `east`, and the other by `north`.
export function resized(box, [east, north]) {
  const both = sides(box);
  const first = Math.abs(both[0][0]) / length(both[0]) > Math.abs(both[1][0]) / length(both[1]);
  const growth = first ? [east, north] : [north, east];
  return around(centre(box), both.map((side, index) => stretched(side, length(side) + growth[index])));
}

// Take one corner to a point, and keep the opposite corner and the box's axes.
export function dragged(box, corner, point) {
  const fixed = box[(corner + 2) % 4];
  const diagonal = metresFrom(fixed, point);
  const both = sides(box).map((side) => stretched(side, Math.abs(dot(diagonal, side)) / length(side)));
  return around(shifted(fixed, plus([0, 0], diagonal, 1 / 2)), both);
}
