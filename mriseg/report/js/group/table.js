// The table of scans. Only one page of it is ever laid out, except on paper.
import { byId, clamp, element } from "../dom.js";
import { ratingOf, verdictOf } from "./ratings.js";
import { linkTo } from "./review.js";
import { cellText, columnsOf, counted, inOrder, scans } from "./study.js";

const PAGE_ROWS = 100;
const SHOWS = {
  all: () => true,
  check: (scan) => scan.reasons.length,
  unrated: (scan) => scan.report && ["", "stale"].includes(verdictOf(scan)),
  pass: (scan) => verdictOf(scan) === "pass",
  fail: (scan) => verdictOf(scan) === "fail",
  stale: (scan) => verdictOf(scan) === "stale",
};
const dataColumns = columnsOf("study", "kind", "measure");
const headings = [
  { heading: "Scan", key: (scan) => scan.name },
  { heading: "QC", key: (scan) => verdictOf(scan) || null },
  { heading: "To check", numeric: true, key: (scan) => scan.reasons.length ? scan.urgency : null },
  ...dataColumns.map((column) => ({ ...column, key: (scan) => column.values[scan.index] })),
];
let sorting = null;
let selection = null;
let pageNumber = 0;

/** The scans that the filters leave, in the table's order. */
export let listed = scans;

/** Keep to the scans that pass `test`, which `words` describe. */
export function select(show, words, test) {
  selection = test && { words, test };
  byId("show").value = show;
  byId("search").value = "";
  relist();
}

export function relist(page = 0) {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const shows = SHOWS[byId("show").value];
  listed = scans.filter((scan) => shows(scan) && (!selection || selection.test(scan)) && matches(scan, words));
  if (sorting) {
    const { key, numeric, direction } = sorting;
    const compare = numeric ? (a, b) => a - b : inOrder;
    // What is missing comes last, whichever way the column is sorted.
    listed = listed.map((scan) => [key(scan), scan])
      .sort(([a], [b]) => (a === null) - (b === null) || (a === null ? 0 : direction * compare(a, b)))
      .map(([, scan]) => scan);
  } else if (shows === SHOWS.check) listed.sort((a, b) => a.urgency - b.urgency);
  byId("selection").hidden = !selection;
  byId("selection").textContent = `${selection?.words} ✕`;
  showPage(page);
}

export const refreshTable = () => relist(pageNumber);

function matches(scan, words) {
  if (!words.length) return true;
  scan.words ??= [scan.name, ...scan.reasons, ...columnsOf("study", "kind").map((column) => cellText(column, scan))];
  const text = `${scan.words.join(" ")} ${ratingOf(scan.result).note}`.toLowerCase();
  return words.every((word) => text.includes(word));
}

function showPage(page) {
  const last = Math.max(Math.ceil(listed.length / PAGE_ROWS) - 1, 0);
  pageNumber = clamp(page, 0, last);
  const first = pageNumber * PAGE_ROWS;
  const shown = listed.slice(first, first + PAGE_ROWS);
  fillRows(shown, true, last ? `${first + 1} to ${first + shown.length} of ` : "");
  byId("earlier").hidden = pageNumber === 0;
  byId("later").hidden = pageNumber === last;
}

function fillRows(shown, withPictures, range) {
  byId("rows").replaceChildren(...shown.map((scan) => rowOf(scan, withPictures)));
  const others = scans.length - listed.length;
  byId("count").textContent = range + counted(listed.length, "scan") + (others ? `; the filter hides ${others}` : "");
}

function rowOf(scan, withPicture) {
  const picture = withPicture && scan.report ? [element("img", { loading: "lazy", alt: "", src: scan.thumbnail })] : [];
  const name = element(scan.report ? "a" : "div", {}, ...picture, element("b", {}, scan.name));
  if (scan.report) Object.assign(name, { href: linkTo(scan) }).dataset.scan = scan.index;
  const verdict = verdictOf(scan);
  return element(
    "tr",
    {},
    element("th", {}, name),
    element(
      "td",
      { className: "words" },
      element("b", { className: verdict }, verdict),
      " ",
      ratingOf(scan.result).note,
    ),
    element("td", { className: "words reasons" }, scan.reasons.join(" ")),
    ...dataColumns.map((column) => element("td", { className: "datum" }, cellText(column, scan))),
  );
}

function sortBy(heading, cell) {
  const direction = sorting?.key === heading.key ? -sorting.direction : 1;
  sorting = { ...heading, direction };
  for (const other of cell.parentElement.children) other.ariaSort = null;
  cell.ariaSort = direction > 0 ? "ascending" : "descending";
  relist();
}

function turnPage(step) {
  showPage(pageNumber + step);
  byId("scans").scrollIntoView();
}

byId("headings").append(...headings.map((heading) => {
  const cell = element("th", {}, element("button", { onclick: () => sortBy(heading, cell) }, heading.heading));
  return cell;
}));
for (const id of ["search", "show"]) byId(id).addEventListener("input", () => relist());
byId("selection").addEventListener("click", () => select("all"));
byId("earlier").addEventListener("click", () => turnPage(-1));
byId("later").addEventListener("click", () => turnPage(1));
addEventListener("beforeprint", () => fillRows(listed, false, ""));
addEventListener("afterprint", () => showPage(pageNumber));
