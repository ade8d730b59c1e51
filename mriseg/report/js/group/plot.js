// One measure against a column of the study. Each point leads to its scan.
import { byId, element } from "../dom.js";
import { verdictOf } from "./ratings.js";
import { cellText, columnsOf, inOrder, scans } from "./study.js";

const MOST_CATEGORIES = 12;
const COLOURS = ["#3d8fc4", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#b5a800", "#8a8f98"];
const GOLDEN_RATIO = 0.618034; // its multiples spread any number of points evenly across a category

const categoriesOf = (column) => [...new Set(column.values)].filter((value) => value !== null).sort(inOrder);
const hasFew = (column, most) => categoriesOf(column).length <= most;
const describing = columnsOf("study", "kind").filter((column) => !hasFew(column, 1));
const plotted = columnsOf("measure", "further");
const CHOICES = {
  up: plotted,
  across: [...describing.filter((column) => column.numeric || hasFew(column, MOST_CATEGORIES)), ...plotted],
  colour: [...describing.filter((column) => hasFew(column, COLOURS.length)), { heading: "QC" }],
};

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Where each scan lies along an axis, from 0 to 1, and the axis's ticks. */
function scaleOf(column) {
  if (!column.numeric) {
    const names = categoriesOf(column);
    const at = (name, offset) => (names.indexOf(name) + offset) / names.length;
    return {
      of: (scan) => at(column.values[scan.index], 0.25 + (scan.index * GOLDEN_RATIO) % 1 / 2),
      ticks: names.map((name) => [at(name, 0.5), name]),
    };
  }
  const known = column.values.filter((value) => value !== null).sort((a, b) => a - b);
  const margin = 0.05 * (known.at(-1) - known[0] || Math.abs(known[0]) || 1);
  const [low, span] = [known[0] - margin, known.at(-1) - known[0] + 2 * margin];
  const decade = 10 ** Math.floor(Math.log10(span / 6));
  const step = decade * [1, 2, 5, 10].find((factor) => span <= 6 * decade * factor);
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= low + span; count++) {
    ticks.push([(count * step - low) / span, Number((count * step).toPrecision(8))]);
  }
  return { of: (scan) => (column.values[scan.index] - low) / span, ticks };
}

export function drawPlot() {
  if (!plotted.length) return;
  const [up, across, colour] = Object.entries(CHOICES).map(([id, columns]) => columns[byId(id).selectedIndex]);
  const [x, y] = [scaleOf(across), scaleOf(up)];
  const percent = (share) => `${(100 * share).toFixed(2)}%`;
  const shown = scans.filter((scan) => scan.report && [up, across].every(({ values }) => values[scan.index] !== null));
  const kindOf = (scan) => colour.values ? cellText(colour, scan) : verdictOf(scan) || "not rated";
  const kinds = [...new Set(shown.map(kindOf))].sort(inOrder);
  const fill = (kind) =>
    colour.values ? COLOURS[kinds.indexOf(kind)] ?? "var(--ink)" : `var(--${kind.split(" ")[0]}, #8a8f98)`;
  const points = shape("g", { opacity: shown.length > 1000 ? 0.6 : 0.85 });
  for (const scan of shown) {
    const place = { cx: percent(x.of(scan)), cy: percent(1 - y.of(scan)), r: shown.length > 1000 ? 2.5 : 5 };
    points.append(shape("circle", { ...place, fill: fill(kindOf(scan)), "data-scan": scan.index }));
  }
  // Titles for thousands of points would slow the page, so each gets its own when the pointer comes.
  points.addEventListener("pointerover", ({ target }) => {
    const scan = scans[target.dataset.scan];
    const title = `${scan.name}: ${cellText(up, scan)}; ${across.heading} ${cellText(across, scan)}`;
    target.replaceChildren(shape("title", {}, title));
  });
  byId("plot").replaceChildren(
    ...y.ticks.flatMap(([at, text]) => [
      shape("line", { x2: "100%", y1: percent(1 - at), y2: percent(1 - at) }),
      shape("text", { x: -6, y: percent(1 - at), dy: ".35em", class: "beside" }, text),
    ]),
    ...x.ticks.map(([at, text]) => shape("text", { x: percent(at), y: "100%", dy: "1.4em" }, text)),
    shape("text", { x: "50%", y: "100%", dy: "3em" }, across.heading),
    points,
  );
  byId("plot").ariaLabel = `${up.heading} against ${across.heading}`;
  const swatch = (kind) => element("span", { className: "swatch", style: `background: ${fill(kind)}` });
  byId("key").replaceChildren(
    element("b", {}, up.heading),
    ...kinds.map((kind) => element("span", {}, swatch(kind), kind)),
    element("span", { className: "note" }, `n = ${shown.length}`),
  );
}

if (plotted.length) {
  for (const [id, columns] of Object.entries(CHOICES)) {
    byId(id).append(...columns.map(({ heading }) => element("option", {}, heading)));
    byId(id).addEventListener("input", drawPlot);
  }
  const prefer = (id, test) => byId(id).selectedIndex = Math.max(CHOICES[id].findIndex(test), 0);
  prefer("up", ({ heading }) => heading === "GM (mL)");
  prefer("across", ({ role, heading }) => role === "study" || heading === "WM (mL)");
  prefer("colour", (column) => column !== CHOICES.across[byId("across").selectedIndex]);
}
