import { Server } from "node:net";

// server-everything listens on every interface, and one of its tools returns the environment. This keeps it on loopback.
const { listen } = Server.prototype;
Server.prototype.listen = function (_port, callback) {
  this.once("listening", () => console.log(`bound to ${this.address().address}:${this.address().port}`));
  return listen.call(this, 0, "127.0.0.1", callback);
};
