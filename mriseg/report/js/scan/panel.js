// One plane of the viewer, and what the pointer and the keys do in it.
import { clamp, element, oncePerFrame } from "../dom.js";
import { paint, planeCalled } from "./painting.js";
import { sizes, volume } from "./volume.js";

const STEP_KEYS = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10 };
const WHEEL_PIXELS = 40; // to a step; a touchpad sends many small turns
const CROSSHAIR_GAP = 7;
const LONGEST_MM = Math.max(...sizes.map((size, axis) => size * volume.spacing[axis]));

export class Panel {
  /** `view` has the `cursor`, the `zoom` and the `look` that all panels share, and `moveTo` and `zoomBy`. */
  constructor(name, view) {
    const [left, right] = volume.planes[name].map((side) => element("b", {}, side));
    Object.assign(this, { view, plane: planeCalled(name), caption: element("span"), centre: [0, 0], turn: 0 });
    this.canvas = element("canvas", { tabIndex: 0, role: "img", ariaLabel: `${name} slice` });
    this.slider = element("input", { type: "range", max: this.plane.through.size - 1, ariaLabel: `${name} position` });
    this.figure = element(
      "figure",
      { id: name },
      element("figcaption", {}, left, this.caption, right),
      this.canvas,
      this.slider,
    );

    this.slider.addEventListener("input", () => this.stepBy(this.slider.valueAsNumber - this.depth));
    this.canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    // A finger that goes on to scroll the page must not move the cursor, so a touch counts when it is lifted.
    this.canvas.addEventListener("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      if (event.pointerType !== "touch" && !event.button) this.pointAt(event);
    });
    this.canvas.addEventListener("pointerup", (event) => event.pointerType === "touch" && this.pointAt(event));
    this.canvas.addEventListener("pointermove", (event) => {
      const isScrolling = event.pointerType === "touch" && Math.abs(event.movementY) > Math.abs(event.movementX);
      if (event.buttons === 1 && this.canvas.hasPointerCapture(event.pointerId) && !isScrolling) this.pointAt(event);
    });
    this.redraw = oncePerFrame(() => this.draw());
    new ResizeObserver(this.redraw).observe(this.canvas);
  }

  get depth() {
    return this.plane.through.turned(this.view.cursor[this.plane.through.axis]);
  }

  /** The middle of the cursor's voxel, in voxels from the slice's upper left corner. */
  get spot() {
    return [this.plane.x, this.plane.y].map(({ axis, turned }) => turned(this.view.cursor[axis]) + 0.5);
  }

  /** How much of the canvas's side a voxel takes, in each direction. */
  get scales() {
    return [this.plane.x, this.plane.y].map(({ mm }) => this.view.zoom * mm / LONGEST_MM);
  }

  stepBy(count) {
    const { axis, turned, size } = this.plane.through;
    this.view.moveTo(this.view.cursor.with(axis, turned(clamp(this.depth + count, 0, size - 1))), this);
  }

  /** Whether the key was one of the panel's. */
  onKey(key) {
    if (key in STEP_KEYS) this.stepBy(STEP_KEYS[key]);
    return key in STEP_KEYS;
  }

  onWheel(event) {
    event.preventDefault();
    this.turn -= event.deltaY * (event.deltaMode ? WHEEL_PIXELS : 1);
    if (Math.abs(this.turn) < WHEEL_PIXELS) return;
    if (event.ctrlKey) this.view.zoomBy(Math.sign(this.turn));
    else this.stepBy(Math.sign(this.turn));
    this.turn = 0;
  }

  pointAt({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const shares = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    const voxel = [...this.view.cursor];
    [this.plane.x, this.plane.y].forEach(({ axis, turned, size }, way) => {
      voxel[axis] = turned(clamp(Math.floor(this.centre[way] + (shares[way] - 0.5) / this.scales[way]), 0, size - 1));
    });
    this.view.moveTo(voxel, this);
  }

  /** A zoomed panel centres on the cursor. The one in use only keeps it in sight, so as not to slide under the hand. */
  follow(isInUse) {
    this.centre = [this.plane.x, this.plane.y].map(({ size }, way) => {
      const [half, spot] = [0.5 / this.scales[way], this.spot[way]];
      const wanted = isInUse ? clamp(this.centre[way], spot - half, spot + half) : spot;
      return 2 * half >= size ? size / 2 : clamp(wanted, half, size - half);
    });
    const { axis } = this.plane.through;
    this.caption.textContent = `${this.plane.name}, ${"ijk"[axis]} = ${volume.picks[axis][this.view.cursor[axis]]}`;
    this.slider.value = this.depth;
    this.redraw();
  }

  draw() {
    const { canvas, plane, scales, view } = this;
    const index = view.cursor[plane.through.axis];
    const side = canvas.width = canvas.height = Math.round(canvas.clientWidth * devicePixelRatio) || canvas.width;
    const context = canvas.getContext("2d");
    const onCanvas = (point) => point.map((at, way) => side * (0.5 + (at - this.centre[way]) * scales[way]));
    context.setTransform(side * scales[0], 0, 0, side * scales[1], ...onCanvas([0, 0]));
    paint(context, plane, index, view.look);

    const [[x, y], gap] = [onCanvas(this.spot).map(Math.round), CROSSHAIR_GAP * devicePixelRatio];
    context.resetTransform();
    context.fillStyle = "#ffffff90";
    for (const start of [-side - gap, gap]) {
      context.fillRect(x + start, y, side, 1);
      context.fillRect(x, y + start, 1, side);
    }
  }
}
