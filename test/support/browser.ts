import { execFileSync } from "node:child_process";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const findProgram = (...names) =>
  execFileSync("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")], { encoding: "utf8" }).trim();

export function launchBrowser(...args) {
  return chromium.launch({
    executablePath: findProgram("chromium", "chromium-browser"),
    args: ["--disable-gpu", ...args],
  });
}

/** A page signed in at `url`. `faults` fills with script errors, breaches of the policy and requests that leave `url`. */
export async function signedIn(browser, url, token, path = "/") {
  const page = await (await browser.newContext({ reducedMotion: "reduce" })).newPage();
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on(
    "console",
    (line) => line.type() === "error" && !/status of 40[14]/.test(line.text()) && faults.push(line.text()),
  );
  page.on("request", (request) => {
    const address = request.url();
    if (address.includes(token) || !(address.startsWith(`${url}/`) || /^(data|blob):/.test(address)))
      faults.push(address);
  });
  await page.goto(url + path);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("navigation", { name: "Main" }).waitFor();
  /** Goes to a page as a link would, with no new load. */
  const visit = (to) => page.evaluate((address) => history.pushState(null, "", address), url + to);
  return { page, faults, visit };
}

export async function seriousViolations(page) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`);
}
