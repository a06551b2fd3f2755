// Fits a function's name into a number of characters, so that its own name stays in sight. This is
// base/short_name.c, and must stay so.

const NAME_TOKEN = /operator[<>=-]*|->|[^]/gu;
// Not where brackets stand for a name, as in "Foo.<init>". An operator's come after a blank.
const TYPE_ARGUMENTS = /(?<=[^:. ]|< )</y;
const SHORTEST_STUB = 3;
const ROOM_FOR_BOTH_ENDS = 16;

/**
 * Each character or operator of a name, with the depth of brackets before and after it.
 * @param {string} name
 */
function* nameTokens(name) {
  let depth = 0;
  for (const { 0: token, index: at } of name.matchAll(NAME_TOKEN)) {
    const before = depth;
    depth = Math.max(0, depth + Number("<([{".includes(token)) - Number(">)]}".includes(token)));
    yield { at, end: at + token.length, before, after: depth };
  }
}

/**
 * @param {string} name
 * @returns {[number, number][]} where each list of type arguments starts and ends
 */
function typeArguments(name) {
  /** @type {[number, number][]} */
  const lists = [];
  let opened = 0;
  for (const { at, end, before, after } of nameTokens(name)) {
    TYPE_ARGUMENTS.lastIndex = at;
    if (!before) opened = TYPE_ARGUMENTS.test(name) ? at : 0;
    if (!after && opened && !fitsRoom(name.slice(opened, end), "<int>".length)) {
      lists.push([opened, end]);
    }
  }
  return lists;
}

/**
 * @param {string} name
 * @returns {[number, number][]} where each joint of a scope and the name in it starts and ends
 */
function scopeJoints(name) {
  const hasDots = /^[^ ]*( \(|$)/.test(name) && !name.includes("+0x");
  const joint = hasDots ? /::(?=[^<{])|[`./:](?=[^<{:\d])/y : /::(?=[^<{])|\+(?=0x)|`(?=[^<{:\d])/y;
  /** @type {[number, number][]} */
  const joints = [];
  let taken = 1;
  for (const { at, before } of nameTokens(name)) {
    joint.lastIndex = at;
    if (!before && at >= taken && joint.test(name)) joints.push([at, (taken = joint.lastIndex)]);
  }
  return joints;
}

/**
 * @param {string} name
 * @returns {[scope: string, own: string, rest: string]}
 */
export function splitName(name) {
  const start = scopeJoints(name).at(-1)?.[1] ?? 0;
  const end = typeArguments(name).find(([at]) => at > start)?.[0] ?? name.length;
  return [name.slice(0, start), name.slice(start, end), name.slice(end)];
}

/** @type {Map<string, {brief: string, joints: [number, number][]}>} */
const briefNames = new Map();

/** @param {string} name */
function briefName(name) {
  let known = briefNames.get(name);
  if (!known) {
    const brief = typeArguments(name).reduceRight(
      (text, [start, end]) => `${text.slice(0, start)}<…>${text.slice(end)}`, name);
    briefNames.set(name, (known = { brief, joints: scopeJoints(brief) }));
  }
  return known;
}

/**
 * @param {string} text
 * @param {number} room
 */
function fitsRoom(text, room) {
  return text.length <= room || (text.length <= 2 * room && [...text].length <= room);
}

/**
 * For a command line or a path, whose start matters too.
 * @param {string} text
 * @param {number} room in characters, at least two
 */
export function shortText(text, room) {
  const kept = [...text];
  const tail = room >= ROOM_FOR_BOTH_ENDS ? Math.floor(room / 3) : 0;
  if (kept.length > room) kept.splice(room - 1 - tail, kept.length - room + 1, "…");
  return kept.join("");
}

/**
 * @param {string} name
 * @param {number} room in characters, at least two
 */
export function shortName(name, room) {
  if (fitsRoom(name, room)) return name;
  const { brief, joints } = briefName(name);
  if (fitsRoom(brief, room)) return brief;
  let part = 0;
  for (const [start, end] of joints) {
    if (fitsRoom(brief.slice(end), room - 1)) {
      const stub = room - 1 - [...brief.slice(start)].length;
      if (stub < SHORTEST_STUB) return `…${brief.slice(end)}`;
      const kept = [...brief.slice(part)].slice(0, stub).join("").replace(/(?<=.)<.*/s, "");
      return `${kept}…${brief.slice(start)}`;
    }
    part = end;
  }
  return shortText(brief.slice(part), room);
}
