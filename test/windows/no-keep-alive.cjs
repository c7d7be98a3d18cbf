// Loaded by every Node under Wine. Wine 8 lacks TCP_KEEPALIVE, so each connection of npm's or fetch's would fail.
process.getBuiltinModule("node:net").Socket.prototype.setKeepAlive = function () {
  return this;
};
