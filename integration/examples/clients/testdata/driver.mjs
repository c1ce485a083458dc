// Runs the client by the commands that clients_test.go describes.
import { createInterface } from "node:readline";
import { Uidgen } from "../../../../examples/clients/uidgen.mjs";

// Like the fetch of a Next.js 14 page, this one repeats a reply, whatever the method, unless told not to.
const [plainFetch, replies] = [fetch, new Map()];
globalThis.fetch = async (url, options) => {
  if (options?.cache === "no-store") return plainFetch(url, options);
  if (!replies.has(url)) replies.set(url, await (await plainFetch(url, options)).text());
  return new Response(replies.get(url));
};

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
