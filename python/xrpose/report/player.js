// Plays the bodies, and moves a cursor over the time bar and the plots.
const $ = (id) => document.getElementById(id);
const RED = "#c62828";
let yaw = data.yaw, playing = true, time = 0, before = null;

function body(id, motion) {
  const context = Object.assign($(id), { width: WIDTH, height: HEIGHT }).getContext("2d");
  return { context, angles: unpack(motion.angles, Int16Array), path: unpack(motion.path, Float32Array) };
}

const people = data.people.map((person, index) => ({
  ...person,
  sent: person.sent && body(`sent${index || ""}`, person.sent),
  received: body(`received${index || ""}`, person.received),
  lost: unpack(person.lost, Uint8Array),
  losses: unpack(person.lane.losses, Uint8Array),
}));

// A context that is sharp on any screen, and measures in the page's pixels.
function surface(id) {
  const canvas = $(id), width = canvas.clientWidth, height = canvas.clientHeight;
  const context = Object.assign(canvas, { width: 2 * width, height: 2 * height }).getContext("2d");
  context.scale(2, 2);
  context.font = "12px system-ui, sans-serif";
  return { context, width, height };
}

function write({ context }, text, fillStyle) {
  Object.assign(context, { font: `600 ${11 + HEIGHT / 45}px system-ui, sans-serif`, textAlign: "center", fillStyle });
  context.fillText(text, WIDTH / 2, 12 + HEIGHT / 30);
}

function drawPerson({ start, end, colour, sent, received, lost }) {
  const frame = Math.floor((time - start) * data.rate + 1e-6);
  if (frame < 0 || frame >= lost.length) {
    for (const each of [sent, received]) each?.context.putImageData(backdrop, 0, 0);
    return write(received, frame < 0 ? "not yet heard" : time < end ? "not on this page" : "ended", "#777");
  }
  if (Number.isFinite(sent?.path[2 * frame])) drawBody(sent, frame, data.sent, yaw);
  else sent?.context.putImageData(backdrop, 0, 0);
  drawBody(received, frame, lost[frame] ? data.lost : colour, yaw);
  if (lost[frame]) write(received, "lost", RED);
}

function drawLanes() {
  const pitch = people.length > 8 ? 4 : 12;
  $("lanes").style.height = `${pitch * people.length}px`;
  const { context, width } = surface("lanes"), scale = width / data.seconds;
  people.forEach(({ start, end, colour, losses, lane }, row) => {
    context.fillStyle = `rgba(${colour}, 0.3)`;
    context.fillRect(start * scale, row * pitch, (end - start) * scale, 0.8 * pitch);
    context.fillStyle = RED;
    losses.forEach((share, bin) => {
      const tall = 0.8 * pitch * (0.4 + (0.6 * share) / 255), x = (start + bin * lane.step) * scale;
      if (share) context.fillRect(x, (row + 0.8) * pitch - tall, lane.step * scale + 0.7, tall);
    });
  });
}

// Everyone's losses as one row of pixels, to stretch behind each plot.
const outages = Object.assign(document.createElement("canvas"), { width: 2000, height: 1 });
for (const { start, losses, lane } of people) {
  const context = Object.assign(outages.getContext("2d"), { fillStyle: RED }), scale = outages.width / data.seconds;
  losses.forEach((share, bin) => {
    context.globalAlpha = (0.2 * share) / 255 / people.length ** 0.7;
    const [from, to] = [bin, bin + 1].map((edge) => Math.round((start + edge * lane.step) * scale));
    context.fillRect(from, 0, to - from, 1);
  });
}

function drawPlot(lines, index) {
  const { context, width, height } = surface(`plot${index}`), margin = 64, base = height - 18;
  const extreme = (pick) => pick(0, ...lines.map(({ values }) => pick(...values)));
  const least = extreme(Math.min), peak = extreme(Math.max) || (least ? 0 : 1);
  const label = (value) => (value && Math.abs(value) < 0.01 ? value.toExponential(1) : +value.toPrecision(2));
  const toX = (at) => margin + (at / data.seconds) * (width - margin - 16);
  context.drawImage(outages, margin, 0, width - margin - 16, base);
  Object.assign(context, { fillStyle: "#555", textAlign: "right" });
  context.fillText(label(peak), margin - 8, 12);
  context.fillText(label(least), margin - 8, base + 4);
  context.textAlign = "center";
  const rough = data.seconds / 8, tick = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(rough))).find((t) => t >= rough);
  for (let at = 0; at <= data.seconds; at += tick) context.fillText(`${+at.toPrecision(4)} s`, toX(at), height - 2);
  context.fillRect(margin, base, width - margin - 16, 0.5);
  context.fillRect(toX(time), 0, 1, base);
  for (const at of data.changes) for (let y = 0; y < base; y += 6) context.fillRect(toX(at), y, 0.7, 3);
  for (const { values, step, start, colour } of lines) {
    Object.assign(context, { strokeStyle: colour, lineCap: "round" });
    context.beginPath();
    // A stretch without a measurement breaks the line.
    values.forEach((value, bin) => {
      if (value === null) return;
      const x = toX(start + (bin + 0.5) * step), y = base - ((value - least) / (peak - least)) * (base - 6);
      if ((values[bin - 1] ?? null) === null) context.moveTo(x - 0.5, y);
      context.lineTo(x, y);
    });
    context.stroke();
  }
}

function show(now) {
  if (playing) time = (time + Math.max(now - (before ?? now), 0) / 1000) % data.seconds;
  before = now;
  people.forEach(drawPerson);
  data.plots.forEach(drawPlot);
  $("seek").value = Math.floor(time * data.rate);
  $("clock").textContent = `${time.toFixed(1)} s`;
}

function animate(now) {
  show(now);
  requestAnimationFrame(animate);
}

$("seek").max = Math.ceil(data.seconds * data.rate - 1e-6) - 1;
$("seek").oninput = (event) => (time = (Number(event.target.value) + 0.5) / data.rate);
$("play").onclick = (event) => (event.target.textContent = (playing = !playing) ? "Pause" : "Play");
$("bodies").onpointermove = (event) => (yaw += event.buttons ? event.movementX / 2 : 0);
addEventListener("resize", drawLanes);
drawLanes();
animate(performance.now());
