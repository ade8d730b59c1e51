// The cohort's page: what leads from one of its parts to another.
import { byId } from "../dom.js";
import { drawPlot } from "./plot.js";
import { canKeep, downloadRatings, ratingEvents, recallRatings, unsavedCount, verdictOf } from "./ratings.js";
import { review } from "./review.js";
import { columnsOf, counted, scans } from "./study.js";
import { listed, refreshTable, select } from "./table.js";

const toCheck = scans.filter((scan) => scan.reasons.length).sort((a, b) => a.urgency - b.urgency);

function showTally() {
  const verdicts = scans.filter((scan) => scan.report).map(verdictOf);
  const count = (verdict) => verdicts.filter((each) => each === verdict).length;
  byId("tally").textContent = `${count("pass")} passed, ${count("fail")} failed, ${count("stale")} stale, ${
    count("")
  } not rated.`;
  byId("unsaved").hidden = !unsavedCount();
  byId("kept").textContent = `${counted(unsavedCount(), "rating")} not yet in volumes.tsv` +
    (canKeep ? ", but kept in this browser." : ". This browser will not keep them, so save them before you leave.");
}

function refresh() {
  showTally();
  refreshTable();
  drawPlot();
}

/** A link with `data-column` picks the scans with its `data-value`, or from its `data-low` up to its `data-high`. */
function selectBy({ show, column, value, low, high }) {
  if (show) return select(show);
  const { values } = columnsOf("kind", "measure").find(({ heading }) => heading === column);
  if (value) return select("all", `${column}: ${value}`, (scan) => values[scan.index] === value);
  const words = `${column}: ${Number(low).toPrecision(4)} to ${Number(high).toPrecision(4)}`;
  select("all", words, ({ index }) => values[index] !== null && values[index] >= low && values[index] < high);
}

/** A scan's page that was opened alone links back with `review=RESULT`, and on with `after=RESULT`. */
function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const rated = scans.filter((scan) => scan.report);
  const index = rated.findIndex((scan) => scan.result === (asked.get("review") ?? asked.get("after")));
  if (index < 0) return;
  history.replaceState(null, "", location.pathname);
  const scan = rated[index + asked.has("after")];
  if (scan) review(scan, scans);
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-scan], [data-column], [data-show]");
  if (!target) return;
  if (!target.dataset.scan) return selectBy(target.dataset);
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  review(scans[target.dataset.scan], target.closest("#check") ? toCheck : target.closest("#scans") ? listed : scans);
});
byId("start").addEventListener("click", () => {
  const ready = listed.filter((scan) => scan.report);
  if (ready.length) review(ready.find((scan) => ["", "stale"].includes(verdictOf(scan))) ?? ready[0], listed);
});
byId("save").addEventListener("click", downloadRatings);
byId("review").addEventListener("close", refresh);
ratingEvents.addEventListener("change", () => byId("review").open || refresh());
addEventListener("storage", recallRatings);
addEventListener("beforeunload", (event) => canKeep || !unsavedCount() || event.preventDefault());
recallRatings();
followAddress();
