// Sends 8-bit grey frames from standard input to `streamgate run`, and prints each change of the
// gate. It needs only docs/wire.md.
//
//   npm install
//   ffmpeg -re -i scan.mp4 -s 320x240 -f rawvideo -pix_fmt gray - | node client.mjs 320x240
//
// After the size may come the view's name, the frames' URL and the results' URL.

import { decode, encode } from "@msgpack/msgpack";
import { Subscriber, XPublisher } from "zeromq";

const LONGEST_SILENCE = 0.5; // seconds
const DRIFT = 2e-4; // the rate at which two machines' clocks may run apart

const [size, view = "video", framesUrl = "tcp://127.0.0.1:5555", resultsUrl = "tcp://127.0.0.1:5556"] =
  process.argv.slice(2);
if (!/^[1-9]\d*x[1-9]\d*$/.test(size)) {
  console.error("usage: node client.mjs WIDTHxHEIGHT [VIEW [FRAMES_URL [RESULTS_URL]]]");
  process.exit(2);
}
const [width, height] = size.split("x").map(Number);
const now = () => performance.now() / 1000;

let isOpen;
let expiry;

// Drive your equipment from here. An open gate closes by itself unless it is renewed in time.
function setGate(seconds) {
  clearTimeout(expiry);
  const open = seconds > 0;
  if (open) expiry = setTimeout(setGate, 1000 * seconds, 0);
  if (open !== isOpen) console.log(open ? "open" : "closed");
  isOpen = open;
}

async function readGate(socket) {
  let quickest = Infinity; // the least (our clock - the service's), as for a message with no delay
  let lastSent = -Infinity;
  for await (const [topic, body] of socket) {
    const message = decode(body);
    if (message.v !== 1) throw new Error(`the service speaks version ${message.v}`);
    const offset = now() - message.sent;
    const step = message.sent - lastSent; // far below zero if its machine has restarted
    quickest = step < -1 ? offset : Math.min(quickest + DRIFT * Math.max(step, 0), offset);
    lastSent = message.sent;
    const votes = message.reference !== null && message.status !== "polarity_unknown";
    if (topic.toString() !== "status/" && !votes) continue;
    const left = Math.min(message.valid_for, LONGEST_SILENCE) - (offset - quickest);
    setGate(message.open === true ? left : 0);
  }
}

async function sendFrames(socket) {
  await socket.bind(framesUrl);
  await socket.receive(); // the service's subscription, before which frames would be dropped
  let seq = 0;
  let unsent = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    unsent = Buffer.concat([unsent, chunk]);
    for (; unsent.length >= width * height; unsent = unsent.subarray(width * height)) {
      const header = { v: 1, view, seq: seq++, time: now(), shape: [height, width], dtype: "|u1" };
      await socket.send([`frame/${view}/`, encode(header), unsent.subarray(0, width * height)]);
    }
  }
}

const frames = new XPublisher({ linger: 1000 });
const results = new Subscriber();
results.subscribe("result/", "status/");
results.connect(resultsUrl);
setGate(0);
try {
  await Promise.race([readGate(results), sendFrames(frames)]);
} finally {
  results.close();
  frames.close();
  setGate(0);
}
