// Draws one slice of the scan, under a layer, with the subject's left on the left.
import { sizes, strides, volume } from "./volume.js";

const RAS_AXES = { axial: [0, 1, 2], coronal: [0, 2, 1], sagittal: [1, 2, 0] }; // rightwards, upwards and through

/** For each of the screen's directions `x` and `y`, and `through` it: the file's axis, and its way round. */
export function planeCalled(name) {
  const [x, y, through] = RAS_AXES[name].map((ras, direction) => {
    const [axis, isBackwards] = volume.axes[ras];
    const isFlipped = isBackwards !== (direction === 1); // the screen counts downwards
    const turned = (index) => isFlipped ? sizes[axis] - 1 - index : index;
    return { axis, turned, size: sizes[axis], mm: volume.spacing[axis] };
  });
  return { name, x, y, through };
}

function sliceOf(values, { x, y, through }, index) {
  const slice = new values.constructor(x.size * y.size);
  for (let row = 0, pixel = 0; row < y.size; row++) {
    const start = index * strides[through.axis] + y.turned(row) * strides[y.axis];
    for (let column = 0; column < x.size; column++) slice[pixel++] = values[start + x.turned(column) * strides[x.axis]];
  }
  return slice;
}

function pictureOf(slice, { x, y }, colourOf) {
  const [canvas, image] = [new OffscreenCanvas(x.size, y.size), new ImageData(x.size, y.size)];
  const [pixels, known] = [new Uint32Array(image.data.buffer), []];
  for (let pixel = 0; pixel < slice.length; pixel++) {
    pixels[pixel] = known[slice[pixel]] ??= new Uint32Array(Uint8ClampedArray.from(colourOf(slice[pixel])).buffer)[0];
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** For each value but 0, a path along the inside of its pixels' edges, so that two that touch both show. */
function bordersOf(slice, { x }, [insetX, insetY]) {
  const paths = new Map();
  slice.forEach((value, pixel) => {
    if (!value) return;
    const [column, row] = [pixel % x.size, Math.floor(pixel / x.size)];
    const edge = (...box) => (paths.get(value) ?? paths.set(value, new Path2D()).get(value)).rect(...box);
    if (column === 0 || slice[pixel - 1] !== value) edge(column, row, insetX, 1);
    if (column === x.size - 1 || slice[pixel + 1] !== value) edge(column + 1 - insetX, row, insetX, 1);
    if (slice[pixel - x.size] !== value) edge(column, row, 1, insetY);
    if (slice[pixel + x.size] !== value) edge(column, row + 1 - insetY, 1, insetY);
  });
  return paths;
}

/** `context` is scaled so that a unit is a voxel. `look` says what to draw; see main.js. */
export function paint(context, plane, index, look) {
  const { a: scaleX, d: scaleY } = context.getTransform();
  const linePixels = Math.min(Math.round(devicePixelRatio), 2);
  const insets = [linePixels / scaleX, linePixels / scaleY];
  const greyOf = (value) => [...Array(3).fill(value * look.gain), 255];
  const colourOf = (value) => value ? look.colours.get(value) : [0, 0, 0, 0];
  context.save();
  context.drawImage(pictureOf(sliceOf(look.scan, plane, index), plane, greyOf), 0, 0);
  context.imageSmoothingEnabled = false;
  if (look.layer && look.asBorders) {
    for (const [value, path] of bordersOf(sliceOf(look.layer, plane, index), plane, insets)) {
      context.fillStyle = `rgb(${colourOf(value).slice(0, 3)})`;
      context.fill(path);
    }
  } else if (look.layer) {
    context.globalAlpha = look.opacity;
    context.drawImage(pictureOf(sliceOf(look.layer, plane, index), plane, colourOf), 0, 0);
    context.globalAlpha = 1;
  }
  if (look.brain) {
    context.fillStyle = volume.outline;
    const inside = sliceOf(look.brain, plane, index).map((label) => label > 0);
    for (const path of bordersOf(inside, plane, insets).values()) context.fill(path);
  }
  context.restore();
}
