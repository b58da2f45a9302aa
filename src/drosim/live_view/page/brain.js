// The brain in 3D. Points are projected here and drawn as pixels, so it needs no graphics card:
// the faint brain is drawn again only when the camera moves, and a frame adds only the lit cells.
import { THREE, OrbitControls } from "nicegui-scene";

const GROUND = [7, 9, 14];
const SHADE = [120, 150, 200];
const HEAT = [[70, 40, 150], [200, 60, 130], [255, 140, 50], [255, 250, 190]];
const CLICK_PIXELS = 10;

function heatOf(level) {
  const at = Math.min((level / 255) * (HEAT.length - 1), HEAT.length - 1.001);
  const [low, high] = [HEAT[Math.floor(at)], HEAT[Math.floor(at) + 1]];
  return low.map((value, i) => Math.round(value + (high[i] - value) * (at % 1)));
}

const packed = ([r, g, b]) => ((255 << 24) | (b << 16) | (g << 8) | r) >>> 0;
const COLOURS = Uint32Array.from({ length: 256 }, (_, level) => packed(heatOf(level)));
const SHADES = Uint32Array.from({ length: 256 }, (_, level) =>
  packed(GROUND.map((ground, i) => Math.round(ground + ((SHADE[i] - ground) * level) / 400))),
);

class Picture {
  constructor(canvas, numbers, { cells, labels, brightest }) {
    Object.assign(this, { canvas, labels, brightest });
    this.points = numbers.subarray(0, 3 * cells);
    this.surface = numbers.subarray(3 * cells);
    this.onScreen = new Float32Array(2 * cells);
    this.lit = new Uint32Array(0);
    this.marked = [];
    this.context = canvas.getContext("2d", { alpha: false });
    this.camera = new THREE.OrthographicCamera();
    this.camera.up.set(0, -1, 0);
    this.camera.position.set(0, 0, -5);
    this.controls = new OrbitControls(this.camera, canvas);
    this.controls.addEventListener("change", () => this.drawSoon(true));
    new ResizeObserver(() => this.drawSoon(true)).observe(canvas);
  }

  drawSoon(hasMoved) {
    this.hasMoved ||= hasMoved;
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      if (this.canvas.clientWidth && this.canvas.clientHeight) this.draw();
      this.onDrawn?.();
    });
  }

  // Sizes the canvas and the camera, and returns a function from a place to its pixel.
  projection() {
    const { canvas, camera } = this;
    this.scale = Math.min(window.devicePixelRatio, 2);
    const width = (canvas.width = Math.round(canvas.clientWidth * this.scale));
    const height = (canvas.height = Math.round(canvas.clientHeight * this.scale));
    this.tallest ??= this.points.reduce((most, y, i) => (i % 3 == 1 && Math.abs(y) > most ? Math.abs(y) : most), 0);
    const across = 1.1 * Math.max(1, ((this.tallest + 0.08) * width) / height);
    const down = (across * height) / width;
    Object.assign(camera, { left: -across, right: across, top: down, bottom: -down });
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld();
    const m = new THREE.Matrix4().multiplyMatrices(camera.projectionMatrix, camera.matrixWorldInverse).elements;
    return (from, at, to, place) => {
      const x = from[at], y = from[at + 1], z = from[at + 2];
      to[place] = ((1 + m[0] * x + m[4] * y + m[8] * z + m[12]) * width) / 2;
      to[place + 1] = ((1 - m[1] * x - m[5] * y - m[9] * z - m[13]) * height) / 2;
    };
  }

  // The cells are a haze, and a surface shows most where it is seen from its edge.
  drawGround() {
    const project = (this.project = this.projection());
    const { points, surface, onScreen } = this;
    const { width, height } = this.canvas;
    const density = new Float32Array(width * height);
    const size = Math.round(this.scale * (points.length < 30000 ? 3 : 2));
    const add = (x, y, amount) => {
      if (!(x >= 0 && y >= 0 && x < width - size && y < height - size)) return;
      for (let row = 0, at = (y | 0) * width + (x | 0); row < size; row++, at += width)
        for (let i = 0; i < size; i++) density[at + i] += amount;
    };
    const each = Math.min(0.6, (surface.length ? 3000 : 45000) / points.length) * this.camera.zoom;
    for (let i = 0; i < onScreen.length / 2; i++) {
      project(points, 3 * i, onScreen, 2 * i);
      add(onScreen[2 * i], onScreen[2 * i + 1], each);
    }
    const view = this.camera.getWorldDirection(new THREE.Vector3());
    const pixel = [0, 0];
    for (let at = 0; at < surface.length; at += 6) {
      const facing = Math.abs(surface[at + 3] * view.x + surface[at + 4] * view.y + surface[at + 5] * view.z);
      project(surface, at, pixel, 0);
      add(pixel[0], pixel[1], (0.035 + 0.22 * (1 - facing) ** 2) * this.camera.zoom);
    }
    this.ground = new Uint32Array(density.length);
    for (let i = 0; i < density.length; i++) this.ground[i] = SHADES[((255 * density[i]) / (1 + density[i])) | 0];
    this.image = this.context.createImageData(width, height);
  }

  draw() {
    if (this.hasMoved || !this.ground) this.drawGround();
    this.hasMoved = false;
    const { onScreen, lit, scale } = this;
    const { width, height } = this.canvas;
    const pixels = new Uint32Array(this.image.data.buffer);
    pixels.set(this.ground);
    const dot = (cell, size, colour) => {
      const x = Math.round(onScreen[2 * cell] - size / 2), y = Math.round(onScreen[2 * cell + 1] - size / 2);
      if (!(x >= 0 && y >= 0 && x < width - size && y < height - size)) return;
      for (let row = 0, at = y * width + x; row < size; row++, at += width) pixels.fill(colour, at, at + size);
    };
    const large = lit.length < 3000 ? 1 : 0;
    const markSize = this.marked.length < 20 ? 9 : this.marked.length < 1000 ? 5 : 2;
    for (const cell of this.marked) dot(cell, Math.round(markSize * scale), packed([40, 190, 200]));
    // The brighter come last, and are larger.
    for (const band of [0, 1, 2, 3])
      for (const word of lit)
        if ((word & 255) >> 6 == band) dot(word >>> 8, Math.round(scale * (1 + large + (band > 0) + (band > 2))), COLOURS[word & 255]);
    this.context.putImageData(this.image, 0, 0);
    this.drawLabels();
  }

  drawLabels() {
    const { context, scale } = this;
    Object.assign(context, { font: `${12 * scale}px sans-serif`, fillStyle: "#aab3c2", textAlign: "center" });
    const pixel = [0, 0];
    for (const label of this.labels) {
      this.project(label, 1, pixel, 0);
      context.fillText(label[0], ...pixel);
    }
    const [x, y] = [40 * scale, this.canvas.height - 16 * scale];
    context.fillText("1", x - 10 * scale, y + 8 * scale);
    context.fillText(`${this.brightest} Hz`, x + 128 * scale, y + 8 * scale);
    for (let step = 0; step < 25; step++) {
      context.fillStyle = `rgb(${heatOf((step * 255) / 24)})`;
      context.fillRect(x + 4 * step * scale, y, 4 * scale, 8 * scale);
    }
  }

  // A lit cell near the click, or else any; -1 if there is none.
  cellAt(x, y) {
    const nearest = (cells) => {
      let [best, least] = [-1, CLICK_PIXELS * this.scale];
      for (const cell of cells) {
        const far = Math.hypot(this.onScreen[2 * cell] - x * this.scale, this.onScreen[2 * cell + 1] - y * this.scale);
        if (far < least) [best, least] = [cell, far];
      }
      return best;
    };
    const lit = nearest(this.lit.map((word) => word >>> 8));
    return lit >= 0 ? lit : nearest(Array(this.onScreen.length / 2).keys());
  }
}

export default {
  template: `<div class="brain"><canvas ref="canvas" role="img" aria-label="The brain, lit by its activity"></canvas></div>`,
  props: { cells: Number, labels: Array, brightest: Number },
  async mounted() {
    const canvas = this.$refs.canvas;
    const numbers = new Float32Array(await (await fetch("places")).arrayBuffer());
    const picture = (this.picture = new Picture(canvas, numbers, this.$props));
    let down = [0, 0];
    canvas.addEventListener("pointerdown", (event) => (down = [event.offsetX, event.offsetY]));
    canvas.addEventListener("click", ({ offsetX: x, offsetY: y }) => {
      const cell = Math.hypot(x - down[0], y - down[1]) < 4 ? picture.cellAt(x, y) : -1;
      if (cell >= 0) this.$emit("pick", cell);
    });
    this.connect();
  },
  methods: {
    connect() {
      const { picture } = this;
      const canvas = this.$refs.canvas;
      const socket = new WebSocket(new URL("frames", location.href).href.replace("http", "ws"));
      socket.binaryType = "arraybuffer";
      socket.onclose = () => setTimeout(() => this.connect(), 2000);
      socket.onmessage = ({ data }) => {
        const words = new Uint32Array(data);
        picture.lit = words.subarray(1);
        picture.onDrawn = () => {
          picture.onDrawn = null;
          // What has been drawn, for tests and benchmarks.
          Object.assign(canvas.dataset, { frames: +(canvas.dataset.frames ?? 0) + 1, answered: words[0], lit: picture.lit.length });
          if (socket.readyState == WebSocket.OPEN) socket.send("next");
        };
        picture.drawSoon(false);
      };
    },
    mark(cells) {
      if (!this.picture) return;
      this.picture.marked = cells;
      this.picture.drawSoon(false);
    },
  },
};
