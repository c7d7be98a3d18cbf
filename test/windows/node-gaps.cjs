// Loaded by every Node under Wine 8, to close two of its gaps.

// It lacks TCP_KEEPALIVE, so each connection of npm's or fetch's would fail.
process.getBuiltinModule("node:net").Socket.prototype.setKeepAlive = function () {
  return this;
};

// It reports success and makes no link. Windows refuses, unless Developer Mode is on.
process.getBuiltinModule("node:fs").symlinkSync = () => {
  throw Object.assign(new Error("EPERM: operation not permitted, symlink"), { code: "EPERM" });
};
