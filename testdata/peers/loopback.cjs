// Loaded before each peer. Two of them listen on every interface with no option to say otherwise, and one fetches a catalogue at start.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (where, ...rest) {
  const port = Number(where?.port ?? where);
  return listen.call(this, port, "127.0.0.1", ...rest.filter((argument) => typeof argument === "function"));
};

// A failed fetch would be tried again with curl, so this one answers.
globalThis.fetch = async () => new Response(null, { status: 503 });
