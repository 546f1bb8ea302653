// @ts-check
/** @param {number} side */
function border(side) {
  return side / 5;
}

/** @param {number} side */
function measure(side) {
  return side + border(side);
}

export function total() {
  return measure(10);
}
