// What a search means.

/**
 * @param {string} search text in any case, or a /regular expression/
 * @returns {RegExp | null} null if there is no search or it is not valid
 */
export function searchPattern(search) {
  const text = search.trim();
  const [, source, flags] = /^\/(.+)\/(i?)$/.exec(text) ?? [];
  try {
    if (source) return new RegExp(source, flags);
    return text ? new RegExp(text.replace(/\W/g, "\\$&"), "i") : null;
  } catch {
    return null;
  }
}

/** @param {string} search one that has no pattern */
export function whyNoPattern(search) {
  return search.trim() ? "Not a regular expression" : "";
}
