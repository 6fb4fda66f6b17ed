// Bundles the extension and its webview into dist/, with the licences of what they include.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const shared = { bundle: true, minify: true, metafile: true, target: "es2023" };
const bundles = await Promise.all([
  build({
    ...shared,
    entryPoints: ["src/extension.ts"],
    outdir: "dist",
    platform: "node",
    external: ["vscode"],
  }),
  build({
    ...shared,
    entryPoints: ["webview/main.ts", "webview/style.css"],
    outdir: "dist/webview",
  }),
]);

const inputs = bundles.flatMap((bundle) => Object.keys(bundle.metafile.inputs));
const packages = new Set(
  inputs.flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
});
writeFileSync("dist/THIRD-PARTY.txt", notices.join("\n\n"));
