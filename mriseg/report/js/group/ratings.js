// Ratings: those that qc.tsv held when the page was made, under any that this browser has kept since.
import { element } from "../dom.js";
import { study } from "./study.js";

const PREFIX = `mriseg qc ${location.pathname} `;
const inFile = new Map(study.ratings);
const inBrowser = new Map();
const NO_RATING = { qc: "", note: "", labels_id: "", others: {} };

export const ratingEvents = new EventTarget();
export let canKeep = true;

const signature = ({ qc, note, labels_id }) => JSON.stringify(qc || note ? [qc, note, labels_id] : []);
const filed = (result) => inFile.get(result) ?? NO_RATING;

export const ratingOf = (result) => ({ ...filed(result), ...inBrowser.get(result) });

/** What volumes.tsv will say: pass, fail, stale or nothing. */
export function verdictOf(scan) {
  const { qc, labels_id } = inBrowser.get(scan.result) ?? filed(scan.result);
  return qc && labels_id !== scan.labelsId ? "stale" : qc;
}

export const unsavedCount = () =>
  [...inBrowser].filter(([result, rating]) => signature(rating) !== signature(filed(result))).length;

/** A note alone leaves a stale rating stale. */
export function rate(scan, change) {
  const { qc, note, labels_id } = ratingOf(scan.result);
  const rated = "qc" in change || !qc ? scan.labelsId : labels_id;
  const rating = { qc, note, ...change, labels_id: rated, over: signature(filed(scan.result)), at: Date.now() };
  inBrowser.set(scan.result, rating);
  // One key a rating, so that two tabs do not write over each other.
  withStorage((storage) => storage.setItem(PREFIX + scan.result, JSON.stringify(rating)));
}

export function recallRatings() {
  withStorage((storage) => {
    for (const key of Object.keys(storage).filter((key) => key.startsWith(PREFIX))) {
      const [result, rating] = [key.slice(PREFIX.length), JSON.parse(storage.getItem(key))];
      const present = signature(filed(result));
      const isOvertaken = present !== rating.over && study.ratedAt > rating.at;
      if (present === signature(rating) || isOvertaken) storage.removeItem(key);
      else inBrowser.set(result, rating);
    }
  });
}

function withStorage(work) {
  try {
    work(localStorage);
  } catch {
    canKeep = false;
  }
  ratingEvents.dispatchEvent(new Event("change"));
}

export function downloadRatings() {
  const titles = Object.keys(study.ratings[0]?.[1].others ?? {});
  const rows = [["result", "qc", "note", "labels_id", ...titles]];
  for (const result of [...new Set([...inFile.keys(), ...inBrowser.keys()])].sort()) {
    const { qc, note, labels_id, others } = ratingOf(result);
    const theirs = titles.map((title) => others[title] ?? "");
    if (qc || note || theirs.some(Boolean)) rows.push([result, qc, note, labels_id, ...theirs]);
  }
  // The byte-order mark tells Excel that this is UTF-8.
  const file = new Blob(["\ufeff", ...rows.map((row) => row.map(tsvCell).join("\t") + "\n")]);
  element("a", { href: URL.createObjectURL(file), download: "qc.tsv" }).click();
}

/** An apostrophe stops a spreadsheet from running text as a formula. */
function tsvCell(text) {
  const safe = text.replace(/\s+/g, " ").trim().replace(/^(?=[=+\-@])(?!-?[\d.]+$)/, "'");
  return safe.includes('"') ? `"${safe.replaceAll('"', '""')}"` : safe;
}
