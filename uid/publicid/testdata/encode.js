// A second implementation of format version 1, which shares no code with the first.
// It reads lines of "KEY PREFIX ID", and prints each ID's public form.
const { createCipheriv, createHash } = require("node:crypto");
const { readFileSync } = require("node:fs");

function encode(key, prefix, id) {
  const block = Buffer.alloc(16);
  block.writeBigInt64BE(id);
  createHash("sha256").update(prefix).digest().copy(block, 8, 0, 8);
  const sealed = createCipheriv("aes-256-ecb", key, null).setAutoPadding(false).update(block);
  const digits = BigInt("0x" + sealed.toString("hex")).toString(32).padStart(26, "0");
  return prefix + "_" + digits.replace(/./g, (d) => "0123456789abcdefghjkmnpqrstvwxyz"[parseInt(d, 32)]);
}

for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  const [key, prefix, id] = line.split(" ");
  console.log(encode(Buffer.from(key, "hex"), prefix, BigInt(id)));
}
