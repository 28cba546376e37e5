import { expect, test } from "vitest";
import { allowsName, isPublicAddress, passageFor } from "../../src/sandbox/egress/policy.ts";

// Pure functions only: nothing here connects.

test.each([
  ...[
    "127.0.0.1",
    "0.0.0.0",
    "10.1.2.3",
    "172.16.0.1",
    "192.168.1.1",
    "169.254.169.254",
    "100.100.100.200",
    "192.0.0.192",
  ],
  ...[
    "224.0.0.1",
    "255.255.255.255",
    "::",
    "::1",
    "fe80::1",
    "fd00::1",
    "::ffff:10.0.0.1",
    "64:ff9b::a00:1",
    "2002:a00:1::",
    "::a00:1",
  ],
])("%s is not public", (address) => expect(isPublicAddress(address)).toBe(false));

test.each(["93.184.216.34", "172.32.0.1", "198.18.0.1", "2606:2800::1", "64:ff9b::5db8:d822"])(
  "%s is public",
  (address) => expect(isPublicAddress(address)).toBe(true),
);

test.each([
  ["a.test", 443, true],
  ["b.a.test", 443, false],
  ["x.wild.test", 80, true],
  ["notwild.test", 80, false],
  ["db.test", 5432, true],
  ["db.test", 22, false],
])("%s:%i is allowed: %s", (host, port, expected) => {
  const policy = { anyPublicHost: false, hosts: ["a.test", "*.wild.test", "db.test:5432"], operatorHosts: [] };
  expect(allowsName(policy, { host, port })).toBe(expected);
});

const GIT_FETCH = { "content-type": "application/x-git-upload-pack-request" };
const grant = { origin: "https://own.test", covers: ({ pathname }) => pathname.startsWith("/team/") };

test.each([
  ["GET https://packages.test/a", {}, "download"],
  ["GET https://packages.test/a", { "transfer-encoding": "chunked" }, "upload"],
  ["PUT https://packages.test/a", {}, "upload"],
  ["POST https://packages.test/a.git/git-upload-pack", GIT_FETCH, "download"],
  ["POST https://packages.test/a.git/git-upload-pack", {}, "upload"],
  ["POST https://packages.test/assets?name=/git-upload-pack", GIT_FETCH, "upload"],
  ["GET https://packages.test/a.git/info/refs?service=git-receive-pack", {}, "upload"],
  ["POST https://packages.test/-/npm/v1/security/advisories/bulk", { "content-type": "application/json" }, "download"],
  ["PUT https://open.test/a", {}, "open"],
  ["GET https://other.test/a", {}, "closed"],
  ["GET https://own.test/team/@scope%2fname", {}, "granted"],
  ["PUT https://own.test/team/a", {}, "upload"],
  ["GET https://own.test/team/%2e%2e/admin", {}, "closed"],
  ["GET https://own.test/team/..;/admin", {}, "closed"],
  ["GET http://own.test:443/team/a", {}, "closed"],
])("%s with %j is %s", (line, headers, expected) => {
  const [method, url] = line.split(" ");
  const policy = {
    anyPublicHost: false,
    hosts: ["open.test"],
    downloads: ["packages.test", "open.test"],
    grants: [grant],
  };
  const passage = passageFor(policy, { method, url: new URL(url), headers });
  const kind = passage.grant ? "granted" : passage.isOpen ? "open" : "download";
  expect(typeof passage === "string" ? passage : kind).toBe(expected);
});
