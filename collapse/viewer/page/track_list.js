// The timeline's rows, and choosing threads in them.
import { byId, dispatchKey, make } from "./dom.js";
import { remembered } from "./view_store.js";
import { paintTrack } from "./track_paint.js";
import { arrangeTracks, visibleTracks } from "./tracks.js";
import { sortedSet } from "./view.js";
import { VirtualList } from "./virtual_list.js";
import { formatDuration } from "./amounts.js";
/** @import { ViewStore } from "./view_store.js" */
/** @import { Scene } from "./track_paint.js" */
/** @import { Track } from "./tracks.js" */

const TRACK_HEIGHT = 22;

export class TrackList {
  #visible = remembered(visibleTracks);
  #chosen = remembered((/** @type {number[]} */ threads) => new Set(threads));
  #rebuild = remembered((/** @type {Track[]} */ rows, /** @type {Scene} */ scene) => {
    this.list.reset(rows.length);
    return scene;
  });

  /**
   * @param {ViewStore} store
   * @param {() => Scene} scene
   */
  constructor(store, scene) {
    this.store = store;
    this.scene = scene;
    this.tracks = arrangeTracks(store.profile);
    this.list = new VirtualList(byId("tracks"), TRACK_HEIGHT, {
      create: (index) => this.#createRow(this.rows[index]),
      mark: (row, index) => this.#markRow(row, this.rows[index]),
    });
    this.list.box.addEventListener("keydown", (event) => dispatchKey(event, {
      Enter: () => this.choose(this.list.current, "only"),
      " ": () => this.choose(this.list.current, "also"),
      ArrowRight: () => this.fold(this.list.current, false),
      ArrowLeft: () => this.fold(this.list.current, true),
    }));
  }

  /** @returns {Track[]} */
  get rows() {
    return this.#visible(this.tracks, this.store.view.unfolded);
  }

  draw() {
    this.#rebuild(this.rows, this.scene());
    this.list.refresh();
  }

  /** @param {Track} track */
  #isUnfolded(track) {
    return this.store.view.unfolded.includes(track.threads[0]);
  }

  /** @param {Track} track */
  #createRow(track) {
    const { profile } = this.store;
    const canvas = make("canvas", "");
    paintTrack(canvas, this.scene(), track.threads, TRACK_HEIGHT);
    const isMeasured = track.busy && profile.runs.drawnEnd === profile.runs.end;
    const busy = make("small", "busy", isMeasured ? formatDuration(track.busy) : "");
    const { hasStates, hasParts } = profile.info;
    busy.title = hasStates ? "Time spent running" : "Time sampled";
    if (hasParts) busy.title += ", less the time queued for a CPU";
    const name = make("div", "lane-name",
      make("span", "clip", track.name), make("small", "", track.note), busy);
    name.title = `${track.name} ${track.note}\n${track.command}`.trim();
    if (track.members.length) {
      name.prepend(make("span", this.#isUnfolded(track) ? "fold open" : "fold"));
    }
    return make("div", track.inGroup ? "lane member" : "lane", name, canvas);
  }

  /**
   * @param {HTMLElement} row
   * @param {Track} track
   */
  #markRow(row, { threads }) {
    const chosen = this.#chosen(this.store.view.threads);
    const count = threads.filter((thread) => chosen.has(thread)).length;
    row.setAttribute("aria-selected", String(count === threads.length));
    row.classList.toggle("left-out", chosen.size > 0 && !count);
  }

  /**
   * Choosing a row that is chosen already lets it go.
   * @param {number} index
   * @param {"only" | "also" | "through"} how
   */
  choose(index, how) {
    const before = this.#chosen(this.store.view.threads);
    const anchor = how === "through" ? this.list.current : index;
    const rows = this.rows.slice(Math.min(anchor, index), Math.max(anchor, index) + 1);
    const these = new Set(rows.flatMap((row) => row.threads));
    const others = [...before].filter((thread) => !these.has(thread));
    const had = before.size - others.length === these.size;
    const threads = how === "also"
      ? (had ? others : [...others, ...these])
      : (had && !others.length ? [] : these);
    this.list.current = anchor;
    this.store.update({ threads: sortedSet(threads) });
  }

  /**
   * @param {number} index
   * @param {boolean} [folded] if left out, the opposite of now
   */
  fold(index, folded = this.#isUnfolded(this.rows[index])) {
    const { members, threads: [id] } = this.rows[index];
    if (!members.length) return;
    const others = this.store.view.unfolded.filter((other) => other !== id);
    this.store.update({ unfolded: folded ? others : sortedSet([...others, id]) });
  }
}
