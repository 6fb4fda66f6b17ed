// Real VS Code (code-server) with the released extension, driven through Chromium.

import { join } from "node:path";
import {
  type Browser,
  chromium,
  type FrameLocator,
  type Locator,
  type Page,
} from "playwright-core";
import { Home, PATIENCE_MS, Project, released, until } from "./project.ts";

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "extensions.ignoreRecommendations": true,
  "git.enabled": false,
  "json.schemaDownload.enable": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export interface VsCode {
  home: Home;
  open: (project: Project) => Promise<Window>;
  stop: () => Promise<void>;
}

export async function startVsCode(
  settings: object = {},
  { trustsAll = true } = {},
): Promise<VsCode> {
  const home = new Home();
  const own = new Project(home, "code-server");
  own.env.EXTENSIONS_GALLERY = "{}";
  own.write("config.yaml", "auth: none\n");
  own.write("User/settings.json", JSON.stringify({ ...SETTINGS, ...settings }));
  const folders = [
    "--config",
    join(own.path, "config.yaml"),
    "--user-data-dir",
    own.path,
    "--extensions-dir",
    join(own.path, "extensions"),
  ];
  await own.run("code-server", [...folders, "--install-extension", released(".vsix")]);

  const server = own.serve("code-server", [
    ...folders,
    ...[
      "--bind-addr",
      "127.0.0.1:0",
      "--disable-telemetry",
      "--disable-update-check",
      "--disable-proxy",
    ],
    ...(trustsAll ? ["--disable-workspace-trust"] : []),
  ]);
  let browser: Browser | undefined;
  const stop = async () => {
    await browser?.close();
    await server.stop();
    home.remove();
  };
  try {
    const address = () => /listening on (http:\S+)/.exec(server.said())?.[1];
    await until(
      () => `code-server listen:\n${server.said()}`,
      () => address() !== undefined,
    );
    const launched = await chromium.launch({
      executablePath: "/usr/bin/chromium",
      args: [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ],
    });
    browser = launched;
    const open = async (project: Project) => {
      const page = await launched.newPage({
        viewport: { width: 1480, height: 820 },
      });
      page.setDefaultTimeout(PATIENCE_MS);
      await page.goto(`${address() ?? ""}?folder=${encodeURIComponent(project.path)}`);
      return new Window(page);
    };
    return { home, open, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export class Window {
  readonly page: Page;
  /** The graph and the gates. */
  readonly panel: FrameLocator;

  constructor(page: Page) {
    this.page = page;
    this.panel = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  }

  async see(selector: string, hasText?: string | RegExp): Promise<Locator> {
    const found = this.page.locator(selector, { hasText }).filter({ visible: true }).first();
    await found.waitFor();
    return found;
  }

  async click(selector: string, hasText?: string | RegExp): Promise<void> {
    await (await this.see(selector, hasText)).click();
  }

  async openFile(name: string): Promise<void> {
    await (await this.see(".explorer-folders-view .monaco-list-row", name)).dblclick();
    await this.see(`.monaco-editor.focused[data-uri$="${name}"]`);
  }

  /** Opens a workflow, and waits until the language server has offered to debug it. */
  async openWorkflow(name: string): Promise<void> {
    await this.openFile(name);
    await this.see(".codelens-decoration a", "Debug");
  }

  async command(title: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await (await this.see(".quick-input-box input")).fill(`>${title}`);
    await this.click(".quick-input-list .monaco-list-row", title);
  }

  async openHoldpointViews(): Promise<void> {
    await this.click('.activitybar .action-item:has([aria-label^="Holdpoint"])');
  }

  /** A row of the Approvals or the Runs view. */
  async row(view: "Approvals" | "Runs", text: string | RegExp): Promise<Locator> {
    return this.see(`.pane:has(.pane-header[aria-label^="${view}"]) .monaco-list-row`, text);
  }

  async seeStopAt(line: number): Promise<void> {
    await this.see(".debug-call-stack .line-number", new RegExp(`^${line}(:|$)`));
  }

  async seeTask(id: string, status: string): Promise<void> {
    await this.panel.getByRole("button", { name: `${id}, ${status}` }).waitFor();
  }

  async press(name: string): Promise<void> {
    await this.panel.getByRole("button", { name, exact: true }).click();
  }
}
