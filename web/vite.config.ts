import react from "@vitejs/plugin-react";
import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { build, defineConfig, type Plugin } from "vite";

/** The widget has no React, and is built beside the studio as one classic script. */
const widget: Plugin = {
  name: "widget",
  async writeBundle({ dir }) {
    await build({
      configFile: false,
      logLevel: "warn",
      build: {
        outDir: dir,
        emptyOutDir: false,
        lib: {
          entry: "src/widget/main.ts",
          name: "depute",
          formats: ["iife"],
          fileName: () => "widget.js",
        },
        license: { fileName: "assets/widget-licenses.txt" },
      },
    });
  },
};

/** Compressed once here, so that the server only has to send them. */
const gzip: Plugin = {
  name: "gzip",
  writeBundle({ dir }, bundle) {
    for (const name of Object.keys(bundle).filter((name) => /\.(js|css)$/.test(name))) {
      writeFileSync(`${dir}/${name}.gz`, gzipSync(readFileSync(`${dir}/${name}`)));
    }
  },
};

export default defineConfig({
  plugins: [react(), gzip, widget],
  build: {
    outDir: "../src/depute/studio",
    emptyOutDir: true,
    assetsInlineLimit: 0, // the content security policy allows no data: address
    chunkSizeWarningLimit: 1200,
    license: { fileName: "assets/licenses.txt" },
  },
  server: { proxy: { "/api": process.env.DEPUTE_URL ?? "http://127.0.0.1:8700" } },
});
