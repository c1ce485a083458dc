// A client of `uidgen serve`. Share one among all callers:
//
//   const ids = new Uidgen(["http://a:8543", "http://b:8543"]);
//   const id = await ids.next(); // a string, since a Number would round it
import { setTimeout as sleep } from "node:timers/promises";

const MAX_AGE = 1000; // of a batch, in ms; so also the timeout of a request
const CALL_TIMEOUT = 10_000; // a call fails once it has waited this long, and no call was served meanwhile

export class Uidgen {
  #replicas; #ids = []; #askedAt = 0; #askedAtWall = 0; #servedAt = 0; #failure;
  #lastCall = Promise.resolve();

  constructor(urls, batch = 100) {
    this.#replicas = urls.map((url) => ({ url: `${url.replace(/\/$/, "")}/ids?count=${batch}`, retryAt: 0 }));
  }

  // Calls take turns. If all waited for the same batch, each batch would wake them all.
  next() {
    const calledAt = performance.now();
    const id = this.#lastCall.then(() => this.#take(calledAt));
    this.#lastCall = id.catch(() => {});
    return id;
  }

  async #take(calledAt) {
    const deadline = Math.max(calledAt, this.#servedAt) + CALL_TIMEOUT;
    while (this.#ids.length === 0 || this.#age() > MAX_AGE) {
      const replica = this.#replicas.reduce((a, b) => (b.retryAt < a.retryAt ? b : a));
      if (Math.max(replica.retryAt, performance.now()) > deadline) {
        throw new Error("uidgen: no replica gives IDs", { cause: this.#failure });
      }
      await this.#fetch(replica);
    }
    this.#servedAt = performance.now();
    return this.#ids.pop();
  }

  // The monotonic clock can stop during a suspension, and the wall clock can be set back.
  #age() {
    return Math.max(performance.now() - this.#askedAt, Math.abs(Date.now() - this.#askedAtWall));
  }

  async #fetch(replica) {
    if (replica.retryAt > performance.now()) await sleep(replica.retryAt - performance.now());
    [this.#ids, this.#askedAt, this.#askedAtWall] = [[], performance.now(), Date.now()];
    let reply;
    try {
      // A cached reply would repeat IDs. Proxies do not cache a POST, but Next.js does, unless told not to.
      reply = await fetch(replica.url, { method: "POST", cache: "no-store", signal: AbortSignal.timeout(MAX_AGE) });
      if (reply.status !== 200) throw new Error(`${replica.url}: ${reply.status} ${await reply.text()}`);
      this.#ids = (await reply.json()).ids.reverse();
    } catch (failure) {
      this.#failure = failure;
      replica.retryAt = performance.now() + 1000 * (Number(reply?.headers.get("Retry-After")) || 1);
    }
  }
}
