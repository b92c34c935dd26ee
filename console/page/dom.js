// The page is a function of its state. Preact changes only the elements that differ, and never parses a text as HTML.
import { h, isValidElement, render } from "./libraries.js";

// make("td.number", { title }, "12") describes an element with an id, classes, properties and children.
export function make(selector, ...children) {
  const [head, ...classes] = selector.split(".");
  const [tag, id] = head.split("#");
  const hasProperties = children[0]?.constructor === Object && !isValidElement(children[0]);
  const properties = hasProperties ? children.shift() : {};
  return h(tag, { id, ...properties, class: [...classes, properties.class].filter(Boolean).join(" ") || undefined }, ...children);
}

let root;

export function mount(component) {
  root = component;
  redraw();
}

// redraw keeps the focus on an element that moves. If the element goes, the focus passes to the nearest control.
export function redraw() {
  const focused = document.activeElement;
  const ancestors = [];
  for (let element = focused; element && element !== document.body; element = element.parentElement) ancestors.push(element);
  render(h(root), document.getElementById("root"));
  if (document.activeElement !== document.body) return;
  const controls = "a[href], button, input, select";
  const heir = focused.isConnected ? focused : ancestors.find((element) => element.isConnected)?.querySelector(controls);
  heir?.focus({ preventScroll: true });
}
