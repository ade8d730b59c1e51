// The cohort's scans and columns, as group_page.py wrote them.
import { pageData } from "../dom.js";

export const study = pageData();

export const scans = study.scans.map(([name, result, labelsId, url], index) => {
  const [report, thumbnail] = study.endings.map((ending) => result && (url || result) + ending);
  return { index, name, result, labelsId, report, thumbnail, reasons: [], urgency: Infinity };
});
study.concerns.forEach(([index, reasons], urgency) => Object.assign(scans[index], { reasons, urgency }));

export const columnsOf = (...roles) => study.columns.filter((column) => roles.includes(column.role));

export const inOrder = new Intl.Collator("en", { numeric: true }).compare;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function cellText({ values, decimals }, scan) {
  const value = values[scan.index];
  return value === null ? "n/a" : decimals ? value.toFixed(decimals) : String(value);
}
