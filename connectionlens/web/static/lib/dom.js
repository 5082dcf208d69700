// DOM construction. Strings are always inserted as text nodes, so document content is never parsed as markup.

const flattenChildren = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Hyperscript: `h("a.big", { href, onclick }, "text")`. Empty, false and null children are omitted. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0) element.setAttribute(name, value);
  }
  return setChildren(element, children);
}

export function setChildren(element, ...children) {
  element.replaceChildren();
  for (const child of flattenChildren(children)) element.append(child);
  return element;
}

export const renderLink = (href, ...children) => h("a", { href }, children);

export const renderLabeled = (label, control) => h("label.labeled", h("span", label), control);

/** Each of `options` is a value or a `[value, label]` pair. */
export function renderSelect(options, selectedValue, attributes = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const elements = pairs.map(([value, label]) => new Option(label, value, false, value === selectedValue));
  return h("select", attributes, elements);
}

export const renderCheckbox = (label, attributes) =>
  h("label.row", h("input", { type: "checkbox", ...attributes }), label);

/** Join `items` with `separator`, isolating each so that its bidirectional controls cannot reorder the others. */
export const joinIsolated = (items, separator = " · ") =>
  items.map((item, index) => [index > 0 && separator, h("bdi", item)]);
