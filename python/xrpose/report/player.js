// Plays the two bodies and moves a cursor over the plots. drawBody follows body/render.py.
const [left, right, bottom, top_] = data.window;
const HEIGHT = 540, SCALE = HEIGHT / (top_ - bottom), WIDTH = Math.round((right - left) * SCALE);
const CAPSULES = data.radii.length;
const $ = (id) => document.getElementById(id);
const depth = new Float32Array(WIDTH * HEIGHT);
let yaw = data.yaw, playing = true, time = 0, before = null;

const floor = new ImageData(WIDTH, HEIGHT);
for (let i = 0; i < depth.length; i++) {
  const x = left + (i % WIDTH) / SCALE, y = top_ - Math.floor(i / WIDTH) / SCALE;
  const shade = 1 - 0.16 * Math.exp(-((x / 0.45) ** 2) - (y / 0.09) ** 2);
  floor.data.set([...data.background.map((value) => value * shade), 255], 4 * i);
}

const bodies = data.bodies.map(({ name, colour, millimetres }) => {
  Object.assign($(name), { width: WIDTH, height: HEIGHT });
  const bytes = Uint8Array.from(atob(millimetres), (letter) => letter.charCodeAt(0));
  return { context: $(name).getContext("2d"), colour, ends: new Int16Array(bytes.buffer) };
});
const frames = bodies[0].ends.length / (6 * CAPSULES);

function toPixels([x, y, z]) {
  const [a, b] = [yaw, data.pitch].map((degrees) => (degrees * Math.PI) / 180);
  [x, z] = [x * Math.cos(a) + z * Math.sin(a), z * Math.cos(a) - x * Math.sin(a)];
  [y, z] = [y * Math.cos(b) - z * Math.sin(b), z * Math.cos(b) + y * Math.sin(b)];
  return [(x / 1000 - left) * SCALE, (top_ - y / 1000) * SCALE, (z / 1000) * SCALE];
}

function drawBody({ context, colour, ends }, frame) {
  const image = new ImageData(floor.data.slice(), WIDTH), pixels = image.data;
  const [lightX, lightY, lightZ] = data.light;
  depth.fill(-Infinity);
  data.radii.forEach((radii, capsule) => {
    const at = 6 * (frame * CAPSULES + capsule);
    const [ax, ay, az] = toPixels(ends.subarray(at)), [bx, by, bz] = toPixels(ends.subarray(at + 3));
    const [near, far] = radii.map((radius) => radius * SCALE), reach = Math.max(near, far);
    const dx = bx - ax, dy = by - ay, dz = bz - az, flat = dx * dx + dy * dy + 1e-6;
    const lean = dz / Math.sqrt(flat * (flat + dz * dz)), thinnest = Math.min(near, far) ** 2;
    const span = (a, b, size) => [Math.max(Math.floor(Math.min(a, b) - reach), 0), Math.min(Math.max(a, b) + reach, size)];
    const [x0, x1] = span(ax, bx, WIDTH), [y0, y1] = span(ay, by, HEIGHT);
    for (let row = y0; row < y1; row++) {
      for (let column = x0; column < x1; column++) {
        let x = column - ax, y = row - ay, along = (x * dx + y * dy) / flat;
        const across = (x - along * dx) ** 2 + (y - along * dy) ** 2;
        along = Math.min(Math.max(along + lean * Math.sqrt(Math.max(thinnest - across, 0)), 0), 1);
        x -= along * dx;
        y -= along * dy;
        const radius = near + (far - near) * along, z = Math.sqrt(radius * radius - x * x - y * y);
        const surface = az + along * dz + z, index = row * WIDTH + column;
        if (!(surface > depth[index])) continue;
        depth[index] = surface;
        const shade = 0.62 + (0.38 * (x * lightX - y * lightY + z * lightZ)) / radius;
        for (let part = 0; part < 3; part++) pixels[4 * index + part] = colour[part] * shade;
      }
    }
  });
  context.putImageData(image, 0, 0);
}

function drawPlot({ values, step }, index) {
  const canvas = $(`plot${index}`), width = canvas.clientWidth, height = canvas.clientHeight;
  Object.assign(canvas, { width: 2 * width, height: 2 * height });
  const context = canvas.getContext("2d"), margin = 64, base = height - 18;
  const least = Math.min(0, ...values), peak = Math.max(0, ...values) || (least ? 0 : 1);
  const label = (value) => (value && Math.abs(value) < 0.01 ? value.toExponential(1) : +value.toPrecision(2));
  const seconds = values.length * step;
  const toX = (at) => margin + (at / seconds) * (width - margin - 16);
  context.scale(2, 2);
  Object.assign(context, { font: "12px system-ui, sans-serif", fillStyle: "#555", textAlign: "right" });
  context.fillText(label(peak), margin - 8, 12);
  context.fillText(label(least), margin - 8, base + 4);
  context.textAlign = "center";
  const tick = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(seconds / 8))).find((t) => t >= seconds / 8);
  for (let at = 0; at <= seconds; at += tick) context.fillText(`${+at.toPrecision(4)} s`, toX(at), height - 2);
  context.fillRect(margin, base, width - margin - 16, 0.5);
  context.fillRect(toX(time), 0, 1, base);
  context.strokeStyle = "#d9731a";
  context.beginPath();
  values.forEach((value, bin) => {
    if (value !== null) context.lineTo(toX((bin + 0.5) * step), base - ((value - least) / (peak - least)) * (base - 6));
  });
  context.stroke();
}

function show(now) {
  if (playing) time = (time + Math.max(now - (before ?? now), 0) / 1000) % (frames / data.rate);
  before = now;
  const frame = Math.min(Math.floor(time * data.rate), frames - 1);
  bodies.forEach((body) => drawBody(body, frame));
  data.plots.forEach(drawPlot);
  $("seek").value = frame;
  $("clock").textContent = `${time.toFixed(1)} s`;
}

function animate(now) {
  show(now);
  requestAnimationFrame(animate);
}

$("seek").max = frames - 1;
$("seek").oninput = (event) => (time = (Number(event.target.value) + 0.5) / data.rate);
$("play").onclick = (event) => (event.target.textContent = (playing = !playing) ? "Pause" : "Play");
$("bodies").onpointermove = (event) => (yaw += event.buttons ? event.movementX / 2 : 0);
animate(performance.now());
