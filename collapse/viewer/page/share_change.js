// How a share changed between the two profiles of a comparison.

/**
 * @typedef {object} Change
 * @property {number} before a share, from 0 to 1
 * @property {number} after
 * @property {boolean} noise it is within sampling error
 */

const Z_95 = 1.96;

/**
 * The test is that of analysis/comparison.c, and must stay so.
 * @param {[number, number]} weights before and after
 * @param {[number, number]} sums
 * @param {boolean} countsSamples only then is the sampling error known
 * @returns {Change}
 */
export function shareChange(weights, sums, countsSamples) {
  const [before, after] = weights.map((weight, side) => (sums[side] ? weight / sums[side] : 0));
  const pooled = (weights[0] + weights[1]) / (sums[0] + sums[1]);
  const spread = 1 / sums[0] + 1 / sums[1];
  const noise = countsSamples && Number.isFinite(spread) &&
    Math.abs(after - before) - spread / 2 <= Z_95 * Math.sqrt(pooled * (1 - pooled) * spread);
  return { before, after, noise };
}
