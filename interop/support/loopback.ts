// Preloaded into a server that would listen on every interface. It gets a free loopback port
// instead, and its origin is the first line of output.

import { type AddressInfo, Server } from "node:net";

const listen: (options: { host: string; port: number }) => Server = Server.prototype.listen;
const print = console.log;
console.log = console.error = () => {};

Server.prototype.listen = function (this: Server): Server {
  return listen.call(this, { host: "127.0.0.1", port: 0 }).once("listening", () => {
    const { address, port } = this.address() as AddressInfo;
    print(`http://${address}:${port}`);
  });
};
