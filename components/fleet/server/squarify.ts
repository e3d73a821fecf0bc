/** In percent of the whole map. */
export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** How far from square the worst tile is, when these areas are lined up along `side`. */
function worstRatio(areas: number[], side: number): number {
  const depthSquared = (sum(areas) / side) ** 2;
  return Math.max(...areas.map((area) => Math.max(area / depthSquared, depthSquared / area)));
}

/**
 * Tiles a map `aspect` times as wide as it is high, in the order of the positive `sizes`. A strip along the
 * shorter free side takes tiles for as long as that makes them squarer.
 */
export function squarify(sizes: number[], aspect: number): Box[] {
  const total = sum(sizes);
  let areas = sizes.map((size) => (size / total) * aspect);
  const boxes: Box[] = [];
  let [left, top] = [0, 0];
  while (areas.length > 0) {
    const isColumn = aspect - left >= 1 - top;
    const side = isColumn ? 1 - top : aspect - left;
    let count = 1;
    while (
      count < areas.length &&
      worstRatio(areas.slice(0, count + 1), side) <= worstRatio(areas.slice(0, count), side)
    )
      count += 1;
    const depth = sum(areas.slice(0, count)) / side;
    let along = 0;
    for (const area of areas.slice(0, count)) {
      const length = area / depth;
      boxes.push(
        isColumn
          ? { left, top: top + along, width: depth, height: length }
          : { left: left + along, top, width: length, height: depth },
      );
      along += length;
    }
    if (isColumn) left += depth;
    else top += depth;
    areas = areas.slice(count);
  }
  return boxes.map((box) => ({
    left: (100 * box.left) / aspect,
    top: 100 * box.top,
    width: (100 * box.width) / aspect,
    height: 100 * box.height,
  }));
}
