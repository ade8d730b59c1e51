// The scan's viewer: its controls, what it says of a voxel, and the links that lead to a place.
import { byId, element, isTyping, oncePerFrame } from "../dom.js";
import { joinCohort } from "./cohort.js";
import { paint } from "./painting.js";
import { Panel } from "./panel.js";
import { LESIONS, middleOf, offsetOf, PARCELS, sizes, STRUCTURES, TISSUES, unpack, volume } from "./volume.js";

const LAYERS = {
  [TISSUES]: { title: "Tissues" },
  [STRUCTURES]: { title: "Structures" },
  [PARCELS]: { title: "Parcels" },
  [LESIONS]: { title: "Lesions", isSparse: true },
  uncertainty: { title: "Uncertainty", isSparse: true, ends: ["sure", "an open choice"] },
  atypical: { title: "Atypical", isSparse: true, ends: ["typical", "fits no class"] },
  none: { title: "None" },
};
const AREAS = { ...volume.areas, [LESIONS]: [[1, "lesion", [255, 40, 60]]] };
const SPARSE_STEP = 331; // a prime, so that the voxels that are tried do not line up
const SHEET_SLICES = 24;
const SHEET_PIXELS = 220;

joinCohort();
const { scans, layers, reasonAt } = await unpack(byId("contrasts").children.length);
const chosen = { layer: TISSUES, contrast: 0, isHidden: false, only: null };
const view = {
  cursor: middleOf(layers[TISSUES], new Set(AREAS[TISSUES].map(([label]) => label)), SPARSE_STEP) ??
    sizes.map((size) => size >> 1),
  moveTo(voxel, inUse) {
    view.cursor = voxel;
    activePanel = inUse ?? activePanel;
    showCursor(inUse);
  },
  zoomBy(steps) {
    byId("zoom").stepUp(steps);
    showCursor();
  },
  get zoom() {
    return 2 ** byId("zoom").valueAsNumber;
  },
};
const panels = Object.keys(volume.planes).map((name) => new Panel(name, view));
const redrawSheet = oncePerFrame(drawSheet);
let activePanel = panels[0];

const nameIn = (key, offset) => AREAS[key]?.find(([label]) => label === layers[key]?.[offset])?.[1];

function showCursor(inUse) {
  for (const panel of panels) panel.follow(panel === inUse);
  const voxel = view.cursor.map((index, axis) => volume.picks[axis][index]);
  const mm = volume.affine.map((row) => row[3] + voxel.reduce((sum, index, axis) => sum + index * row[axis], 0));
  const decimals = Math.min(...volume.spacing) > 0.3 ? 1 : 3;
  byId("where").textContent = `Voxel (${voxel.join(", ")}), or (${voxel.map((index) => index + 1).join(", ")}) in ` +
    `ITK-SNAP; at (${mm.map((value) => value.toFixed(decimals)).join(", ")}) mm`;
  const offset = offsetOf(view.cursor);
  const [label, reason] = [layers[TISSUES][offset], reasonAt(offset)];
  const tissue = nameIn(TISSUES, offset) ?? "background";
  const places = [STRUCTURES, PARCELS, LESIONS].map((key) => nameIn(key, offset));
  byId("what").textContent = [tissue, ...places].filter(Boolean).join(" · ");
  byId("why").textContent = reason.sentence +
    (label === reason.label ? "" : ` It was edited afterwards, to ${tissue}.`);
}

function showLook() {
  const { ends, isSparse } = LAYERS[chosen.layer];
  const areas = AREAS[chosen.layer] ?? [];
  // The structure that a table led to stands out from the others.
  const alphaOf = (label) => chosen.only && !chosen.only.has(label) ? 50 : 255;
  view.look = {
    scan: scans[chosen.contrast],
    gain: 2 ** byId("brightness").valueAsNumber,
    layer: chosen.isHidden ? null : layers[chosen.layer],
    colours: new Map(ends ? volume.ramp.entries() : areas.map(([label, , rgb]) => [label, [...rgb, alphaOf(label)]])),
    opacity: Math.min(byId("opacity").valueAsNumber * (isSparse || chosen.only ? 2 : 1), 1),
    asBorders: byId("borders").checked && !ends,
    brain: byId("edge").checked && layers[TISSUES],
  };
  for (const button of byId("layers").children) button.ariaPressed = button.value === chosen.layer;
  [...byId("contrasts").children].forEach((button, index) => button.ariaPressed = index === chosen.contrast);
  byId("legend").replaceChildren(...legendOf(areas, ends));
  showCursor(activePanel);
  redrawSheet();
}

function legendOf(areas, ends) {
  const painted = (className, background) => element("span", { className, style: `background: ${background}` });
  if (ends) {
    const stops = volume.ramp.map(([red, green, blue, alpha]) => `rgb(${red} ${green} ${blue} / ${alpha / 255})`);
    return [
      element("span", {}, `0, ${ends[0]}`, painted("ramp", `linear-gradient(90deg, ${stops}), #000`), `1, ${ends[1]}`),
    ];
  }
  if ([STRUCTURES, PARCELS].includes(chosen.layer)) {
    return ["Click one for its name. The tables below have the colours."];
  }
  return areas.map(([, name, rgb]) => element("span", {}, painted("swatch", `rgb(${rgb})`), name));
}

/** Evenly spaced slices of the thinnest way through the grid, in which no large fault can hide. */
function drawSheet() {
  const { plane } = panels.reduce((best, panel) => panel.plane.through.mm > 1.5 * best.plane.through.mm ? panel : best);
  const { x, y, through } = plane;
  const count = through.size > 1 ? Math.min(SHEET_SLICES, through.size) : 0;
  const scale = SHEET_PIXELS / Math.max(x.size * x.mm, y.size * y.mm);
  const margin = through.size > 2 * count ? 1.5 : 0; // the outermost slices are empty
  byId("sheet").replaceChildren(...Array.from({ length: count }, (_, place) => {
    const index = through.turned(Math.floor((place + 0.5 + margin) * through.size / (count + 2 * margin)));
    const onclick = () => goTo(view.cursor.with(through.axis, index));
    const canvas = element("canvas", { width: scale * x.size * x.mm, height: scale * y.size * y.mm, onclick });
    const context = canvas.getContext("2d");
    context.scale(scale * x.mm, scale * y.mm);
    paint(context, plane, index, view.look);
    return canvas;
  }));
}

function choose(change) {
  Object.assign(chosen, { isHidden: false }, change);
  showLook();
}

function goTo(voxel) {
  view.moveTo(voxel);
  activePanel.canvas.focus({ preventScroll: true });
  byId("viewer").scrollIntoView();
}

function followLink({ target }) {
  const { layer, voxel, area, contrast = chosen.contrast } = target.closest(".place")?.dataset ?? {};
  if (voxel) {
    choose({ layer, contrast: Number(contrast), only: null });
    goTo(voxel.split(" ").map(Number));
  } else if (area) {
    const [key, ...labels] = area.split(" ");
    const only = new Set(labels.map(Number));
    const middle = middleOf(layers[key], only);
    if (!middle) return Object.assign(target, { textContent: "Not in view", disabled: true });
    choose({ layer: key, only });
    goTo(middle);
  }
}

/** Whether the key was one of the viewer's. */
function onKey(key, panel) {
  const zoomStep = { "+": 1, "=": 1, "-": -1 }[key];
  if (zoomStep) view.zoomBy(zoomStep);
  else if (key === " ") choose({ isHidden: !chosen.isHidden });
  else return panel.onKey(key);
  return true;
}

for (const [layer, { title }] of Object.entries(LAYERS)) {
  const onclick = () => choose({ layer, only: null });
  if (layers[layer] || layer === "none") byId("layers").append(element("button", { value: layer, onclick }, title));
}
[...byId("contrasts").children].forEach((button, contrast) => button.onclick = () => choose({ contrast }));
for (const id of ["borders", "edge", "opacity", "brightness"]) byId(id).addEventListener("input", () => choose({}));
byId("zoom").addEventListener("input", () => showCursor());
for (const panel of panels) {
  panel.canvas.addEventListener("keydown", (event) => {
    if (!isTyping(event) && onKey(event.key, panel)) event.preventDefault();
  });
}
// Inside the cohort's page, that keeps the focus and hands on the keys that it does not use.
addEventListener("message", ({ source, data }) => source === parent && onKey(String(data), activePanel));
document.addEventListener("click", followLink);
byId("panels").append(...panels.map((panel) => panel.figure));
showLook();
