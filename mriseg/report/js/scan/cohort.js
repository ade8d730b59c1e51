// When a cohort's page opened this one: why it listed this scan, and the way back and on.
import { byId, element, isTyping } from "../dom.js";

export function joinCohort() {
  const facts = new URLSearchParams(location.hash.slice(1));
  const result = facts.get("result");
  if (!result) return;
  const verdict = byId("verdict");
  const ownFlag = verdict.querySelector("li")?.firstChild.textContent.trim();
  const reasons = facts.getAll("reason").filter((reason) => !ownFlag || !reason.includes(ownFlag));
  if (reasons.length) {
    verdict.classList.add("flagged");
    if (!ownFlag) {
      verdict.querySelector("h2").textContent = "This scan stands out from its cohort";
      verdict.querySelector("h2").after(element("ul"));
    }
    verdict.querySelector("ul").append(...reasons.map((reason) => element("li", {}, reason)));
  }
  if (parent === self) {
    const page = `${"../".repeat(result.split("/").length - 1)}report.html`;
    byId("back").href = `${page}#${new URLSearchParams({ review: result })}`;
    byId("onward").href = `${page}#${new URLSearchParams({ after: result })}`;
    byId("cohort").hidden = false;
    return;
  }
  document.body.classList.add("embedded");
  addEventListener("keydown", (event) => {
    const isForSlider = event.key.startsWith("Arrow") && event.target.matches("input");
    if (!(event.defaultPrevented || event.repeat || isForSlider || isTyping(event))) parent.postMessage(event.key, "*");
  });
}
