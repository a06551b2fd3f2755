// The toolbar, the header's buttons, and the keys that work anywhere.
import { byId, dispatchKey } from "./dom.js";
import { exportFolded } from "./folded.js";
import { whyNoPattern } from "./search.js";
import { matchedWeight, sumOf } from "./tally.js";
import { hideTooltip } from "./tooltip.js";
import { stateChoices } from "./view.js";
import { counted, formatShare, formatWeight } from "./amounts.js";
/** @import { ViewStore } from "./view_store.js" */

/**
 * Ties a group of buttons to the field of the view that takes their values.
 * @param {ViewStore} store
 * @param {string} id
 * @param {"tab" | "state" | "side"} field
 */
function attachSwitch(store, id, field) {
  for (const button of byId(id).querySelectorAll("button")) {
    button.addEventListener("click", () => store.update({ [field]: button.value }));
    store.onChange(() =>
      button.setAttribute("aria-pressed", String(store.view[field] === button.value)));
  }
}

/** @param {ViewStore} store */
function attachTheme(store) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  system.addEventListener("change", () => store.redraw());
  store.onChange(() => {
    dataset.theme = store.view.theme || (system.matches ? "dark" : "light");
    byId("theme").textContent = dataset.theme === "dark" ? "Light" : "Dark";
  });
  byId("theme").addEventListener("click", () =>
    store.update({ theme: dataset.theme === "dark" ? "light" : "dark" }));
}

/** @param {ViewStore} store */
function describeMatches({ profile, tree, tally, view, matches }) {
  if (!matches) return whyNoPattern(view.search);
  const weight = matchedWeight(tree, tally, matches);
  if (!weight) return "No match";
  return `${formatShare(weight, tally.sum)} matched (${formatWeight(weight, profile.info.unit)})`;
}

/** @param {ViewStore} store */
function attachSearch(store) {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  input.addEventListener("input", () => store.adjust({ search: input.value }));
  input.addEventListener("blur", () => store.endStream());
  input.addEventListener("keydown", (event) => dispatchKey(event, {
    Enter: focusPanel,
    Escape: () => {
      store.update({ search: "" });
      focusPanel();
    },
  }));
  store.onChange(() => {
    if (input.value !== store.view.search) input.value = store.view.search;
    byId("matched").textContent = describeMatches(store);
  });
}

/** @param {ViewStore} store */
function whyEmpty({ profile: { info, runs }, view, weights }) {
  if (!runs.weight.length) {
    const dropped = formatWeight(info.filtered, info.unit);
    return `This profile has no samples${info.filtered ? `: its filters dropped ${dropped}` : ""}.`;
  }
  const threads = weights.seen.all.length;
  if (info.compares) return `Nothing like this was sampled ${view.side}.`;
  if (!threads) return "There are no samples in this choice of time and threads.";
  const state = view.state === "cpu" ? "known to be on a CPU" : view.state;
  return `Of the ${counted(threads, "thread")} sampled here, none was ${state}.`;
}

/** @param {ViewStore} store */
function drawPanels(store) {
  const { view, weights, tally, profile } = store;
  const shown = tally.sum ? view.tab : "nothing";
  hideTooltip();
  for (const panel of ["flame", "table", "nothing"]) byId(panel).hidden = panel !== shown;
  byId("nothing").textContent = tally.sum ? "" : whyEmpty(store);
  byId("invert").hidden = view.tab !== "flame";
  byId("invert").setAttribute("aria-pressed", String(view.invert));
  byId("syscalls").setAttribute("aria-pressed", String(view.syscalls));
  if (!profile.info.hasStates) return;
  const all = sumOf(weights.all);
  for (const state of stateChoices(profile.info)) {
    const share = byId("states").querySelector(`[value=${state}] small`);
    if (share) share.textContent = formatShare(sumOf(weights[state]), all);
  }
}

export function focusPanel() {
  ["flame-scroller", "functions", "nothing"].map(byId)
    .find((panel) => !panel.closest("[hidden]"))?.focus({ preventScroll: true });
}

/** For when a change has hidden or replaced the element that took the keys. */
export function recoverFocus() {
  const focused = document.activeElement;
  if (!focused || focused === document.body || focused.closest("[hidden]")) focusPanel();
}

/** @param {ViewStore} store */
function dropLastChoice(store) {
  const { search, tab, time, range, threads } = store.view;
  if (search) store.update({ search: "" });
  else if (tab === "flame" && store.focus.parent) store.update({ zoom: [] });
  else if (time || range) store.update({ time: null, range: null });
  else if (threads.length) store.update({ threads: [] });
}

/** @param {ViewStore} store */
function attachKeys(store) {
  /** @type {(selector: string) => () => void} */
  const press = (selector) => () => {
    const button = document.querySelector(selector);
    if (button instanceof HTMLElement && !button.closest("[hidden]")) button.click();
  };
  /** @type {(tab: "flame" | "table") => () => void} */
  const turnTo = (tab) => () => {
    store.update({ tab });
    focusPanel();
  };
  addEventListener("keydown", (event) => {
    if (event.target instanceof HTMLInputElement || byId("help").hasAttribute("open")) return;
    dispatchKey(event, {
      a: press("[value=all]"),
      r: press("[value=running]"),
      o: press("[value=cpu]"),
      q: press("[value=queued]"),
      w: press("[value=waiting]"),
      b: press("#sides [aria-pressed=false]"),
      f: turnTo("flame"),
      t: turnTo("table"),
      i: press("#invert"),
      s: press("#syscalls"),
      z: press("#magnify"),
      e: press("#export"),
      d: press("#theme"),
      "?": press("#help-button"),
      "/": () => byId("search").focus(),
      Escape: () => dropLastChoice(store),
    });
  });
}

/**
 * Call this before the panels are made: they measure what it shows and hides.
 * @param {ViewStore} store
 */
export function attachControls(store) {
  const { info, runs } = store.profile;
  byId("toolbar").hidden = false;
  byId("states").hidden = !info.hasStates;
  for (const element of document.querySelectorAll(info.hasParts ? ".no-parts" : ".parts")) {
    element.remove();
  }
  byId("sides").hidden = !info.compares;
  byId("syscalls").hidden = !runs.wait.some(Boolean);
  attachTheme(store);
  attachSwitch(store, "tabs", "tab");
  attachSwitch(store, "states", "state");
  attachSwitch(store, "sides", "side");
  attachSearch(store);
  attachKeys(store);
  /** @type {Record<string, () => void>} */
  const actions = {
    invert: () => store.update({ invert: !store.view.invert, zoom: [] }),
    syscalls: () => store.update({ syscalls: !store.view.syscalls }),
    export: () => exportFolded(store),
    "help-button": () => /** @type {HTMLDialogElement} */ (byId("help")).showModal(),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  store.onChange(() => drawPanels(store));
}
