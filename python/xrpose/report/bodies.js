// Skins a mesh and draws it with a depth buffer, so that the page needs no graphics driver.
// The camera, light and shadow come from body/render.py, through `data`.
const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
const [rowShadow, columnShadow] = data.shadow.map((factors) => unpack(factors, Float32Array));
const HEIGHT = rowShadow.length, WIDTH = columnShadow.length;
const [left, , bottom, top_] = data.window, SCALE = HEIGHT / (top_ - bottom);
const [rest, normals, weights] = ["vertices", "normals", "weights"].map((key) => unpack(data.skin[key], Float32Array));
const faces = unpack(data.skin.faces, Uint16Array), joints = unpack(data.skin.joints, Uint8Array);
const COUNT = rest.length / 3, INFLUENCES = joints.length / COUNT;
const depth = new Float32Array(WIDTH * HEIGHT), points = new Float32Array(4 * COUNT);

const IDENTITY = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
const backdrop = new ImageData(WIDTH, HEIGHT);
for (let i = 0; i < depth.length; i++) {
  const shade = 1 - rowShadow[Math.floor(i / WIDTH)] * columnShadow[i % WIDTH];
  backdrop.data.set([...data.background.map((value) => value * shade), 255], 4 * i);
}

// The camera's three axes in the world.
function cameraAxes(yaw) {
  const [a, b] = [yaw, data.pitch].map((degrees) => (degrees * Math.PI) / 180);
  const [sa, ca, sb, cb] = [Math.sin(a), Math.cos(a), Math.sin(b), Math.cos(b)];
  return [[ca, 0, sa], [sa * sb, cb, -ca * sb], [-sa * cb, sb, ca * cb]];
}

// Rodrigues' formula: an axis-angle rotation as a row-major matrix.
function rotation(turn) {
  const angle = Math.hypot(...turn) || 1e-9, [x, y, z] = turn.map((part) => part / angle);
  const s = Math.sin(angle), c = Math.cos(angle), t = 1 - c;
  return [t * x * x + c, t * x * y - s * z, t * x * z + s * y, t * x * y + s * z, t * y * y + c, t * y * z - s * x, t * x * z - s * y, t * y * z + s * x, t * z * z + c];
}

// What each joint does to a vertex of the T-pose, as 24 matrices of 3 x 4, with the root at zero.
function jointTransforms(angles) {
  const all = new Float32Array(12 * 24);
  data.skin.parents.forEach((parent, joint) => {
    const local = rotation([0, 1, 2].map((k) => angles[3 * joint + k] / data.unit)), pivot = data.skin.pivots[joint];
    for (let row = 0; row < 3; row++) {
      const at = 12 * joint + 4 * row;
      const above = joint ? all.subarray(12 * parent + 4 * row) : [...IDENTITY[row], -pivot[row]];
      all[at + 3] = above[3];
      for (let k = 0; k < 3; k++) {
        all[at + k] = above[0] * local[k] + above[1] * local[3 + k] + above[2] * local[6 + k];
        all[at + 3] += (above[k] - all[at + k]) * pivot[k];
      }
    }
  });
  return all;
}

// Fills `points` with each vertex's column, row, depth and brightness.
function pose(transforms, [across, up, near]) {
  const light = [0, 1, 2].map((k) => across[k] * data.light[0] + up[k] * data.light[1] + near[k] * data.light[2]);
  const position = [0, 0, 0], dot = (axis) => axis[0] * position[0] + axis[1] * position[1] + axis[2] * position[2];
  let lowest = Infinity;
  for (let v = 0; v < COUNT; v++) {
    let lit = 0;
    position.fill(0);
    for (let i = v * INFLUENCES; i < (v + 1) * INFLUENCES; i++) {
      const weight = weights[i];
      for (let k = 0, at = 12 * joints[i]; k < 3; k++, at += 4) {
        const a = transforms[at], b = transforms[at + 1], c = transforms[at + 2];
        position[k] += weight * (a * rest[3 * v] + b * rest[3 * v + 1] + c * rest[3 * v + 2] + transforms[at + 3]);
        lit += weight * light[k] * (a * normals[3 * v] + b * normals[3 * v + 1] + c * normals[3 * v + 2]);
      }
    }
    lowest = Math.min(lowest, position[1]);
    points[4 * v] = (dot(across) - left) * SCALE;
    points[4 * v + 1] = (top_ - dot(up)) * SCALE;
    points[4 * v + 2] = dot(near);
    points[4 * v + 3] = data.ambient + (1 - data.ambient) * lit;
  }
  for (let v = 0; v < COUNT; v++) points[4 * v + 1] += lowest * up[1] * SCALE;
}

function drawTriangle(pixels, colour, a, b, c) {
  const ax = points[a], ay = points[a + 1];
  const bx = points[b] - ax, by = points[b + 1] - ay, cx = points[c] - ax, cy = points[c + 1] - ay;
  const area = bx * cy - by * cx;
  if (area >= 0) return;
  const x0 = Math.max(Math.ceil(ax + Math.min(0, bx, cx)), 0), x1 = Math.min(ax + Math.max(0, bx, cx), WIDTH - 1);
  const y0 = Math.max(Math.ceil(ay + Math.min(0, by, cy)), 0), y1 = Math.min(ay + Math.max(0, by, cy), HEIGHT - 1);
  for (let y = y0; y <= y1; y++) {
    for (let x = x0; x <= x1; x++) {
      const s = ((x - ax) * cy - (y - ay) * cx) / area, t = (bx * (y - ay) - by * (x - ax)) / area, r = 1 - s - t;
      const z = r * points[a + 2] + s * points[b + 2] + t * points[c + 2], index = y * WIDTH + x;
      if (Math.min(r, s, t) < -1e-4 || z <= depth[index]) continue;
      depth[index] = z;
      const shade = r * points[a + 3] + s * points[b + 3] + t * points[c + 3];
      for (let part = 0; part < 3; part++) pixels[4 * index + part] = colour[part] * shade;
    }
  }
}

// The camera follows the body, so marks on the floor show its travel.
function drawFloor(pixels, [x, z], [across, up]) {
  for (let i = Math.ceil(4 * (x - 0.8)); i <= 4 * (x + 0.8); i++) {
    for (let j = Math.ceil(4 * (z - 0.8)); j <= 4 * (z + 0.8); j++) {
      const dx = i / 4 - x, dz = j / 4 - z, column = Math.round((dx * across[0] + dz * across[2] - left) * SCALE);
      const at = 4 * (Math.round((top_ - dx * up[0] - dz * up[2]) * SCALE) * WIDTH + column);
      if (Math.hypot(dx, dz) < 0.8) for (const row of [0, 4 * WIDTH]) pixels.set([150, 150, 150, 255, 150, 150, 150, 255, 150, 150, 150], at + row);
    }
  }
}

function drawBody({ context, angles, path }, frame, colour, yaw) {
  const image = new ImageData(backdrop.data.slice(), WIDTH), axes = cameraAxes(yaw);
  depth.fill(-Infinity);
  drawFloor(image.data, path.subarray(2 * frame), axes);
  pose(jointTransforms(angles.subarray(72 * frame)), axes);
  for (let f = 0; f < faces.length; f += 3) drawTriangle(image.data, colour, 4 * faces[f], 4 * faces[f + 1], 4 * faces[f + 2]);
  context.putImageData(image, 0, 0);
}
