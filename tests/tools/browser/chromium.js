// Starts the system's Chromium, and opens pages in it that have no network.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  return chromium.launch({ executablePath, args: quiet });
}

/** Returns a new page, and a list that collects each dialog, error, console message and request that it causes. */
export async function watchedPage(browser, options = {}) {
  const page = await (await browser.newContext({ offline: true, ...options })).newPage();
  page.setDefaultTimeout(20_000);
  const faults = [];
  page.on("dialog", (dialog) => faults.push(`dialog ${dialog.message()}`) && dialog.dismiss());
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(`request ${request.url()}`));
  return { page, faults };
}
