// Points are drawn by WebGL. Boxes and names lie over them on a 2D canvas, which has wide lines and plain text.
"use strict";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const POINTS_IN_MOTION = 200000;
const FOCAL = 2.4;
const [low, high] = data.bounds;
const reach = Math.hypot(...high.map((value, axis) => value - low[axis])) || 1;
const camera = { target: low.map((value, axis) => (value + high[axis]) / 2), ...data.angles, distance: 1.15 * reach };
const found = data.panels.find((panel) => panel.wires.some((wire) => !wire.true));
const hidden = new Set();
const css = (color) => `rgb(${color})`;
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

// Right, up and towards the viewer.
function axes() {
  const [cos, sin, level, rise] = [Math.cos(camera.yaw), Math.sin(camera.yaw), Math.cos(camera.pitch), Math.sin(camera.pitch)];
  return [[cos, sin, 0], [-sin * rise, cos * rise, level], [sin * level, -cos * level, rise]];
}

const gl = $("points").getContext("webgl2", { antialias: false, preserveDrawingBuffer: true });
const program = gl && linked(
  `uniform mat3 axes; uniform vec3 target; uniform vec2 focal, size; uniform float distance, cut, lift;
   in vec3 pos, color; out vec3 tint;
   void main() {
     vec3 seen = (pos - target) * axes;
     float depth = distance - seen.z;
     gl_Position = pos.z > cut ? vec4(2, 2, 2, 1) : vec4(seen.xy * focal, depth - 0.004 * distance * lift, depth);
     gl_PointSize = clamp(size.x / depth, size.y, 6.0 * size.y);
     tint = color;
   }`,
  `precision mediump float; in vec3 tint; out vec4 pixel;
   void main() { if (length(gl_PointCoord - 0.5) > 0.55) discard; pixel = vec4(tint, 1); }`,
);

function linked(vertex, fragment) {
  const program = gl.createProgram();
  for (const [kind, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, `#version 300 es\n${source}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.enable(gl.DEPTH_TEST);
  return program;
}

function upload(cloud) {
  gl.bindVertexArray((cloud.vertices = gl.createVertexArray()));
  for (const [name, type] of [["pos", gl.FLOAT], ["color", gl.UNSIGNED_BYTE]]) {
    const text = atob(cloud[name]);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const location = gl.getAttribLocation(program, name);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, bytes, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, 3, type, type !== gl.FLOAT, 0, 0);
    cloud.count = bytes.length / 3;
    delete cloud[name];
  }
}

function drawPoints(view, moving) {
  const uniform = (name) => gl.getUniformLocation(program, name);
  const total = data.clouds.reduce((sum, cloud) => sum + cloud.count, 0);
  const share = moving ? Math.min(1, POINTS_IN_MOTION / total) : 1; // They are in random order.
  const spacing = (0.85 * reach) / Math.sqrt(total * share);
  gl.viewport(view.left, 0, view.width, view.height);
  gl.uniformMatrix3fv(uniform("axes"), false, axes().flat());
  gl.uniform3fv(uniform("target"), camera.target);
  gl.uniform2f(uniform("focal"), (2 * view.scale) / view.width, (2 * view.scale) / view.height);
  gl.uniform1f(uniform("distance"), camera.distance);
  gl.uniform1f(uniform("cut"), $("cut").valueAsNumber);
  for (const cloud of [...data.clouds, ...data.layers]) {
    if (hidden.has(cloud) || hidden.has(cloud.label)) continue;
    const isLayer = "name" in cloud;
    gl.uniform1f(uniform("lift"), isLayer ? 1.5 : 1); // Layers show through what is close in front of them.
    gl.uniform2f(uniform("size"), isLayer ? 0 : 1.6 * spacing * view.scale, (isLayer ? 6 : 1.5) * devicePixelRatio);
    gl.bindVertexArray(cloud.vertices);
    gl.drawArrays(gl.POINTS, 0, isLayer ? cloud.count : Math.floor(cloud.count * share));
  }
}

function drawWires(pen, view, panel) {
  const [right, up, back] = axes();
  const project = (point) => {
    const offset = point.map((value, axis) => value - camera.target[axis]);
    const scale = view.scale / (camera.distance - dot(offset, back));
    return scale > 0 && [view.left + view.width / 2 + scale * dot(offset, right), view.height / 2 - scale * dot(offset, up)];
  };
  const stroke = (pairs, color, width) => {
    pen.beginPath();
    for (const [from, to] of pairs) if (from && to) pen.moveTo(...from), pen.lineTo(...to);
    Object.assign(pen, { strokeStyle: color, lineWidth: width * devicePixelRatio }).stroke();
  };
  const write = (text, [x, y], color) => {
    pen.fillStyle = "#fffd";
    pen.fillRect(x - 2, y - 13 * devicePixelRatio, pen.measureText(text).width + 4, 17 * devicePixelRatio);
    Object.assign(pen, { fillStyle: color }).fillText(text, x, y);
  };
  const [least, names] = [$("score").valueAsNumber, []];
  for (const wire of panel.wires) {
    const weak = wire.score < least;
    if (hidden.has(wire.label) || (weak && !wire.true)) continue;
    const [corners, color] = [wire.corners.map(project), weak ? data.missed : wire.color];
    pen.setLineDash(weak ? [6, 4] : []);
    stroke(data.edges.map(([from, to]) => [corners[from], corners[to]]), css(color), 2);
    const top = corners.filter(Boolean).sort((a, b) => a[1] - b[1])[0];
    if (top && $("names").checked) names.push([wire.text + (weak ? " (missed)" : ""), top, css(color.map((level) => 0.6 * level))]);
  }
  pen.setLineDash([]);
  const rays = panel === found && data.rays[$("rays").value];
  if (rays) {
    stroke(rays.ends.map((end) => [project(rays.start), project(end)]), "#000", 1);
    pen.lineCap = "round";
    stroke(rays.anchors.map(project).map((spot) => [spot, spot && [spot[0] + 0.1, spot[1]]]), "#e0f", 8);
    pen.lineCap = "butt";
  }
  const written = []; // A name that would cover a better one is left out.
  for (const [text, [x, y], color] of names) {
    const end = x + pen.measureText(text).width;
    if (written.some((other) => x < other.end && other.x < end && Math.abs(y - other.y) < 15 * devicePixelRatio)) continue;
    write(text, [x, y], color);
    written.push({ x, y, end });
  }
  if (data.panels.length > 1) write(panel.title, [view.left + 12, 24 * devicePixelRatio], "#000");
}

function draw(moving) {
  const [width, height] = [$("wires").clientWidth, $("wires").clientHeight].map((side) => Math.floor(side * devicePixelRatio));
  if ($("wires").width !== width || $("wires").height !== height) for (const id of ["points", "wires"]) Object.assign($(id), { width, height });
  const pen = $("wires").getContext("2d");
  pen.clearRect(0, 0, width, height);
  pen.font = `${13 * devicePixelRatio}px system-ui, sans-serif`;
  gl?.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  const own = Math.floor(width / data.panels.length);
  data.panels.forEach((panel, place) => {
    const view = { left: place * own, width: own, height, scale: (FOCAL * Math.min(own, height)) / 2 };
    if (gl) drawPoints(view, moving);
    pen.save();
    pen.beginPath();
    pen.rect(view.left, 0, own, height);
    pen.clip();
    drawWires(pen, view, panel);
    pen.restore();
  });
  $("score-value").textContent = $("score").valueAsNumber.toFixed(2);
}

let frame, rest;
function redraw() {
  cancelAnimationFrame(frame);
  clearTimeout(rest);
  frame = requestAnimationFrame(() => {
    draw(true);
    rest = setTimeout(() => draw(false), 200);
  });
}

function addToggle(section, name, key, color) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: !hidden.has(key) });
  const label = $(section).appendChild(document.createElement("label"));
  box.style.accentColor = color;
  box.oninput = () => (box.checked ? hidden.delete(key) : hidden.add(key));
  label.append(box, ` ${name}`);
}

document.title = $("title").textContent = data.title;
$("summary").textContent = gl ? "" : "This browser lacks WebGL 2, so it shows no points.";
$("scoring").hidden = !found;
$("casting").hidden = !data.rays.length;
Object.assign($("score"), { min: Math.floor(100 * data.weakest) / 100, value: data.minScore });
Object.assign($("cut"), { min: low[2], max: Math.max(high[2] + 0.5, data.cut), value: data.cut });
for (const { name, label, color } of data.classes) addToggle("classes", name, label, css(color));
data.layers.forEach((layer, place) => addToggle("layers", layer.name, place ? hidden.add(layer) && layer : layer, ""));
data.rays.forEach((_, row) => $("rays").add(new Option(found.wires[row].text, row, false, row === 0)));
if (gl) [...data.clouds, ...data.layers].forEach(upload);

$("wires").onpointerdown = (event) => $("wires").setPointerCapture(event.pointerId);
$("wires").oncontextmenu = (event) => event.preventDefault();
$("wires").onpointermove = ({ buttons, shiftKey, movementX, movementY }) => {
  if (!buttons) return;
  if (shiftKey || buttons > 1) {
    const [right, up] = axes();
    const step = (2 * camera.distance) / FOCAL / $("wires").clientHeight;
    camera.target = camera.target.map((value, axis) => value + step * (movementY * up[axis] - movementX * right[axis]));
  } else {
    camera.yaw -= movementX / 150;
    camera.pitch = Math.max(-1.57, Math.min(1.57, camera.pitch + movementY / 150));
  }
  redraw();
};
$("wires").onwheel = (event) => {
  event.preventDefault();
  camera.distance *= Math.exp(Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 600, 0.2));
  redraw();
};
addEventListener("input", redraw);
addEventListener("resize", redraw);
draw(false);
