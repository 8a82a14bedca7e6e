// The map: imagery, the searched ground, the aircraft in view, and the selected one's handles.

import * as boxes from "./boxes.js";
import { get, url } from "./server.js";

const REJECTED = "#ff3b30";
const CONFIRMED = "#3ddc5f";
// The map's are the tiles', or adding them would start a zoom that undoes the first fit.
const ZOOMS = { minZoom: 6, maxZoom: 23 };
const SHOWN_PX = 150; // how large the selected aircraft is drawn
const MOST_ENLARGEMENT = 7;
const DISTANT_M_PER_PX = 6; // from here, an aircraft is a speck
const EQUATOR_M_PER_PX = 156543; // at zoom 0

const lonLat = ({ lng, lat }) => [lng, lat];

export class AircraftMap {
  // `on` has the handlers select(aircraft), reshape(corners), draw(corners), move(at) and fail(error).
  constructor(run, on) {
    Object.assign(this, { run, on, acquisition: null, selected: null, pointer: null, asked: 0 });
    const options = { preferCanvas: true, keyboard: false, boxZoom: false, ...ZOOMS, zoomSnap: 0.5, fadeAnimation: false };
    this.map = L.map("map", options).setView([0, 0], ZOOMS.minZoom);
    this.map.attributionControl.setPrefix("Leaflet");
    L.control.scale({ imperial: false }).addTo(this.map);
    [this.ground, this.marks, this.handles] = [0, 1, 2].map(() => L.featureGroup().addTo(this.map));
    this.map.on("moveend", () => this.refresh().catch(on.fail));
    this.map.on("moveend", () => {
      const { lng, lat } = this.map.getCenter();
      if (this.acquisition) on.move([lng.toFixed(6), lat.toFixed(6), this.map.getZoom()].join());
    });
    this.map.on("move", () => this.split(this.share));
    this.map.on("mousemove", (event) => (this.pointer = event.containerPoint));
    this.map.on("mouseout", () => (this.pointer = null));
    this.map.on("mousedown", (event) => event.originalEvent.shiftKey && this.#drawFrom(event.latlng));
  }

  get legend() {
    const scores = this.run.colours.map(([low, colour]) => [low ? `from ${low}` : "lower", colour, "solid"]);
    const uncounted = ["not counted unless accepted", scores.at(-1)[1], "dotted"];
    return [...scores, uncounted, ["confirmed", CONFIRMED, "solid"], ["rejected", REJECTED, "dotted"]];
  }

  // Where a new aircraft goes: under the pointer, or else in the middle.
  get spot() {
    return lonLat(this.pointer ? this.map.containerPointToLatLng(this.pointer) : this.map.getCenter());
  }

  show(acquisition) {
    this.acquisition = acquisition;
    this.ground.clearLayers();
    this.marks.clearLayers();
    this.#tiles(acquisition.name).addTo(this.ground);
    const style = { color: "#4dabf7", weight: 1.5, fill: false };
    this.searched = L.geoJSON(acquisition.searched, { style, interactive: false }).addTo(this.ground);
  }

  #tiles(acquisition, [east, north] = [0, 0]) {
    const query = { acquisition, east, north, results: this.run.results };
    return L.tileLayer(url("tiles/{z}/{x}/{y}", query), ZOOMS);
  }

  // Lay another date over the left of the map, moved so that the ground lines up.
  compare(acquisition, offset) {
    this.other?.remove();
    this.other = acquisition ? this.#tiles(acquisition, offset ?? undefined).setZIndex(2).addTo(this.map) : null;
  }

  split(share) {
    this.share = share;
    const [start, end] = [[0, 0], this.map.getSize()].map((point) => this.map.containerPointToLayerPoint(point));
    const x = start.x + (end.x - start.x) * share;
    const between = (left, right) => `rect(${start.y}px, ${right}px, ${end.y}px, ${left}px)`;
    if (this.other) this.other.getContainer().style.clip = between(start.x, x);
    for (const pane of ["overlayPane", "markerPane"]) this.map.getPane(pane).style.clip = this.other ? between(x, end.x) : "";
  }

  // Go to "longitude,latitude,zoom", or else to where the aircraft stand.
  fit(at) {
    const [lon, lat, zoom] = at?.split(",").map(Number) ?? [];
    const [west, south, east, north] = this.acquisition.bounds ?? [];
    this.map.invalidateSize({ pan: false });
    if (zoom && Number.isFinite(lon + lat)) this.map.setView([lat, lon], zoom, { animate: false });
    else if (this.acquisition.bounds) this.map.fitBounds([[south, west], [north, east]], { animate: false });
  }

  showsGround() {
    const bounds = this.searched.getBounds();
    return bounds.isValid() && bounds.intersects(this.map.getBounds());
  }

  centreOn({ corners }) {
    const middle = boxes.centre(corners);
    const pixel = Math.max(boxes.sizeOf(corners) / SHOWN_PX, this.acquisition.gsd_m / MOST_ENLARGEMENT);
    const zoom = Math.log2((EQUATOR_M_PER_PX * Math.cos((middle[1] * Math.PI) / 180)) / pixel);
    this.map.setView(boxes.latLng(middle), Math.round(zoom), { animate: false });
  }

  select(aircraft) {
    this.selected = aircraft;
    this.handles.clearLayers();
    for (const mark of this.marks.getLayers()) {
      if (mark.aircraft) mark.setStyle({ stroke: mark.aircraft.id !== aircraft?.id });
    }
    if (!aircraft) return;
    const box = aircraft.corners;
    const outline = this.#outline(aircraft).setStyle({ weight: 3 }).addTo(this.handles);
    const icon = L.divIcon({ className: "handle", iconSize: [9, 9] });
    box.forEach((corner, index) => {
      const handle = L.marker(boxes.latLng(corner), { icon, draggable: true, keyboard: false });
      const reshaped = () => boxes.dragged(box, index, lonLat(handle.getLatLng()));
      handle.on("drag", () => outline.setLatLngs(reshaped().map(boxes.latLng)));
      handle.on("dragend", () => this.on.reshape(reshaped()));
      handle.addTo(this.handles);
    });
  }

  async refresh() {
    if (!this.acquisition) return;
    const view = this.map.getBounds().pad(0.15);
    const asked = ++this.asked;
    const { aircraft, crowds } = await get("aircraft", {
      acquisition: this.acquisition.name,
      west: view.getWest(),
      south: view.getSouth(),
      east: view.getEast(),
      north: view.getNorth(),
      distant: EQUATOR_M_PER_PX * Math.cos((view.getCenter().lat * Math.PI) / 180) > DISTANT_M_PER_PX * 2 ** this.map.getZoom(),
    });
    if (asked !== this.asked) return; // the map has moved on
    this.marks.clearLayers();
    for (const each of aircraft) {
      const mark = this.#outline(each).on("click", () => this.on.select(each));
      mark.setStyle({ stroke: each.id !== this.selected?.id }).addTo(this.marks).aircraft = each;
    }
    for (const [lon, lat, count] of crowds) {
      const side = 18 + 6 * Math.log10(count);
      const html = count < 1000 ? `${count}` : `${Math.round(count / 1000)}k`;
      const icon = L.divIcon({ className: "crowd", html, iconSize: [side, side] });
      const closer = () => this.map.setView([lat, lon], this.map.getZoom() + 3);
      L.marker([lat, lon], { icon, keyboard: false }).on("click", closer).addTo(this.marks);
    }
  }

  // The box, with a whisker from the nose.
  #outline({ corners, score, review, heading_deg: heading, length_m: length }) {
    const rings = [corners];
    if (heading !== null && length) {
      const angle = (heading * Math.PI) / 180;
      const ahead = (share) => boxes.shifted(boxes.centre(corners), [Math.sin(angle), Math.cos(angle)].map((part) => part * share * length));
      rings.push([ahead(0.5), ahead(0.75)]);
    }
    const counted = review ? !["rejected", "never an aircraft"].includes(review) : score >= this.run.threshold;
    const color = review ? (counted ? CONFIRMED : REJECTED) : this.run.colours.find(([low]) => score >= low)[1];
    const style = { color, weight: 2, fillOpacity: 0, dashArray: counted ? null : "2 6" };
    return L.polygon(rings.map((ring) => ring.map(boxes.latLng)), style);
  }

  #drawFrom(start) {
    const sketch = L.rectangle([start, start], { color: "#fff", weight: 2, fill: false }).addTo(this.map);
    let end = start;
    const follow = (event) => sketch.setBounds([start, (end = event.latlng)]);
    this.map.on("mousemove", follow);
    const finish = () => {
      this.map.off("mousemove", follow);
      sketch.remove();
      if (!end.equals(start)) this.on.draw(boxes.between(lonLat(start), lonLat(end)));
    };
    document.addEventListener("mouseup", finish, { once: true });
  }
}
