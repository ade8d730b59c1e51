// What both pages do with the document. Text only ever goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export const pageData = () => JSON.parse(byId("data").textContent);

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Whether a key is being typed into a field, or is one of the browser's own shortcuts. */
export const isTyping = (event) =>
  event.ctrlKey || event.metaKey || event.altKey ||
  event.target.matches("input[type=text], input[type=search], select");

/** A function that does `work` before the next frame, however often it is called until then. */
export function oncePerFrame(work) {
  let request = 0;
  return () => {
    cancelAnimationFrame(request);
    request = requestAnimationFrame(work);
  };
}
