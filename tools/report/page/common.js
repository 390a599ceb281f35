// Names are the user's, so they reach the page only as text nodes and attribute values.
const report = JSON.parse(document.getElementById("report").textContent);
const model = report.tables.model[0];
const perStep = report.only_averaged_steps ? report.averaged_steps : 1;
const find = (selector) => document.querySelector(selector);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}

const element = (tag, attributes = {}, children = []) =>
  filled(document.createElement(tag), attributes, children);

const rounded = (number) =>
  number.toLocaleString("en", Math.abs(number) < 100 ? { maximumSignificantDigits: 3 }
                                                     : { maximumFractionDigits: 0 });
const percent = (fraction) =>
  fraction > 0 && fraction < 0.0005 ? "<0.1%" : `${(100 * fraction).toFixed(1)}%`;

function duration(ns) {
  const [size, unit] =
    [[1e9, "s"], [1e6, "ms"], [1e3, "\u00b5s"]].find(([size]) => ns >= 0.9995 * size) ?? [1, "ns"];
  return `${size > 1 && ns < 99.95 * size ? (ns / size).toPrecision(3) : rounded(Math.round(ns / size))} ${unit}`;
}

// A block's own kernels are in a layer of its name.
const layerName = (name, block) => (` > ${block}`.endsWith(` > ${name}`) ? `${name} (self)` : name);

function list(selector, sentences) {
  filled(find(selector), {}, sentences.map((sentence) => element("li", {}, [sentence])));
  find(selector).parentNode.hidden = find(selector).parentNode.matches("section") && !sentences.length;
}

const TRACES_NAMED = 4;
const traces = report.traces.slice(0, TRACES_NAMED).join(", ") +
  (report.traces.length > TRACES_NAMED ? ` and ${report.traces.length - TRACES_NAMED} more` : "");
document.title = `nvtxauto: ${traces}`;
find("#traces").textContent = traces;
find("#answer").textContent = report.summary[0];
list("#summary", report.summary.slice(1));
list("#advice ul", report.advice_summary);
list("#notes ul", report.notes);
