// A person at the provider's login and consent pages.

import { type Browser, chromium, type Page } from "playwright-core";

export function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    // The provider's pages link to a web font.
    args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

/** Logs in and consents, on a page that is at the provider. */
export async function approve(page: Page, login: string): Promise<void> {
  await page.fill("[name=login]", login);
  await page.fill("[name=password]", "any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
}

/** Signs in through headless Chromium, and returns the URL that the provider sends them back to. */
export async function signIn(authorization: URL, login: string): Promise<URL> {
  const browser = await launch();
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(90_000);
    await page.goto(authorization.href);
    await approve(page, login);
    await page.waitForURL((url) => url.searchParams.has("code") || url.searchParams.has("error"));
    return new URL(page.url());
  } finally {
    await browser.close();
  }
}
