// Plays the bodies and moves a cursor over the plots.
const $ = (id) => document.getElementById(id);
let yaw = data.yaw, playing = true, time = 0, before = null;

const bodies = data.bodies.map(({ name, colour, transforms, path }) => {
  const context = Object.assign($(name), { width: WIDTH, height: HEIGHT }).getContext("2d");
  return { context, colour, transforms: unpack(transforms, Int16Array), path: unpack(path, Float32Array) };
});
const frames = bodies[0].path.length / 2;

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
  bodies.forEach((body) => drawBody(body, frame, yaw));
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
