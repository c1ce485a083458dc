// Runs the client by the commands that clients_test.go describes.
import { createInterface } from "node:readline";
import { Uidgen } from "../uidgen.mjs";

const ids = new Uidgen(process.argv.slice(2));
for await (const line of createInterface({ input: process.stdin })) {
  const [command, n] = line.split(" ");
  if (command === "shift") {
    const now = Date.now;
    Date.now = () => now() + Number(n);
    console.log();
  } else {
    const calls = Promise.all(Array.from({ length: Number(n) }, () => ids.next()));
    console.log(await calls.then((got) => got.join(" "), (e) => `error: ${e.message}: ${e.cause}`.replaceAll("\n", " ")));
  }
}
